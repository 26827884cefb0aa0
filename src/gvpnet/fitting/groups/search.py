"""Chooses groupings one at a time, each time the one with the most evidence in what is left.

It begins with one key each. A grouping that is chosen suggests others with one more key.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

from gvpnet._types import Floats
from gvpnet.fitting.groups.curves import Residuals, best_prior, fit_curves
from gvpnet.fitting.groups.grouping import Grouping, Groups
from gvpnet.fitting.groups.variables import Axis, Key
from gvpnet.kernels.threads import map_threads

_MOST_KEYS = 3
_MOST_TERMS = 24
_MOST_VALUES, _MOST_TOTAL_VALUES = 100_000, 400_000
"""In knots times outputs: of one term, and of all."""
_KNOTS_PER_ROW = 4
_LEAST_EVIDENCE = 6.0


class _Candidate(NamedTuple):
    """Variables by their rank."""

    keys: tuple[int, ...]
    axis: int | None


@dataclass(frozen=True)
class Search:
    keys: dict[int, Key]
    axes: dict[int, Axis]
    """Both by the variable's rank."""
    n_jobs: int | None

    def choose(self, residuals: Residuals) -> list[tuple[Grouping, Floats]]:
        """The groupings, each with its prior."""
        residuals = replace(residuals, values=residuals.values.copy())
        chosen: list[tuple[Grouping, Floats]] = []
        room = _MOST_TOTAL_VALUES // len(residuals.values)
        scores: dict[_Candidate, float] = {}
        new = set(self._first_candidates())
        while len(chosen) < _MOST_TERMS:
            tamed = residuals.tamed()
            scores |= self._scores(new, tamed)
            # Evidence seldom rises as other terms are added, so only a leader is scored again.
            while (best := max(scores, key=scores.__getitem__, default=None)) and best not in new:
                if scores[best] < _LEAST_EVIDENCE:
                    break
                scores |= self._scores([best], tamed)
                new.add(best)
            if best is None or scores[best] < _LEAST_EVIDENCE:
                break
            (grouping,) = self._groupings(best.keys, [best.axis]).values()
            scores[best], new = 0.0, set()
            if grouping.n_knots <= room:
                room -= grouping.n_knots
                prior = best_prior(grouping, tamed)[1]
                residuals.add(grouping, fit_curves(grouping, residuals, prior), -1.0)
                chosen.append((grouping, prior))
                new = set(self._suggested_by(best)) - scores.keys()
        return chosen

    def _first_candidates(self) -> Iterator[_Candidate]:
        for key, axis in product(self.keys, self.axes):
            if key != axis:
                yield _Candidate((key,), axis)
        for pair in combinations(sorted(self.keys.keys() - self.axes.keys()), 2):
            yield _Candidate(pair, None)

    def _suggested_by(self, chosen: _Candidate) -> Iterator[_Candidate]:
        """The same with another key; or with its axis as a key, along another axis."""
        options = [({*chosen.keys, key}, chosen.axis) for key in self.keys]
        if chosen.axis is None or chosen.axis in self.keys:
            keys = {key for key in (*chosen.keys, chosen.axis) if key is not None}
            options += [(keys, axis) for axis in self.axes]
        for keys, axis in options:
            if axis not in keys and len(keys) <= _MOST_KEYS:
                yield _Candidate(tuple(sorted(keys)), axis)

    def _scores(
        self, candidates: Iterable[_Candidate], tamed: Residuals
    ) -> dict[_Candidate, float]:
        """Each candidate's log evidence, in an order that does not depend on the given one."""
        by_keys = defaultdict(list)
        for keys, axis in sorted(candidates, key=str):
            by_keys[keys].append(axis)
        parts = map_threads(partial(self._of_keys, tamed), by_keys.items(), self.n_jobs)
        return {candidate: score for part in parts for candidate, score in part.items()}

    def _of_keys(
        self, tamed: Residuals, alike: tuple[tuple[int, ...], list[int | None]]
    ) -> dict[_Candidate, float]:
        (keys, axes), (outputs, rows) = alike, tamed.values.shape
        scores = {_Candidate(keys, axis): 0.0 for axis in axes}
        for axis, grouping in self._groupings(keys, axes).items():
            if grouping.n_knots <= min(_MOST_VALUES // outputs, _KNOTS_PER_ROW * rows):
                scores[_Candidate(keys, axis)] = best_prior(grouping, tamed)[0]
        return scores

    def _groupings(
        self, keys: tuple[int, ...], axes: list[int | None]
    ) -> dict[int | None, Grouping]:
        if not (groups := Groups.by([self.keys[key] for key in keys])):
            return {}
        return {axis: Grouping(groups, None if axis is None else self.axes[axis]) for axis in axes}
