"""Logarithmic scales for a table's columns, and which columns could take one."""

from dataclasses import dataclass, replace

import numpy as np

from gvpnet._types import Bools, Floats

_OFFSETS = np.geomspace(1e-4, 0.1, 7)
"""Of a pole from the nearer end of a column, as shares of the column's range."""
_NEAREST_POLE, _FURTHEST_POLE = 1e-10, 10.0
"""Likewise. Rounding would blur a nearer one, and from a further one the scale is nearly even."""
_FEWEST_VALUES, MANY_VALUES = 3, 8
"""Two values have no scale, and a few cannot show where a pole lies."""
_SKEWED, _FAVOUR_OF_ZERO = 0.12, 0.2
"""Gains in the log likelihood of each distinct value, were the values normal."""


@dataclass(frozen=True)
class Logs:
    """Takes ``log(sign * (value - pole))`` of each column whose sign is not 0."""

    signs: Floats
    poles: Floats

    @property
    def taken(self) -> Bools:
        return self.signs != 0

    def only(self, columns: Bools) -> "Logs":
        return replace(self, signs=self.signs * columns)

    def __call__(self, values: Floats) -> Floats:
        return np.log(self.signs * (values - self.poles), out=values.copy(), where=self.taken)

    def undone(self, logs: Floats) -> Floats:
        return np.where(self.taken, self.poles + self.signs * np.exp(logs * self.taken), logs)


def from_zero(lower: Floats, upper: Floats, zeros: Floats) -> Logs:
    """True logarithms, of the columns that keep to one side of their ``zeros``."""
    gaps = np.maximum(lower - zeros, zeros - upper) / (upper - lower)
    usable = (gaps > _NEAREST_POLE) & (gaps < _FURTHEST_POLE)
    return Logs(np.sign(lower - zeros) * usable, zeros)


def possible_logs(rows: Floats, lower: Floats, upper: Floats, zeros: Floats) -> tuple[Logs, Bools]:
    """A scale for each column that can have one, and whether its values' spacing calls for it.

    A skewed column with zeros, or with both signs, is measured from just beyond one end.
    """
    true, count = from_zero(lower, upper, zeros), len(zeros)
    signs, poles, skewed = true.signs.copy(), zeros.copy(), np.zeros(count, dtype=bool)
    for column, levels in enumerate(map(np.unique, rows.T)):
        signs[column] *= len(levels) >= _FEWEST_VALUES
        of_zero = _evening_gains(levels, zeros[[column]])[0] if signs[column] else -np.inf
        if len(levels) < MANY_VALUES:
            skewed[column] = of_zero > _SKEWED
            continue
        offsets = _OFFSETS * (upper[column] - lower[column])
        tried = np.concatenate([lower[column] - offsets, upper[column] + offsets])
        gains = _evening_gains(levels, tried)
        skewed[column] = max(gains.max(), of_zero) > _SKEWED
        if gains.max() > max(of_zero + _FAVOUR_OF_ZERO, _SKEWED):
            poles[column] = tried[gains.argmax()]
            signs[column] = np.sign(lower[column] - poles[column])
    return Logs(signs, poles), skewed


def _evening_gains(levels: Floats, poles: Floats) -> Floats:
    logs = np.log(np.abs(levels - poles[:, None]))
    return np.log(levels.std() / (logs.std(axis=1) + 1e-300)) - logs.mean(axis=1)


@dataclass(frozen=True)
class Scaled:
    """Logarithms, standardised over some rows."""

    logs: Logs
    means: Floats
    spreads: Floats

    @classmethod
    def over(cls, logs: Logs, rows: Floats) -> "Scaled":
        values = logs(rows)
        return cls(logs, values.mean(axis=0), np.where(logs.taken, values.std(axis=0), 1) + 1e-12)

    def __call__(self, values: Floats) -> Floats:
        return (self.logs(values) - self.means) / self.spreads

    def undone(self, scaled: Floats) -> Floats:
        return self.logs.undone(scaled * self.spreads + self.means)
