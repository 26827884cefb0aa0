"""A workbook whose formulas compute the model: one row per case, to be filled down."""

import io
import warnings
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name, xl_range_abs, xl_rowcol_to_cell

from gvpnet.errors import FitWarning, InputError
from gvpnet.export import lookup, source
from gvpnet.export.source import TOLERANCE, Destination, model_of
from gvpnet.model import Model
from gvpnet.model.features import Column, Feature
from gvpnet.network import knot_count

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_000
_MOST_FORMULAS = 5_000_000
_SERIAL_OF_1970 = 25_569
_ROW = "{row}"  # Stands for the row's number in a formula, which never holds a user's text.


class _Exact(float):
    """A number that keeps its 17th digit, which XlsxWriter's own format drops."""

    def __format__(self, spec: str) -> str:
        return float.__repr__(self).upper()


def to_xlsx(model: Any, path: Destination, X: Any = None, *, smooth: bool = False) -> None:
    """Write a workbook that predicts the rows of ``X``, or one typical row, with live formulas."""
    model = _within_limits(model_of(model, smooth))
    cases, working = _cases(model, X), _Working(model)
    _require(len(cases), _MOST_ROWS, "rows", "Give fewer rows.")
    _require(len(cases) * len(working.cells), _MOST_FORMULAS, "formulas", "Give fewer rows.")
    _require(working.width, _MOST_COLUMNS, "columns", "Fit fewer terms, or use another format.")
    arrays = lookup.lookup_arrays(model)
    segments, heights = lookup.segments(arrays), arrays["heights"]
    slopes = (heights[segments["stop"]] - heights[segments["start"]]) / segments["widths"][:, None]
    _warn_if_steep(model, arrays, slopes)

    content = io.BytesIO()
    with Workbook(content) as book:
        _write_cases(book, model, cases, working)
        terms = range(1, len(model.network.terms) + 1)
        loadings = zip(terms, arrays["directions"].tolist(), strict=True)
        _write_table(book, "Terms", ["term", *model.columns.labels], [[n, *w] for n, w in loadings])
        owners = np.repeat(terms, arrays["last"] - arrays["first"] + 1)
        names = [f"{what}: {name}" for what in ("value", "slope") for name in model.outputs]
        knots = np.column_stack([owners, arrays["knots"], heights, slopes])
        _write_table(book, "Knots", ["term", "knot", *names], knots)
        if levels := _levels(model):
            _write_table(book, "Levels", ["column", "level", "number"], levels)
    source.write(path, content.getvalue())


class _Working:
    """The formulas of a row, and their headings. They follow the inputs and the results."""

    def __init__(self, model: Model) -> None:
        self.model, columns = model, model.columns.entries
        self.headings = [f"prediction_{target}" for target in model.targets]
        if len(model.targets) == 1:
            self.headings = ["prediction", *source.output_labels(model)[: len(model.classes)]]
        self.start = len(columns) + len(self.headings)
        self.cells: list[str] = []
        self.level_starts = list(accumulate((len(c.levels) for c in columns), initial=1))
        inputs = [self._read(index, column) for index, column in enumerate(columns)]
        features = [self._feature(j, f, inputs) for j, f in enumerate(model.columns.features)]
        sums = self._sums(f"{features[0]}:{features[-1]}")
        self.cells = (self._classes(sums) if model.classes else sums) + self.cells
        self.width = len(columns) + len(self.cells)

    def _add(self, heading: str, formula: str) -> str:
        self.headings.append(heading)
        self.cells.append(formula)
        return _cell(self.start + len(self.cells) - 1)

    def level_range(self, index: int, sheet_column: int = 1) -> str:
        start, stop = self.level_starts[index : index + 2]
        return _range("Levels", start, stop - 1, sheet_column)

    def _read(self, index: int, column: Column) -> str:
        cell, gap = _cell(index), _Exact(source.gap_value(column))
        if column.kind != "category":
            return (
                f"IF(ISBLANK({cell}),{gap},{cell}{f'-{_SERIAL_OF_1970}' * (column.kind == 'date')})"
            )
        # MATCH would ignore case and expand wildcards.
        found = f'EXACT({self.level_range(index)},{cell}&"")*{self.level_range(index, 2)}'
        return self._add(
            f"level of {column.name}", f"IF(ISBLANK({cell}),{gap},SUMPRODUCT({found})-1)"
        )

    def _feature(self, index: int, feature: Feature, inputs: list[str]) -> str:
        network, value = self.model.network, inputs[feature.column]
        if feature.kind == "gap":
            value = f"IF(ISBLANK({_cell(feature.column)}),1,0)"
        elif feature.kind == "level":
            value = f"IF({value}<0,{_Exact(feature.default)},IF({value}={feature.level},1,0))"
        if network.extrapolation == "error":
            lower, upper = _Exact(network.lower[index]), _Exact(network.upper[index])
            value = f"IF(OR({value}<{lower},{value}>{upper}),NA(),{value})"
        # Even subtracting 0 matters: it turns text into an error, which SUMPRODUCT would skip.
        return self._add(f"feature: {feature.label}", f"{value}-{_Exact(network.origin[index])}")

    def _sums(self, features: str) -> list[str]:
        network = self.model.network
        places, stop = [], 1
        for n, (term, sloped) in enumerate(
            zip(network.terms, lookup.sloped_ends(self.model), strict=True), 1
        ):
            start, stop = stop, stop + len(term.knots)
            low, high = (f"Knots!{xl_rowcol_to_cell(r, 1, True, True)}" for r in (start, stop - 1))
            t = f"SUMPRODUCT({features},Terms!{xl_range_abs(n, 1, n, network.n_inputs)})"
            t = self._add(f"projection {n}", t if sloped else f"MIN(MAX({t},{low}),{high})")
            knot = self._add(
                f"knot {n}", f"MATCH(MAX({t},{low}),{_range('Knots', start, stop - 1, 1)},1)"
            )
            places.append((t, knot, start, stop - 1))
        sums = []
        for output, name in enumerate(self.model.outputs):
            curves = []
            for n, (t, knot, first, last) in enumerate(places, 1):
                at, value, slope = (
                    f"INDEX({_range('Knots', first, last, column)},{knot})"
                    for column in (1, 2 + output, 2 + network.n_outputs + output)
                )
                curves.append(self._add(f"term {n}: {name}", f"{value}+({t}-{at})*{slope}"))
            sums.append(f"{_Exact(network.intercept[output])}+SUM({curves[0]}:{curves[-1]})")
        return sums

    def _classes(self, sums: list[str]) -> list[str]:
        classes, columns = self.model.classes, len(self.model.columns)
        pairs = zip(classes, ["0"] * (len(classes) == 2) + sums, strict=True)
        logits = [self._add(f"logit: {label}", formula) for label, formula in pairs]
        every = f"{logits[0]}:{logits[-1]}"
        total = self._add("sum of exponentials", f"SUMPRODUCT(EXP({every}-MAX({every})))")
        first = self.level_starts[columns]
        labels = _range("Levels", first, first + len(classes) - 1, 1)
        chances = [f"EXP({logit}-MAX({every}))/{total}" for logit in logits]
        return [f"INDEX({labels},MATCH(MAX({every}),{every},0))", *chances]


def _cell(column: int) -> str:
    return f"{xl_col_to_name(column)}{_ROW}"


def _range(sheet: str, first: int, last: int, column: int) -> str:
    return f"{sheet}!{xl_range_abs(first, column, last, column)}"


def _levels(model: Model) -> list[list[Any]]:
    """Each category's levels, then the classes. The level for gaps has no number to match."""
    groups = [(column.name, column.levels) for column in model.columns.entries]
    return [
        [name, level, 0 if level is None else number]
        for name, levels in [*groups, (model.targets[0], model.classes)]
        for number, level in enumerate(levels, 1)
    ]


def _cases(model: Model, X: Any) -> list[Sequence[Any]]:
    """Return each row's cells: text, a number, a date's serial number, or None for a gap."""
    columns, table = model.columns.entries, []
    if X is None:
        return [[_typical(column) for column in columns]]
    model.columns.read(X)  # Refuses what predict refuses.
    for column, cells in zip(columns, source.cells_of(model, X), strict=True):
        if column.kind == "category":
            words, places = cells.words
            known = [column.levels[column.code_of[w]] if w in column.code_of else w for w in words]
            table.append([known[place] for place in places])
        else:
            values = cells.numbers(column.kind) + _SERIAL_OF_1970 * (column.kind == "date")
            table.append(np.where(np.isnan(values), np.array(None), values).tolist())
    return list(zip(*table, strict=True))


def _typical(column: Column) -> Any:
    if column.kind != "category":
        return column.fill + _SERIAL_OF_1970 * (column.kind == "date")
    return column.levels[column.indicated[int(np.argmax(column.shares))] if column.shares else 0]


def _write_cases(book: Any, model: Model, cases: list[Sequence[Any]], working: _Working) -> None:
    columns = model.columns.entries
    sheet = _write_table(book, "Predict", [*model.columns.names, *working.headings], cases)
    shown = {"number": "General", "date": "yyyy-mm-dd", "category": "@"}
    for index, column in enumerate(columns):
        style = book.add_format({"num_format": shown[column.kind], "font_color": "#0000C0"})
        sheet.set_column(index, index, 16, style)
        if column.kind == "category":
            choices = {"validate": "list", "source": f"={working.level_range(index)}"}
            sheet.data_validation(1, index, _MOST_ROWS, index, choices | {"error_type": "warning"})
    sheet.set_column(len(columns), working.start - 1, 20, book.add_format({"bold": True}))
    grey = book.add_format({"font_color": "#707070"})
    sheet.set_column(working.start, working.width - 1, 16, grey, {"level": 1})
    for row in range(1, len(cases) + 1):
        for index, formula in enumerate(working.cells, len(columns)):
            # With no stored result, every spreadsheet program calculates on opening.
            sheet.write_formula(row, index, formula.format(row=row + 1), None, "")


def _write_table(book: Any, name: str, headings: list[str], rows: Any) -> Any:
    sheet = book.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, book.add_format({"bold": True, "bottom": 1, "num_format": "@"}))
    for row, cells in enumerate([headings, *rows]):
        for column, cell in enumerate(cells):
            if isinstance(cell, float):
                sheet.write_number(row, column, _Exact(cell))
            elif isinstance(cell, int):
                sheet.write(row, column, cell)
            elif cell is not None:
                _write_text(sheet, row, column, str(cell))
    return sheet


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    _require(len(text), _MOST_CHARACTERS, "characters in a cell", "Shorten the name or level.")
    if text.startswith("<r>"):  # XlsxWriter would take it for its own markup, and not escape it.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)  # Never read as a formula.


def _require(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(
            f"The workbook needs {count:,} {what}, and the limit is {limit:,}. {remedy}"
        )


def _within_limits(model: Model) -> Model:
    knots = knot_count(model.network)
    model, left_out = source.lightened(model, lambda kept: knot_count(kept.network) <= _MOST_ROWS)
    if left_out:
        message = f"Left out {left_out}, since a sheet cannot hold {knots:,} knots."
        warnings.warn(message, FitWarning, stacklevel=3)
    _require(knot_count(model.network), _MOST_ROWS, "rows of knots", "Use another format.")
    _require(len(_levels(model)), _MOST_ROWS, "rows of levels", "Use another format.")
    return model


def _warn_if_steep(model: Model, arrays: dict[str, np.ndarray], slopes: np.ndarray) -> None:
    """Spreadsheets add in their own order, and round the difference of close numbers to 0."""
    network = model.network
    extent = np.abs([network.lower - network.origin, network.upper - network.origin]).max(axis=0)
    slack = 2.0**-48 * (np.abs(arrays["directions"]) @ extent)
    steepest = np.maximum.reduceat(np.abs(slopes), arrays["first"]) / source.output_scales(model)
    if (error := (steepest * slack[:, None]).max()) > TOLERANCE:
        warnings.warn(
            "Some knots lie so close that a spreadsheet's rounding can move a prediction near "
            f"them by about {min(error, 1):.0e} of the target's spread. C and ONNX are exact.",
            FitWarning,
            stacklevel=3,
        )
