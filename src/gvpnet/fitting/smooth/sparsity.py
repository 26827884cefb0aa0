"""Sets to zero the loadings that the data do not tell from zero."""

from dataclasses import replace

import numpy as np

from gvpnet._types import Bools, Floats
from gvpnet.fitting.smooth import passes
from gvpnet.fitting.smooth.curves import Curves
from gvpnet.fitting.smooth.rows import Rows
from gvpnet.fitting.smooth.solver import State, improve, loading_evidence

LEAST_EVIDENCE = 6.0
_MOST_PASSES = 5
_ROUNDS = 2
_UNCHANGED = 1.001
# Where classes barely overlap, every loading looks idle, and their number would excuse any loss.
_MOST_ALLOWANCE = 0.1


def sparsify(state: State, rows: Rows, least: Floats | float = LEAST_EVIDENCE) -> State:
    """Drop loadings with less evidence, fewer at a time if need be, while the fit stays as good."""
    boldness = 1.0
    for done in range(_MOST_PASSES):
        evidence = loading_evidence(state, rows)
        idle = _idle(evidence, least, state.curves, boldness)
        if not idle.any():
            break
        trial = _without(state, idle)
        if done and _fits_as_well(trial, state, rows):
            state = trial
            continue
        trial = improve(trial, rows, _ROUNDS)
        allowance = min(2 * (evidence[idle] + 1).sum() / rows.weight, _MOST_ALLOWANCE)
        # Correlated inputs can each look idle, and yet be needed together.
        if trial.score < state.score + allowance + 0.005:
            state = trial
        else:
            boldness /= 3
    return state


def _fits_as_well(trial: State, state: State, rows: Rows) -> bool:
    """Whether the loss has barely moved, so that a refit would have nothing to repair."""
    after, before = (passes.errors(fit.curves, rows) for fit in (trial, state))
    return bool((after <= _UNCHANGED * before).all())


def _idle(evidence: Floats, least: Floats | float, curves: Curves, boldness: float) -> Bools:
    """The weakest share of the loadings that lack evidence. Each term keeps its largest."""
    weak = curves.free & (evidence < least)
    weak[np.arange(len(weak)), np.abs(curves.directions).argmax(axis=1)] = False
    return weak & (evidence <= np.quantile(evidence[weak], boldness)) if weak.any() else weak


def _without(state: State, idle: Bools) -> State:
    curves = state.curves
    directions = np.where(idle, 0.0, curves.directions)
    return replace(state, curves=replace(curves, directions=directions, free=curves.free & ~idle))
