"""Several named measures on one tree."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from gvpnet._types import Floats
from gvpnet.measures.measure import DyadicMeasure, common_tree


class Comparison(Mapping[str, DyadicMeasure]):
    """A read-only mapping from names to measures. Printed, it says how each pair differs."""

    def __init__(self, measures: Mapping[str, DyadicMeasure]) -> None:
        self._measures = dict(measures)
        self.tree = common_tree(list(self._measures.values()))

    def distances(self, decay: float = 0.5) -> Floats:
        """Return the distance between each two, in the order of the names: (measures, measures)."""
        table = np.zeros((len(self), len(self)))
        for (i, first), (j, second) in combinations(enumerate(self.values()), 2):
            table[i, j] = table[j, i] = first.distance(second, decay)
        return table

    def __getitem__(self, name: str) -> DyadicMeasure:
        return self._measures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._measures)

    def __len__(self) -> int:
        return len(self._measures)

    def __repr__(self) -> str:
        return f"<Comparison of {list(self)} on {self.tree}>"

    def __str__(self) -> str:
        lines = []
        for (name, first), (other, second) in combinations(self.items(), 2):
            lines.append(f"{name} against {other}: distance {first.distance(second):.3g}")
            if first.total and second.total:
                lines += [f"  {place}" for place in first.differences(second, top=1)]
        return "\n".join(lines) or repr(self)
