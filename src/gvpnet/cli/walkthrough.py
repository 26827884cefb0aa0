"""The words of ``gvpnet explore``: one section for each part of the paper."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np

from gvpnet._types import Floats
from gvpnet.theory import first_layer, generic_cone_count, representation
from gvpnet.theory.survey import Survey

_WIDTH = 88
_MOST_UNITS_PRINTED = 8


def words(found: Survey, inputs: Sequence[str], target: str) -> str:
    sections = {
        "The table": _table(found, inputs, target),
        "One ReLU unit (Lemma 1, §3.1)": _one_unit(found),
        "Generic directions (§3.3)": _cones(found),
        "The two-layer network (Lemma 2, §3.5)": _network(found),
        "Descent on its second layer (§4)": _descent(found),
        "Leave-one-out error (§5)": _errors(found),
    }
    return "\n\n".join(
        "\n".join([heading, *map(_indented, "\n".join(lines).splitlines())])
        for heading, lines in sections.items()
    )


def _table(found: Survey, inputs: Sequence[str], target: str) -> list[str]:
    lines = [f"{len(found.X):,} distinct rows. The target is {target!r}."]
    if found.repeats:
        lines.append(
            f"Rows with equal inputs are merged at their mean target, which leaves "
            f"{found.repeats:,} fewer."
        )
    lines.append("The direction examined, w, in the columns' own units:")
    for name, entry in zip(inputs, found.direction, strict=True):
        # In full, since the best direction may lie within a few last digits of a tie.
        lines.append(f"  {entry:z23}  {name!r}")
    return lines


def _one_unit(found: Survey) -> list[str]:
    lines = [str(found.verdict), str(found.conditions)]
    if found.lift:
        lines.insert(
            0, f"A unit is never negative, so here {found.lift:.4g} is added to the target."
        )
    if not (found.verdict and found.conditions):
        lines.append("Row numbers count the distinct rows, from 0.")
    return lines


def _cones(found: Survey) -> list[str]:
    count = found.cones or generic_cone_count(*found.X.shape)
    # Through its logarithm, since the bound can pass the largest float.
    size = f"{count:,}" if count < 1e12 else f"10^{math.ceil(math.log10(count))}"
    bound = "" if found.cones and count < 1e12 else "at most "
    lines = [
        f"Ties cut the directions into {bound}{size} cones, each with its own order of the rows."
    ]
    if found.cone is None:
        knots = len(found.network.projections)
        lines.append(
            f"w is not generic: the {len(found.X):,} rows have {knots:,} distinct "
            f"projection{'s' * (knots > 1)}. Rows that tie share a unit, at their mean target."
        )
    elif found.X.shape[1] > 1:
        lines.append(
            f"w is generic. Turning it by {math.degrees(found.cone.angle):.3g} degrees can make "
            "two rows tie."
        )
    return lines


def _network(found: Survey) -> list[str]:
    network = found.network
    units = len(network.projections)
    miss = np.abs(network.predict(found.X) - found.y).max()
    lines = [f"Hidden units: {units:,}. Greatest error on a training row: {miss:.3g}."]
    if units > _MOST_UNITS_PRINTED:
        steepest = np.abs(network.coefficients[:-1]).max()
        return [*lines, f"The second layer's largest weight has size {steepest:.3g}."]
    return [
        *lines,
        "First layer, H_w (eq 15):",
        _matrix(first_layer(found.X, found.direction)),
        "Representation, R_w(D), with a column for each projection (eq 16):",
        _matrix(representation(found.X, found.direction)),
        "Second layer, c (eq 17). The last unit's weight is free, and here levels the curve; "
        "the output bias follows it:",
        _matrix(network.coefficients[None]),
        "c times R_w(D), the targets in order of projection:",
        _matrix(network.targets[None]),
    ]


def _descent(found: Survey) -> list[str]:
    spectrum = found.spectrum
    low, high = spectrum.step_range
    lines = [
        f"The kernel has rank {spectrum.rank:,} and condition number {spectrum.condition:.3g}. "
        f"The paper's steps run from {low:.3g} to {high:.3g}."
    ]
    for start, run in found.runs.items():
        lines += [f"Starting {start}:", textwrap.indent(str(run), "  ")]
    if any(len(run.dead_rows) for run in found.runs.values()):
        lines.append("Here rows are counted in order of projection, from 0.")
    return lines


def _errors(found: Survey) -> list[str]:
    best, rows = found.best, len(found.y)
    errors = {
        "along w": found.error,
        "the least found": best.error,
        "the median along random directions": found.random_error,
        "predicting the other rows' mean": found.y.var() * (rows / (rows - 1)) ** 2,
    }
    lines = ["Mean squared error of each row, predicted from the others:"]
    lines += [f"  {error:13.6g}  {label}" for label, error in errors.items()]
    if not np.array_equal(best.direction, found.direction):
        lines.append(f"The least is along {','.join(f'{x:z}' for x in best.direction)}.")
    if found.certified:
        lines.append(f"Certified: no generic direction scores below {best.lower_bound:.6g}.")
    elif found.X.shape[1] > 1:
        lines.append("It comes from a search, so a better direction may exist.")
    if found.X.shape[1] > 1:
        lines.append("A direction tuned to these rows will tend to do worse on new ones.")
    return lines


def _matrix(matrix: Floats) -> str:
    cells = [[f"{entry:z.4g}" for entry in row] for row in matrix]
    width = max(len(cell) for row in cells for cell in row)
    return "\n".join("".join(cell.rjust(width + 2) for cell in row) for row in cells)


def _indented(line: str) -> str:
    """Wrap prose. A line that is already indented is laid out, and stays whole."""
    if line.startswith(" "):
        return f"  {line}"
    return textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="  ")
