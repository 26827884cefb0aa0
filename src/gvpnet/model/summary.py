"""A model in words and small tables."""

import textwrap
from collections import Counter
from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len, set_cell_size

from gvpnet._types import Floats
from gvpnet.model.records import Calibration, Training
from gvpnet.network import Network

_TITLES = {
    "gvp": "GVP model",
    "pursuit": "Projection pursuit regression",
    "parallel": "Parallel GVP network",
}
_WIDTH = 80
_NAME_WIDTH = 30
_TERMS_PER_BLOCK = 5
_MOST_INPUTS = 20
_SHARE_SHOWN = 0.95


class Text(str):
    """A string that shows as itself when it is the value of an expression at a prompt."""

    def __repr__(self) -> str:
        return str(self)


def summarise(
    network: Network,
    inputs: Sequence[str],
    targets: Sequence[str],
    method: str,
    training: Training,
    calibration: Calibration,
    notes: Sequence[str],
) -> Text:
    """Write the summary of a model with these parts."""
    sections = [_heading(network, method, training), _errors(targets, training, calibration)]
    if method == "parallel":
        sections.append(_leading_directions(inputs, training))
    else:
        sections += [
            _goodness_of_fit(network, training),
            _projection_directions(network, inputs, training),
            _ridge_coefficients(targets, training),
        ]
    sections.append(_notes(notes))
    return Text("\n\n".join("\n".join(lines) for lines in sections if lines))


def _heading(network: Network, method: str, training: Training) -> list[str]:
    kinds = Counter(term.kind for term in network.terms)
    terms = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "none"
    knots = sum(len(term.knots) for term in network.terms)
    size = f"{_count(training.rows, 'row')}, {_count(len(training.input_means), 'input')}"
    return [f"{_TITLES.get(method, method)}: {size}", f"Terms: {terms} ({_count(knots, 'knot')})"]


def _errors(targets: Sequence[str], training: Training, calibration: Calibration) -> list[str]:
    columns = {"training": training.rmse}
    remarks = []
    if len(calibration):
        columns |= {"held out": calibration.rmse, "linear baseline": calibration.baseline_rmse}
        remarks.append(
            f"Held out and linear baseline: the same {_count(len(calibration), 'row')}, "
            "each predicted by a fit that left it out."
        )
    else:
        remarks.append("No rows were held out, so the error on new rows is unknown.")
    columns["target's SD"] = training.target_spread
    if training.sampled_rows < training.rows:
        remarks.append(
            "The training error, the SDs and the baseline's fit use a sample of "
            f"{training.sampled_rows:,} rows."
        )
    cells = [[_number(value) for value in row] for row in zip(*columns.values(), strict=True)]
    table = _table(list(columns), targets, cells)
    return ["Error (RMSE):", *table, *_wrapped(" ".join(remarks))]


def _goodness_of_fit(network: Network, training: Training) -> list[str]:
    if not training.error_by_terms:
        return []
    chosen = sum(term.kind == "smooth" for term in network.terms)
    tried = sorted(training.error_by_terms.items())
    labels = [_count(terms, "term") for terms, _ in tried]
    cells = [[_number(error), "<- chosen" if terms == chosen else ""] for terms, error in tried]
    return ["Goodness of fit:", *_table(["held-out error", ""], labels, cells)]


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


def _ridge_coefficients(targets: Sequence[str], training: Training) -> list[str]:
    if not len(training.term_spreads):
        return []
    lines = ["Coefficients of ridge terms (each term's SD, in the target's units):"]
    for block, headers in _term_blocks(len(training.term_spreads)):
        cells = [[_number(spread) for spread in row] for row in training.term_spreads[block].T]
        lines += _table(headers, targets, cells)
    return lines


def _leading_directions(inputs: Sequence[str], training: Training) -> list[str]:
    shares = training.leading_shares
    if not len(shares):
        return ["Leading directions: none, because the smooth network is flat."]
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
    ranked = np.argsort(-largest, kind="stable")
    shown, hidden = np.sort(ranked[:_MOST_INPUTS]), ranked[_MOST_INPUTS:]
    cells = [[f"{loading:z.3f}" for loading in directions[:, index]] for index in shown]
    lines = _table(headers, [inputs[index] for index in shown], cells)
    if len(hidden):
        bound = np.ceil(largest[hidden[0]] * 1000) / 1000
        lines.append(f"  and {_count(len(hidden), 'more input')}, none larger than {bound:.3f}")
    return lines


def _table(headers: list[str], labels: Sequence[str], cells: list[list[str]]) -> list[str]:
    names = ["", *map(_label, labels)]
    rows = [headers, *cells]
    name_width = max(map(cell_len, names))
    widths = [max(7, *map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(["", set_cell_size(name, name_width), *map(str.rjust, row, widths)]).rstrip()
        for name, row in zip(names, rows, strict=True)
    ]


def _label(name: str) -> str:
    """Shorten a long name in the middle, since related names tend to differ at one end."""
    name, half = _printable(name), _NAME_WIDTH // 2 - 1
    return name if len(name) <= _NAME_WIDTH else f"{name[: half - 1]}...{name[-half:]}"


def _printable(text: str) -> str:
    """Spell out control characters, which would break the layout or command the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _wrapped(text: str, bullet: str = "") -> list[str]:
    indent = " " * (2 + len(bullet))
    return textwrap.wrap(text, _WIDTH, initial_indent=f"  {bullet}", subsequent_indent=indent)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
