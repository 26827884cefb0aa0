"""Numbering a category's levels, for the models and the drift monitor alike."""

import re
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from gvpnet._types import Ints

_LONG = 5000
_WHOLE_BIN = re.compile(r"([(\[])(-?[0-9]+)(\.0)?, (-?[0-9]+)(?:\.0)?([)\]])")


def level_codes(levels: Sequence[str | None]) -> dict[str | None, int]:
    """Each level's place. A bin is found as "(0, 5]" or as "(0.0, 5.0]".

    Pandas gives the first spelling or the second, as the column has no gap or has one.
    """
    codes = {level: code for code, level in enumerate(levels)}
    for code, level in enumerate(levels):
        if level and (match := _WHOLE_BIN.fullmatch(level)):
            opening, low, point, high, closing = match.groups()
            other = "" if point else ".0"
            codes.setdefault(f"{opening}{low}{other}, {high}{other}{closing}", code)
    return codes


def factorised(column: Any) -> tuple[list[Any], Ints] | None:
    """The distinct cells, with None for a gap, and each row's place among them.

    None unless the column is a long narwhals series that is typed as text or as a category.
    """
    if isinstance(column, np.ndarray) or len(column) < _LONG:
        return None
    if column.dtype not in (nw.String, nw.Categorical, nw.Enum):
        return None
    if column.implementation.is_pandas():  # Narwhals would merge two frames, which is slow.
        return _of_pandas(column.to_native())
    filled = column.drop_nulls()
    cells = filled.unique(maintain_order=True).to_list()
    if not all(isinstance(cell, str) for cell in cells):  # Arrow cannot look up every type.
        return None
    places = np.full(len(column), len(cells))
    if cells:
        known = filled.replace_strict(cells, list(range(len(cells))), return_dtype=nw.Int64)
        places[~column.is_null().to_numpy()] = known.to_numpy()
    return cells + [None] * (len(filled) < len(column)), places


def _of_pandas(series: Any) -> tuple[list[Any], Ints] | None:
    if series.dtype == object:  # Among objects, 1 and True would count as equal.
        return None
    places, cells = series.factorize(use_na_sentinel=False)
    return [None if gap else c for c, gap in zip(cells.tolist(), cells.isna(), strict=True)], places
