"""Minimise, maximise or hit a target, and describe the answer in the user's units."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypedDict, Unpack

import numpy as np
from scipy.special import logit

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.model import Model
from gvpnet.model.cells import spelled
from gvpnet.model.frames import listed
from gvpnet.model.model import fitted_model
from gvpnet.optimize import local
from gvpnet.optimize.constraints import Constraint, constrained
from gvpnet.optimize.loss import loss_network, losses
from gvpnet.optimize.nearness import Envelope, Neighbourhoods
from gvpnet.optimize.optimum import Optimum
from gvpnet.optimize.program import nearest_allowed
from gvpnet.optimize.region import Region
from gvpnet.optimize.solver import TOLERANCE, solve
from gvpnet.optimize.space import Space


class Settings(TypedDict, total=False):
    bounds: Mapping[str, Any] | None
    fixed: Mapping[str, Any] | None
    integer: Iterable[str]
    constraints: Iterable[Constraint]
    output: Any
    stay_near: bool
    data: Any
    time_limit: float
    coverage: float


def minimize(model: Any, **settings: Unpack[Settings]) -> Optimum:
    """Find the inputs with the least prediction, for a fitted estimator or a ``Model``.

    ``bounds`` maps a name to (lower, upper), by default the training range, or to a category's
    allowed levels. ``fixed`` maps a name to its value, and ``integer`` lists names. Each of the
    ``constraints`` is text such as "a + 2 * b <= 5", or (weights by name, lower, upper).
    ``output`` picks a target or a class. ``stay_near`` keeps close to the training rows, which
    ``data`` may give. After ``time_limit`` seconds, 20 by default, the best point so far returns.
    ``coverage`` is that of the interval, 0.9 by default.
    """
    return _optimum(model, 1, None, **settings)


def maximize(model: Any, **settings: Unpack[Settings]) -> Optimum:
    """Find the inputs with the greatest prediction. The settings are those of ``minimize``."""
    return _optimum(model, -1, None, **settings)


def hit_target(model: Any, target: float, **settings: Unpack[Settings]) -> Optimum:
    """Find inputs whose prediction is closest to a value, with the settings of ``minimize``."""
    if not isinstance(target, Real) or not np.isfinite(target):
        raise InputError(f"The target must be a finite number, not {target!r}.")
    return _optimum(model, 1, float(target), **settings)


@dataclass(frozen=True, eq=False)
class _Output:
    """The score is ``outputs @ weights``. With several columns, it is the least of them."""

    name: str
    index: int
    weights: Floats
    spread: float


def _optimum(
    source: Any,
    sign: int,
    target: float | None,
    *,
    bounds: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    integer: Iterable[str] = (),
    constraints: Iterable[Constraint] = (),
    output: Any = None,
    stay_near: bool = False,
    data: Any = None,
    time_limit: float = 20.0,
    coverage: float = 0.9,
) -> Optimum:
    model = fitted_model(source, "optimise")
    if not isinstance(time_limit, Real) or not time_limit > 0:
        raise InputError(f"The time limit must be above 0 seconds, not {time_limit!r}.")
    if not isinstance(coverage, Real) or not 0 < coverage < 1:
        raise InputError(f"The coverage must lie between 0 and 1, not {coverage!r}.")
    deadline = time.monotonic() + time_limit
    chosen = _choose(model, output)
    if len(model.classes) > 2 and sign > 0:
        raise InputError("With more than two classes, a class can only be maximised.")
    aim = target
    if model.classes and target is not None:
        if not 0 < target < 1:
            raise InputError(f"A class's target is a probability inside 0 to 1, not {target:g}.")
        aim = float(logit(target))

    space = Space.of(model, bounds or {}, fixed or {}, integer)
    region = constrained(space, model.columns, constraints)
    near = Envelope.of(model) if data is None else Neighbourhoods.of(model, data)
    region = near.confine(space, region) if stay_near else region
    if (point := nearest_allowed(region, region.upper / 2)) is None:
        raise InputError(
            "No allowed point lies near the training rows. Loosen the bounds, fixed inputs or "
            "constraints, or do not ask to stay near."
        )

    smooth, spread = model.network.smooth(), chosen.spread
    if aim is None:
        mix = sign * chosen.weights / spread
        loss = loss_network(smooth, space, region, mix, np.zeros(mix.shape[1]))
        point, least = solve(loss, region, point, -np.inf, deadline)
    else:
        sides = np.array([1, -1]) / spread
        loss = loss_network(smooth, space, region, chosen.weights * sides, -aim * sides)
        point, least = solve(loss, region, point, 0.0, deadline)
    shortfall = float(losses(loss, point[None])[0] - least)
    if aim is not None and least <= TOLERANCE:
        point = _land(model, space, region, chosen, aim, point)

    inputs = space.inputs(point)
    row = np.array([list(inputs.values())], dtype=object)
    features = model.columns.encode(row)
    score = float((smooth.predict(features).ravel() @ chosen.weights).min())
    predict = model.predict_proba if model.classes else model.predict
    value = float(predict(row).ravel()[chosen.index])
    notes, interval = [], None
    if objection := near.objection(features[0]):
        notes.append(f"The optimum lies far from the training rows: {objection}.")
    if shortfall > TOLERANCE:
        notes.append("A better point may exist. A longer time limit or tighter bounds may help.")
    if aim is not None and least > TOLERANCE:
        notes.append(f"No allowed point takes the smooth network to the target {target:g}.")
    if model.intervals:
        try:
            lower, upper = model.predict_interval(row, coverage).reshape(-1, 2)[chosen.index]
            interval = float(lower), float(upper)
        except InputError as error:
            notes.append(str(error))
    bound = sign * least * spread if aim is None else aim + np.sign(score - aim) * least * spread
    return Optimum(
        inputs=inputs,
        value=value,
        gap=shortfall * spread / max(abs(score), spread / 100),
        proven=shortfall <= TOLERANCE,
        output=chosen.name,
        smooth_value=score,
        bound=float(bound),
        interval=interval,
        coverage=float(coverage),
        far=objection is not None,
        notes=tuple(notes),
    )


def _choose(model: Model, output: Any) -> _Output:
    names = [str(spelled(name)) for name in model.classes or model.targets]
    outputs = np.eye(model.network.n_outputs)
    if output is None and len(outputs) == 1:
        output = names[-1]
    if spelled(output) not in names:
        given = "" if output is None else f", not {output!r}"
        raise InputError(f"Choose the output to optimise from {listed(names)}{given}.")
    index = names.index(str(spelled(output)))
    if not model.classes:
        spread = float(model.training.target_spread[index]) or 1.0
        return _Output(model.targets[index], index, outputs[:, [index]], spread)
    logits = np.array([[0.0, 1.0]]) if len(outputs) == 1 else outputs
    leads = logits[:, [index]] - np.delete(logits, index, axis=1)
    return _Output(f"probability of {model.targets[0]} = {names[index]}", index, leads, 1.0)


def _land(
    model: Model, space: Space, region: Region, chosen: _Output, aim: float, point: Floats
) -> Floats:
    """Move the continuous inputs until the whole network, spikes and all, is on target."""
    network = model.network

    def miss(variables: Floats) -> float:
        features = space.start + space.steps @ variables
        if network.extrapolation == "error":
            features = features.clip(network.lower, network.upper)
        return float(network.predict(features[None]).ravel() @ chosen.weights[:, 0] - aim)

    mixes = [sign * chosen.weights / chosen.spread for sign in (1, -1)]
    slopes = [loss_network(network.smooth(), space, region, mix, np.zeros(1)) for mix in mixes]
    return local.zero_near(miss, point, [local.slide(slope, region, point) for slope in slopes])
