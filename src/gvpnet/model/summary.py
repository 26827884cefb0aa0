"""A model in words and small tables."""

import html
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len, set_cell_size

from gvpnet._types import Floats
from gvpnet.model.records import Training
from gvpnet.network import Network, knot_count

if TYPE_CHECKING:
    from gvpnet.model.model import Model

_TITLES = {"gvp": "GVP model", "pursuit": "Projection pursuit", "parallel": "Parallel GVP network"}
_WIDTH = 80
_NAME_WIDTH = 30
_TERMS_PER_BLOCK = 5
_MOST_INPUTS = 20
_SHARE_SHOWN = 0.95
_MOST_CLASSES = 12


class Text(str):
    """A string that shows as itself when it is the value of an expression at a prompt."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<pre style="line-height:1.3;overflow-x:auto">{html.escape(self)}</pre>'


def summarise(model: "Model") -> Text:
    """Write a model's summary."""
    network, training = model.network, model.training
    features = model.columns.labels
    sections = [_heading(model), _errors(model), _importances(model.columns.names, training)]
    if model.method == "parallel":
        sections.append(_leading_directions(features, training))
    else:
        sections += [
            _goodness_of_fit(model),
            _projection_directions(network, features, training),
            _ridge_coefficients(model),
        ]
    sections.append(_notes(model.notes))
    return Text("\n\n".join("\n".join(lines) for lines in sections if lines))


def _heading(model: "Model") -> list[str]:
    kinds = Counter(term.kind for term in model.network.terms)
    terms = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "none"
    knots = knot_count(model.network)
    title = _TITLES.get(model.method, model.method)
    if model.method == "pursuit":
        title += " classification" if model.classes else " regression"
    size = f"{_count(model.training.rows, 'row')}, {_count(len(model.columns.names), 'input')}"
    lines = [f"{title}: {size}", f"Terms: {terms} ({_count(knots, 'knot')})"]
    if model.classes:
        labels = [shown_name(str(label)) for label in model.classes[:_MOST_CLASSES]]
        if hidden := len(model.classes) - len(labels):
            labels.append(f"and {hidden} more")
        classes = f"Classes of {shown_name(model.targets[0])}: {', '.join(labels)}"
        lines += textwrap.wrap(classes, _WIDTH, subsequent_indent="  ")
    return lines


def _errors(model: "Model") -> list[str]:
    training, calibration, classify = model.training, model.calibration, bool(model.classes)
    columns = {"training": training.class_scores if classify else training.rmse}
    remarks = []
    if len(calibration):
        if classify:
            baseline = "class shares"
            columns["held out"] = calibration.class_scores
            columns[baseline] = calibration.baseline_class_scores
        else:
            baseline = "linear baseline"
            columns |= {"held out": calibration.rmse, baseline: calibration.baseline_rmse}
        noun = "distinct row" if calibration.weights.max() > 1 else "row"
        remarks.append(
            f"Held out: {_count(len(calibration), noun)}, each predicted by a fit that left it "
            f"out. The same rows score the {baseline}."
        )
    else:
        remarks.append("No rows were held out, so the error on new rows is unknown.")
    if not classify:
        columns["target's SD"] = training.target_spread
    if training.sampled_rows < training.rows:
        remarks.append(
            "The training error, the SDs and the baseline's fit use a sample of "
            f"{training.sampled_rows:,} rows."
        )
    cells = [[shown_number(value) for value in row] for row in zip(*columns.values(), strict=True)]
    table = _table(list(columns), ("log loss", "accuracy") if classify else model.targets, cells)
    return ["Scores:" if classify else "Error (RMSE):", *table, *_wrapped(" ".join(remarks))]


def _importances(names: Sequence[str], training: Training) -> list[str]:
    shares = training.importances
    used = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    if not len(used):
        return []
    shown, hidden = used[:_MOST_INPUTS], used[_MOST_INPUTS:]
    lines = _table(["share"], [names[i] for i in shown], [[shown_share(shares[i])] for i in shown])
    if len(hidden):
        total = shown_share(shares[hidden].sum())
        lines.append(f"  and {_count(len(hidden), 'more input')}, with {total} in all")
    if idle := [shown_name(name) for name, share in zip(names, shares, strict=True) if not share]:
        listed = ", ".join(idle) if len(idle) <= _MOST_INPUTS else _count(len(idle), "input")
        lines += _wrapped(f"No effect found: {listed}.")
    return ["Importance of inputs (how far the prediction moves when one is shuffled):", *lines]


def _goodness_of_fit(model: "Model") -> list[str]:
    if not model.training.error_by_terms:
        return []
    # A category with many levels has a term of its own, beside those that were counted.
    codes = list(model.columns.codes)
    chosen = sum(t.kind == "smooth" and not t.direction[codes].any() for t in model.network.terms)
    tried = sorted(model.training.error_by_terms.items())
    labels = [_count(terms, "term") for terms, _ in tried]
    cells = [
        [shown_number(error), "<- chosen" if terms == chosen else ""] for terms, error in tried
    ]
    header = "held-out error" if len(model.targets) == 1 else "held-out error / SD"
    header = "held-out log loss" if model.classes else header
    return ["Goodness of fit:", *_table([header, ""], labels, cells)]


def _projection_directions(
    network: Network, inputs: Sequence[str], training: Training
) -> list[str]:
    terms = network.smooth().terms
    if not terms:
        return []
    directions = np.array([term.direction for term in terms]) * training.input_spreads
    lengths = np.hypot.reduce(directions, axis=1, keepdims=True, initial=0.0)
    directions /= np.where(lengths > 0, lengths, 1.0)
    lines = ["Projection direction vectors (unit vectors on standardised inputs):"]
    for block, headers in _term_blocks(len(terms)):
        lines += _loadings(headers, inputs, directions[block])
    return lines


def _ridge_coefficients(model: "Model") -> list[str]:
    spreads, shares = model.training.term_spreads, model.term_importances
    if not len(spreads):
        return []
    units = "log odds" if model.classes else "the target's units"
    lines = [f"Coefficients of ridge terms (each term's SD, in {units}):"]
    for block, headers in _term_blocks(len(spreads)):
        cells = [[shown_number(spread) for spread in row] for row in spreads[block].T]
        cells.append([shown_share(share) for share in shares[block]])
        lines += _table(headers, [*model.outputs, "(importance)"], cells)
    return lines


def _leading_directions(inputs: Sequence[str], training: Training) -> list[str]:
    shares = training.leading_shares
    if not len(shares):
        return ["Leading directions: none, because no numeric input has a slope."]
    enough = int(np.searchsorted(np.cumsum(shares), _SHARE_SHOWN)) + 1
    shown = min(enough, len(shares), _TERMS_PER_BLOCK)
    headers = [f"{index + 1} ({share:.0%})" for index, share in enumerate(shares[:shown])]
    return [
        "Leading directions (unit vectors on standardised inputs):",
        *_loadings(headers, inputs, training.leading_directions[:shown]),
        *_wrapped(
            "In brackets: the share of the model's squared slope that lies along the direction, "
            f"{shares[:shown].sum():.0%} in all."
        ),
    ]


def _notes(notes: Sequence[str]) -> list[str]:
    lines = [line for note in notes for line in _wrapped(_printable(note), "- ")]
    return ["Notes:", *lines] if lines else []


def _term_blocks(terms: int) -> list[tuple[slice, list[str]]]:
    headers = [f"term {index + 1}" for index in range(terms)]
    blocks = [slice(start, start + _TERMS_PER_BLOCK) for start in range(0, terms, _TERMS_PER_BLOCK)]
    return [(block, headers[block]) for block in blocks]


def _loadings(headers: list[str], inputs: Sequence[str], directions: Floats) -> list[str]:
    """Tabulate directions by input. Of many inputs, show those with the largest loadings."""
    largest = np.abs(directions).max(axis=0)
    ranked = np.argsort(-largest, kind="stable")[: np.count_nonzero(largest > 1e-12)]
    shown, hidden = np.sort(ranked[:_MOST_INPUTS]), ranked[_MOST_INPUTS:]
    cells = [[f"{x:z.3f}" if x else "0" for x in directions[:, index]] for index in shown]
    lines = _table(headers, [inputs[index] for index in shown], cells)
    if len(hidden):
        bound = np.ceil(largest[hidden[0]] * 1000) / 1000
        lines.append(f"  and {_count(len(hidden), 'more input')}, none larger than {bound:.3f}")
    return lines


def _table(headers: list[str], labels: Sequence[str], cells: list[list[str]]) -> list[str]:
    names = ["", *map(shown_name, labels)]
    rows = [headers, *cells]
    name_width = max(map(cell_len, names))
    widths = [max(7, *map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(["", set_cell_size(name, name_width), *map(str.rjust, row, widths)]).rstrip()
        for name, row in zip(names, rows, strict=True)
    ]


def shown_name(name: str) -> str:
    """Shorten a long name in the middle, since related names tend to differ at one end."""
    name, half = _printable(name), _NAME_WIDTH // 2 - 1
    return name if len(name) <= _NAME_WIDTH else f"{name[: half - 1]}...{name[-half:]}"


def _printable(text: str) -> str:
    """Spell out control characters, which would break the layout or command the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _wrapped(text: str, bullet: str = "") -> list[str]:
    indent = " " * (2 + len(bullet))
    return textwrap.wrap(text, _WIDTH, initial_indent=f"  {bullet}", subsequent_indent=indent)


def shown_number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"


def shown_share(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
