"""From the user's bounds, fixed inputs and constraints to the solver's variables, and back.

HiGHS drops tiny coefficients, so a number becomes a variable from 0 to 1. An integer counts
from its least value, and a category has a variable of 0 or 1 for each allowed level.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.model import Model
from gvpnet.model.cells import SECONDS_PER_DAY, as_days, as_number, spelled
from gvpnet.model.features import Column
from gvpnet.model.frames import listed
from gvpnet.optimize.region import Region

MAX_VARIABLES = 2_000
_MOST_RANGES = 1e6


@dataclass(frozen=True)
class _Range:
    """A number or date. Both ends are NaN for a gap."""

    column: Column
    lower: float
    upper: float
    whole: bool

    @property
    def tops(self) -> list[float]:
        return [self.upper - self.lower if self.whole else 1.0] if self.upper > self.lower else []

    def encoding(self) -> tuple[Floats, Floats]:
        gap = np.isnan(self.lower)
        start = np.array([self.column.fill if gap else self.lower] + [gap] * self.column.gaps)
        steps = np.zeros((len(start), len(self.tops)))
        steps[0] = 1.0 if self.whole else self.upper - self.lower
        return start, steps

    def value(self, variables: Floats) -> Any:
        if np.isnan(self.lower):
            return None
        step = 1.0 if self.whole else self.upper - self.lower
        at_top = variables.tolist() == self.tops
        value = self.upper if at_top else min(self.lower + step * variables.sum(), self.upper)
        if self.column.kind == "date":
            moment = np.datetime64(round(value * SECONDS_PER_DAY), "s")
            return str(moment).removesuffix("T00:00:00")
        return round(value) if self.whole else float(value)


@dataclass(frozen=True)
class _Levels:
    column: Column
    codes: list[int]
    whole: bool = True

    @property
    def tops(self) -> list[float]:
        return [1.0] * len(self.codes)

    def encoding(self) -> tuple[Floats, Floats]:
        codes = np.array(self.codes, dtype=np.float64)
        marks = self.column.of_codes(codes)
        return np.zeros(len(marks)), np.reshape(marks, (-1, len(codes)))

    def value(self, variables: Floats) -> Any:
        return self.column.levels[self.codes[variables.argmax()]]


@dataclass(frozen=True, eq=False)
class Space:
    """The network's inputs are ``start + steps @ point``."""

    domains: list[_Range | _Levels]
    places: list[Ints]
    """For each column, its variables."""
    start: Floats
    steps: Floats

    @classmethod
    def of(
        cls,
        model: Model,
        bounds: Mapping[str, Any],
        fixed: Mapping[str, Any],
        integer: Iterable[str],
    ) -> Self:
        integer = [integer] if isinstance(integer, str) else list(integer)
        for name in [*bounds, *fixed, *integer]:
            if name not in model.columns.names:
                known = listed(model.columns.names)
                raise InputError(f"The model reads no input {name!r}. Use {known}.")
        domains: list[_Range | _Levels] = []
        for column in model.columns.entries:
            if column.kind != "category":
                domains.append(_range(model, column, bounds, fixed, column.name in integer))
            elif column.name in integer:
                raise InputError(f"Input {column.name!r} is a category, so it is no integer.")
            else:
                domains.append(_levels(column, bounds, fixed))
        ends = np.cumsum([len(domain.tops) for domain in domains])
        if ends[-1] > MAX_VARIABLES:
            raise InputError(
                f"There are {ends[-1]:,} free numbers and levels, and the limit is "
                f"{MAX_VARIABLES:,}. Fix some inputs, or allow fewer levels."
            )
        places = np.split(np.arange(ends[-1]), ends[:-1])
        starts, blocks = zip(*(domain.encoding() for domain in domains), strict=True)
        # A spare variable, held at 0, keeps every array from being empty when all is fixed.
        steps = np.zeros((sum(map(len, starts)), max(ends[-1], 1)))
        row = 0
        for place, block in zip(places, blocks, strict=True):
            steps[row : row + len(block), place] = block
            row += len(block)
        return cls(domains, places, np.concatenate(starts), steps)

    def region(self) -> Region:
        width = self.steps.shape[1]
        upper, whole, choices = np.zeros(width), np.ones(width, dtype=bool), []
        for domain, place in zip(self.domains, self.places, strict=True):
            upper[place], whole[place] = domain.tops, domain.whole
            if isinstance(domain, _Levels):
                choices.append(place)
        rows = np.reshape([np.isin(np.arange(width), c) for c in choices], (-1, width)) * 1.0
        return Region(upper, whole, tuple(choices), rows, np.ones(len(rows)), np.ones(len(rows)))

    def constrain(self, region: Region, rows: Floats, least: Floats, most: Floats) -> Region:
        """Add constraints on the network's inputs."""
        shift = rows @ self.start
        return region.within(rows @ self.steps, least - shift, most - shift)

    def inputs(self, point: Floats) -> dict[str, Any]:
        pairs = zip(self.domains, self.places, strict=True)
        return {domain.column.name: domain.value(point[place]) for domain, place in pairs}


def _number(column: Column, value: Any) -> float:
    """NaN for None."""
    word = spelled(value)
    number = as_days(word) if column.kind == "date" else as_number(word)
    if number is None:
        example = "a date such as 2024-05-31" if column.kind == "date" else "a number"
        raise InputError(f"Input {column.name!r} cannot be {value!r}. Give {example}.")
    return number


def _range(
    model: Model, column: Column, bounds: Mapping[str, Any], fixed: Mapping[str, Any], whole: bool
) -> _Range:
    name, index = column.name, model.columns.value_feature(column.name)
    show = model.columns.features[index].show
    seen = model.network.lower[index], model.network.upper[index]
    training = f"its training range is {show(seen[0])} to {show(seen[1])}"
    pair = bounds.get(name, (None, None))
    if np.ndim(pair) != 1 or len(pair) != 2:
        raise InputError(f"The bounds of {name!r} must be (lower, upper), not {pair!r}.")
    given = np.array([_number(column, end) for end in pair])
    if name in fixed:
        value = _number(column, fixed[name])
        if value < given[0] or value > given[1]:
            raise InputError(f"Input {name!r} is fixed outside its own bounds. Drop either.")
        if np.isnan(value):
            if not column.gaps:
                raise InputError(f"Input {name!r} had no gaps in training. Fix it at a value.")
            return _Range(column, value, value, False)
        given[:] = value
    lower, upper = np.where(np.isnan(given), seen, given).tolist()
    if max(seen[0] - lower, upper - seen[1]) > _MOST_RANGES * ((seen[1] - seen[0]) or 1.0):
        raise InputError(
            f"Input {name!r} needs finite bounds within a million training ranges; {training}. "
            "Leave a bound out to use that."
        )
    if lower > upper:
        raise InputError(
            f"Input {name!r} has its lower bound {show(lower)} above its upper bound "
            f"{show(upper)}; {training}. Give both bounds, the lower first."
        )
    if model.network.extrapolation == "error" and (lower < seen[0] or upper > seen[1]):
        raise InputError(f"This model refuses to extrapolate. Keep {name!r} inside: {training}.")
    if whole:
        if np.ceil(lower) > upper:
            raise InputError(
                f"Input {name!r} has no whole value from {show(lower)} to {show(upper)}. "
                "Widen its bounds."
            )
        lower, upper = float(np.ceil(lower)), float(np.floor(upper))
    return _Range(column, lower, upper, whole)


def _levels(column: Column, bounds: Mapping[str, Any], fixed: Mapping[str, Any]) -> _Levels:
    name = column.name
    known = [level for level in column.levels if level is not None]
    allowed = bounds.get(name, known or column.levels)
    words = [spelled(level) for level in ([allowed] if isinstance(allowed, str) else allowed)]
    if name in fixed:
        if name in bounds and spelled(fixed[name]) not in words:
            raise InputError(f"Input {name!r} is fixed outside its own bounds. Drop either.")
        words = [spelled(fixed[name])]
    codes = column.code_of
    for word in words or [""]:
        if word not in codes:
            raise InputError(f"Input {name!r} has no level {word!r}. Use {listed(known)}.")
    return _Levels(column, sorted({codes[word] for word in words}))
