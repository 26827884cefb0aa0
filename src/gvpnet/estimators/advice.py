"""Notes that suggest a setting, once the model shows that it would help."""

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.level_ends import NEARLY_EXACT, cost_of_level_ends
from gvpnet.model import Model

_MOST_ROWS, _MOST_INPUTS = 5000, 100
_NEGLIGIBLE = 1e-4
"""Of the target's spread."""


def level_end_notes(model: Model, inputs: Floats) -> tuple[str, ...]:
    """Advise linear ends if level ones would cost more than the held-out error."""
    network, spreads = model.network, model.training.target_spread
    if model.classes or network.extrapolation != "flat":
        return ()
    errors = model.calibration.rmse / np.where(spreads > 0, spreads, 1.0)
    exact = errors < NEARLY_EXACT
    if not exact.any() or len(inputs) > _MOST_ROWS or network.n_inputs > _MOST_INPUTS:
        return ()
    numbers = np.flatnonzero([f.is_quantity for f in model.columns.features])
    costs = cost_of_level_ends(network.smooth(), inputs, numbers, spreads)
    if not (exact & (costs > np.maximum(errors, _NEGLIGIBLE))).any():
        return ()
    return (
        "New rows drawn like these will sometimes fall just outside their ranges, where the curves "
        "are level. That may cost more than the whole held-out error. To continue the curves, set "
        "extrapolation='linear' (--extrapolation linear).",
    )
