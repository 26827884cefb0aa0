"""Choose the columns' encoding from training rows.

Every choice rests on distinct values or on sums of weights, so neither the order of the rows,
nor rows of weight 0, nor repeating rows in place of weights can change it.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.errors import InputError
from gvpnet.kernels.medians import bracketed_medians
from gvpnet.kernels.threads import map_threads, threads_for
from gvpnet.model.cells import Cells, as_days, as_number
from gvpnet.model.columns import Columns
from gvpnet.model.features import Column
from gvpnet.model.frames import all_finite, as_table, frame_names, listed, require_finite, split
from gvpnet.tables.cells import BOOLEANS

MAX_ROWS = 50_000_000
MAX_FEATURES = 20_000
MAX_CELLS = 1_000_000_000
MAX_LEVELS = 100_000

_LONG_TABLE = 100_000
_FEW_LEVELS = 24
_FREQUENT_LEVELS = 12
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|index|idx|row[\W_]?(id|no|nr|num|number|names)?|#|"
    r"unnamed: 0)|.*[a-z](Id|ID)"
)
_CASE_NUMBER = re.compile(
    r"(?i)(case|run|subject|patient|batch|trial|group|sim|simulation)[\W_]?(no|nr|num|number)?"
)


def require_within_limits(rows: int, columns: int, noun: str = "columns") -> None:
    for count, limit, what in [
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_FEATURES, noun),
        (rows * columns, MAX_CELLS, f"cells (rows times {noun})"),
    ]:
        if count > limit:
            raise InputError(
                f"The table has {count:,} {what}, and the limit is {limit:,}. Fit on a part of it."
            )


def learn_columns(
    table: Any,
    weights: Floats | None = None,
    targets: Floats | None = None,
    n_jobs: int | None = 1,
    cases: Ints | None = None,
) -> tuple[Columns, tuple[str, ...]]:
    """Return the encoding, and notes on what it decided.

    ``targets`` serve only to tell repeated rows from different ones. ``cases`` number the rows
    that have weight.
    """
    table = as_table(table)
    rows, width = table.shape
    require_within_limits(rows, width)
    given = frame_names(table)
    names = given or tuple(f"x{index}" for index in range(width))
    weights = np.ones(rows) if weights is None else weights
    parts = split(table, names, range(width))
    kept = weights > 0
    kinds = [_kind(cells, kept) for cells in parts]

    reasons = _reasons_to_leave_out(parts, kinds, kept, targets, cases) if given else {}
    if len(reasons) == len(parts):
        reasons = {}
    notes = [f"Left out column {name!r}, which {why}." for name, why in reasons.items()]
    medians = _quick_medians(table, weights, n_jobs)
    read = [job for job in zip(parts, kinds, medians, strict=True) if job[0].name not in reasons]
    entries = map_threads(lambda job: _learn(*job, weights), read, threads_for(rows, n_jobs))
    for (cells, *_), entry in zip(read, entries, strict=True):
        if not cells.stored_kind and _mostly_numerals(entry.levels):
            notes.append(f"Took column {cells.name!r} as a category, since it is stored as text.")
        notes += spelling_notes(f"Column {cells.name!r} has the levels", entry.levels)
    if gappy := [entry.name for entry in entries if entry.gaps]:
        notes.append(f"Gaps in {listed(gappy)} take the median, and have an effect of their own.")
    left_out = tuple((place, name) for place, name in enumerate(names) if name in reasons)
    columns = Columns(tuple(entries), given is not None, left_out)
    require_within_limits(rows, len(columns.features), "encoded columns")
    return columns, tuple(notes)


def _words(cells: Cells, kept: Bools) -> list[str]:
    words, places = cells.words
    present = np.flatnonzero(np.bincount(places[kept]))
    return [word for place in present if (word := words[place]) is not None]


def _kind(cells: Cells, kept: Bools) -> str:
    if cells.stored_kind:
        return cells.stored_kind
    words = _words(cells, kept)
    values = dict(zip(words, map(as_number, words), strict=True))
    filled = [word for word, value in values.items() if value is None or not np.isnan(value)]
    strays = [word for word in filled if values[word] is None]
    if not strays:
        if not filled or any(word.strip().lower() in BOOLEANS for word in filled):
            # "yes" and "unknown" are levels, but a column of nothing is numbers.
            return "category" if len(filled) < len(words) else "number"
        # Casting to text is how people mark whole numbers, such as postcodes, as names.
        is_text = not isinstance(cells.column, np.ndarray) and cells.column.dtype == nw.String
        return "category" if is_text and all(map(str.isdigit, words)) else "number"
    dates = sum(as_days(word) is not None for word in filled)
    if dates == len(filled):
        return "date"
    if len(filled) > _FEW_LEVELS:
        if 2 * dates >= len(filled):
            _refuse_stray(cells.name, min(w for w in filled if as_days(w) is None), "date")
        if 2 * len(strays) <= len(filled):
            _refuse_stray(cells.name, min(strays), "number")
    return "category"


def _refuse_stray(name: str, word: str, kind: str) -> None:
    raise InputError(
        f"Column {name!r} holds {word[:60]!r} among {kind}s. Correct the cell, or give the "
        "column a categorical type if its values are names."
    )


def _mostly_numerals(levels: tuple[str | None, ...]) -> bool:
    numerals = sum(any(map(str.isdigit, w)) and as_number(w) is not None for w in levels if w)
    return 2 * numerals >= len(levels) > 0


def spelling_notes(opening: str, levels: Iterable[str | None]) -> list[str]:
    """On the first two levels that differ only in letter case, width or a final full stop."""
    seen: dict[str, str] = {}
    for level in filter(None, levels):
        plain = unicodedata.normalize("NFKC", level).casefold().strip().rstrip(".")
        if seen.setdefault(plain, level) != level:
            twins, advice = listed([seen[plain], level]), "If they mean the same, spell them alike."
            return [f"{opening} {twins}, which are kept apart. {advice}"]
    return []


def _quick_medians(table: Any, weights: Floats, n_jobs: int | None) -> list[float]:
    """Medians that one pass over a long matrix finds, since its columns are slow to read singly."""
    is_matrix = isinstance(table, np.ndarray) and table.dtype == float and table.flags.c_contiguous
    if is_matrix and len(table) >= _LONG_TABLE and 0 < weights.min() == weights.max():
        return bracketed_medians(table, n_jobs).tolist()
    return [np.nan] * table.shape[1]


def _learn(cells: Cells, kind: str, quick_median: float, weights: Floats) -> Column:
    if kind == "category":
        return _learn_levels(cells, weights)
    if not np.isnan(quick_median):
        return Column(cells.name, kind, quick_median)
    values, has_gaps = cells.numbers(kind), False
    if not (all_finite(values) and weights.min() > 0):
        require_finite(values[:, None], (cells.name,), gaps=True)
        gaps = np.isnan(values)
        known, has_gaps = ~gaps & (weights > 0), bool(weights[gaps].any())
        values, weights = values[known], weights[known]
    if not len(values):
        return Column(cells.name, kind, gaps=True)
    return Column(cells.name, kind, _lower_median(values, weights), has_gaps)


def _lower_median(values: Floats, weights: Floats) -> float:
    if weights.min() < weights.max():
        return float(np.quantile(values, 0.5, method="inverted_cdf", weights=weights))
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle])


def _learn_levels(cells: Cells, weights: Floats) -> Column:
    words, places = cells.words
    totals = np.bincount(places, weights, len(words))
    if (count := np.count_nonzero(totals)) > MAX_LEVELS:
        raise InputError(
            f"Column {cells.name!r} has {count:,} levels, and the limit is {MAX_LEVELS:,}. "
            "Merge the rare ones, or leave the column out."
        )
    order = sorted(np.flatnonzero(totals), key=lambda i: (words[i] is None, words[i]))
    shares = totals[order] / totals[order].sum()
    indicated = np.arange(len(order))
    if len(order) == 2:
        indicated = indicated[1:]
    elif len(order) > _FEW_LEVELS:
        # Rounded, because a sum's last digits depend on the order of the rows.
        indicated = np.sort(np.argsort(-shares.round(12), kind="stable")[:_FREQUENT_LEVELS])
    levels = tuple(words[place] for place in order)
    return Column(
        cells.name,
        "category",
        levels=levels,
        indicated=tuple(indicated.tolist()),
        shares=tuple(_unseen_mixture(levels, shares)[indicated].tolist()),
    )


def _unseen_mixture(levels: tuple[str | None, ...], shares: Floats) -> Floats:
    """The known levels' indicators for a level that training did not see."""
    if len(levels) > _FEW_LEVELS:  # It is a rare one, and those have no indicator.
        return 0 * shares
    if len(levels) > 2 and levels[-1] is None:  # It is a word, and gaps often mean something else.
        return np.append(shares[:-1] / shares[:-1].sum(), 0.0)
    return shares


def _reasons_to_leave_out(
    parts: list[Cells], kinds: list[str], kept: Bools, targets: Floats | None, cases: Ints | None
) -> dict[str, str]:
    """Find the empty columns and the identifiers. A categorical type never identifies rows."""

    def keys(place: int) -> Any:
        cells, kind = parts[place], kinds[place]
        return (cells.words[1] if kind == "category" else cells.numbers(kind))[kept]

    def decides(key: Any) -> bool:
        """Tell whether rows that share a key are copies of each other."""
        _, first, group = np.unique(key, return_index=True, return_inverse=True)
        others = (keys(place) for place in range(len(parts)))
        return (targets is None or _same_within(targets[kept], first, group)) and all(
            _same_within(other, first, group) for other in others
        )

    reasons = {}
    for place, (cells, kind) in enumerate(zip(parts, kinds, strict=True)):
        if kind != "category" and np.isnan(cells.numbers(kind)).all(where=kept):
            reasons[cells.name] = "has no values"
        elif _may_identify(cells, kind, kept) and decides(keys(place)):
            reasons[cells.name] = "identifies the rows"
        elif cases is not None and _may_name_cases(cells, kind, kept):
            _, first, group = np.unique(keys(place), return_index=True, return_inverse=True)
            if _same_within(cases, first, group):  # A new case would bring only new values.
                reasons[cells.name] = "identifies the cases"
    return reasons


def _same_within(values: Any, first: Any, group: Any) -> bool:
    return np.array_equal(values, values[first][group], equal_nan=True)


def _is_whole(cells: Cells, kept: Bools) -> bool:
    return bool((cells.numbers()[kept] % 1 == 0).all())


def _may_name_cases(cells: Cells, kind: str, kept: Bools) -> bool:
    if kind == "number" and _CASE_NUMBER.fullmatch(cells.name):
        return _is_whole(cells, kept)
    return kind == "category" or _may_identify(cells, kind, kept)


def _may_identify(cells: Cells, kind: str, kept: Bools) -> bool:
    named_so = bool(_IDENTIFIER.fullmatch(cells.name))
    if kind == "number":
        # Distinct whole numbers may well be years or sizes, so the name must say it too.
        return named_so and _is_whole(cells, kept)
    if kind == "date" or cells.stored_kind == "category":
        return False
    return named_so or len(_words(cells, kept)) > _FEW_LEVELS
