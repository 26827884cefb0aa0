"""What lies near the training rows: judged from the model alone, or from the rows themselves."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError
from gvpnet.model import Model
from gvpnet.model.lens import watched_loadings
from gvpnet.optimize.region import Region
from gvpnet.optimize.space import Space

_MOST_ROWS = 2_000
_SLACK = 1e-4


@dataclass(frozen=True, eq=False)
class Envelope:
    """The training rows' range along each column, each drift direction and each residual."""

    names: list[str]
    rows: Floats
    least: Floats
    most: Floats

    @classmethod
    def of(cls, model: Model) -> Self:
        network, columns = model.network, model.columns
        width = network.n_inputs
        slabs: list[tuple[Any, ...]] = [
            (repr(columns.labels[i]), np.arange(width) == i, network.lower[i], network.upper[i])
            for i in _ordered(model)
        ]
        views = model.reference.views if model.reference else ()
        spreads, means = model.training.input_spreads, model.training.input_means
        directions = [view for view in views if view.role == "direction"]
        for view, loadings in zip(directions, watched_loadings(model).values(), strict=False):
            row = loadings / np.where(spreads > 0, spreads, np.inf)
            slabs.append((view.name, row, *(view.edges[[0, -1]] + row @ means)))
        if model.reference and (dependence := model.reference.dependence):
            places = [columns.value_feature(name) for name in dependence.names]
            precision, scales = dependence.precisions.mean(axis=0), dependence.scales
            for k, view in enumerate(view for view in views if view.role == "dependence"):
                row = np.zeros(width)
                row[places] = precision[k] / scales * scales[k] / precision[k, k]
                ends = view.edges[[0, -1]] + row[places] @ dependence.centres.mean(axis=0)
                slabs.append((f"{view.name!r}, given the other inputs", row, *ends))
        rows = np.reshape([slab[1] for slab in slabs], (-1, width)) * 1.0
        least, most = np.reshape([slab[2:] for slab in slabs], (-1, 2)).T
        return cls([slab[0] for slab in slabs], rows, least, most)

    def objection(self, features: Floats) -> str | None:
        sums, widths = self.rows @ features, self.most - self.least
        beyond = np.maximum(self.least - sums, sums - self.most) / np.where(widths, widths, 1.0)
        if beyond.max(initial=0.0) <= _SLACK:
            return None
        return f"no row goes as far in {self.names[beyond.argmax()]}"

    def confine(self, space: Space, region: Region) -> Region:
        return space.constrain(region, self.rows, self.least, self.most)


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """A box around each row, as wide as 95% of the rows need to reach their nearest neighbour."""

    features: Ints
    spreads: Floats
    rows: Floats
    """In standard deviations, as is the radius."""
    radius: float

    @classmethod
    def of(cls, model: Model, table: Any) -> Self:
        spreads = model.training.input_spreads
        features = np.array([i for i in _ordered(model) if spreads[i] > 0], dtype=int)
        rows = np.unique(model.columns.encode(table)[:, features] / spreads[features], axis=0)
        if len(rows) < 2:
            raise InputError("The training table needs two rows whose numbers differ. Omit it.")
        rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
        distances = KDTree(rows).query(rows, k=2, p=np.inf)[0][:, 1]
        return cls(features, spreads[features], rows, float(np.quantile(distances, 0.95)))

    def objection(self, features: Floats) -> str | None:
        distance = np.abs(self.rows - features[self.features] / self.spreads).max(axis=1).min()
        if distance <= self.radius + _SLACK:
            return None
        return (
            f"the nearest differs by {distance:.2g} standard deviations in some input, "
            f"while 95% of rows have a neighbour within {self.radius:.2g}"
        )

    def confine(self, space: Space, region: Region) -> Region:
        boxes = np.zeros((len(self.rows), 2, len(region.upper)))
        boxes[:, 1] = region.upper
        reached = np.ones(len(self.rows), dtype=bool)
        for feature, spread, column in zip(self.features, self.spreads, self.rows.T, strict=True):
            ends = (column[:, None] + [-self.radius, self.radius]) * spread - space.start[feature]
            for variable in np.flatnonzero(space.steps[feature]):
                boxes[:, :, variable] = ends / space.steps[feature, variable]
            if not space.steps[feature].any():
                reached &= (ends[:, 0] <= 0) & (ends[:, 1] >= 0)
        boxes[:, 0] = np.where(region.whole, np.ceil(boxes[:, 0]), boxes[:, 0]).clip(min=0)
        boxes[:, 1] = np.where(region.whole, np.floor(boxes[:, 1]), boxes[:, 1])
        boxes[:, 1] = boxes[:, 1].clip(max=region.upper)
        return replace(region, boxes=boxes[reached & (boxes[:, 0] <= boxes[:, 1]).all(axis=1)])


def _ordered(model: Model) -> list[int]:
    return [i for i, f in enumerate(model.columns.features) if f.is_quantity]
