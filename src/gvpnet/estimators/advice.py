"""Notes that suggest a change to a setting or to the table, once the fit shows the need."""

from collections.abc import Sequence

import numpy as np

from gvpnet.fitting.far_values import FarCells, FarValues, near_rows
from gvpnet.fitting.gvp_rows import take_rows
from gvpnet.fitting.level_ends import NEARLY_EXACT, cost_of_level_ends
from gvpnet.fitting.result import Sample
from gvpnet.model import Model
from gvpnet.model.columns import Columns
from gvpnet.model.features import Feature

_MOST_DRAWS, _MOST_INPUTS = 5000, 100
_NEGLIGIBLE = 1e-4
"""Of the target's spread."""
_COLUMNS_NAMED = 3
_ROWS_PER_MISS = 50
_MOST_OF_THE_ERROR = 0.8
_GROSS_MISS = 0.5
"""Of the target's spread. A nearly exact fit always errs most at a few corners."""


def far_value_notes(far: FarCells, columns: Columns, targets: Sequence[str]) -> tuple[str, ...]:
    outputs = [Feature(index, "number", name, 0.0) for index, name in enumerate(targets)]
    kinds = [
        (
            _far_values(far.set_aside, columns.features),
            "The curves and the errors shown leave out those few rows. Correct any mistakes.",
        ),
        (
            _far_values(far.fitted, columns.features),
            "Curves may then make little use of the other values. Empty the cells if they stand "
            "for missing ones, or else try the column's logarithm.",
        ),
        (
            _far_values(far.targets, outputs),
            "Such targets can decide the whole fit. Drop their rows if they are mistakes or "
            "failed runs.",
        ),
    ]
    return tuple(f"{found}. {advice}" for found, advice in kinds if found)


def _far_values(found: Sequence[FarValues], features: Sequence[Feature]) -> str:
    def described(far: FarValues) -> str:
        own = features[far.column]
        low, high = (own.show(float(f"{end:.6g}")) for end in far.near)
        farthest = own.show(far.farthest)
        return f"{own.label!r} holds {farthest}, far from its other values ({low} to {high})"

    shown, more = list(map(described, found[:_COLUMNS_NAMED])), len(found) - _COLUMNS_NAMED
    return "Column " * bool(found) + "; ".join(shown) + f"; and so on in {more:,} more" * (more > 0)


def gross_miss_notes(model: Model, far: FarCells) -> tuple[str, ...]:
    """Tell of the first output whose held-out error comes from a few rows."""
    record, told = model.calibration, {own.column for own in far.targets}
    if model.classes or not (most := len(record) // _ROWS_PER_MISS):
        return ()
    for output, spread in enumerate(model.training.target_spread):
        actual, predicted = record.actual[:, output], record.predicted[:, output]
        misses = np.abs(actual - predicted)
        if output in told or not misses.max() > _GROSS_MISS * spread > 0:
            continue
        squares = (misses / misses.max()) ** 2 * record.weights
        shares = np.sort(squares)[::-1][:most].cumsum() / squares.sum()
        if (count := int(shares.searchsorted(_MOST_OF_THE_ERROR)) + 1) <= most:
            worst = squares.argmax()
            return (
                f"{shares[count - 1]:.0%} of the held-out squared error of "
                f"{model.targets[output]!r} comes from {count:,} of {len(record):,} rows. The "
                f"worst holds {actual[worst]:.10g}, where the other rows suggest "
                f"{predicted[worst]:.4g}. Drop any that are mistakes or failed runs.",
            )
    return ()


def level_end_notes(model: Model, sample: Sample, far: FarCells) -> tuple[str, ...]:
    """Advise linear ends if level ones would cost more than the held-out error."""
    network, spreads = model.network, model.training.target_spread
    if model.classes or network.extrapolation != "flat":
        return ()
    errors = model.calibration.rmse / np.where(spreads > 0, spreads, 1.0)
    exact = errors < NEARLY_EXACT
    count = len(sample.inputs) if sample.cases is None else sample.cases.max() + 1
    if not exact.any() or count > _MOST_DRAWS or network.n_inputs > _MOST_INPUTS:
        return ()
    numbers = np.flatnonzero([f.is_quantity for f in model.columns.features])
    near = take_rows(sample, near_rows(sample.inputs, far.set_aside))
    costs = cost_of_level_ends(network.smooth(), near.inputs, numbers, spreads, near.cases)
    if not (exact & (costs > np.maximum(errors, _NEGLIGIBLE))).any():
        return ()
    return (
        "New rows drawn like these will sometimes fall just outside their ranges, where the curves "
        "are level. That may cost more than the whole held-out error. To continue the curves, set "
        "extrapolation='linear' (--extrapolation linear).",
    )
