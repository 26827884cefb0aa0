"""The network as a ``torch.nn.Module``. Importing this needs PyTorch."""

import numpy as np
import torch
from torch import Tensor, nn

from gvpnet.export import lookup
from gvpnet.export.source import output_scales
from gvpnet.model import Model


class CurveNetwork(nn.Module):
    """An intercept plus curves along directions, from (rows, columns) to (rows, outputs).

    The fitted numbers are buffers. The parameters are changes to them in standardised units, and
    start at 0: one learning rate then suits any table, and weight decay pulls towards the fit.
    """

    source: Tensor
    fill: Tensor
    levels: Tensor
    level: Tensor
    unseen: Tensor
    is_number: Tensor
    is_gap: Tensor
    is_level: Tensor
    lower: Tensor
    upper: Tensor
    origin: Tensor
    means: Tensor
    directions: Tensor
    direction_scales: Tensor
    first: Tensor
    last: Tensor
    low: Tensor
    high: Tensor
    knots: Tensor
    start: Tensor
    stop: Tensor
    widths: Tensor
    heights: Tensor
    intercept: Tensor
    output_scales: Tensor

    def __init__(self, model: Model) -> None:
        super().__init__()
        arrays = lookup.lookup_arrays(model)
        role = arrays.pop("role")
        arrays |= lookup.segments(arrays) | {
            "is_number": role == lookup.NUMBER,
            "is_gap": role == lookup.GAP,
            "is_level": role == lookup.LEVEL,
            "means": model.training.input_means,
            "direction_scales": _direction_scales(model),
            "output_scales": output_scales(model),
        }
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(array))
        self.direction_changes = nn.Parameter(torch.zeros_like(self.directions))
        self.height_changes = nn.Parameter(torch.zeros_like(self.heights))
        self.intercept_change = nn.Parameter(torch.zeros_like(self.intercept))
        self.steps = [*lookup.halving_steps(model), 0]  # TorchScript cannot type an empty list.
        self.n_classes = len(model.classes)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the targets, or each class's probability."""
        sums = self.logits(inputs)
        return sums.softmax(1) if self.n_classes > 0 else sums

    @torch.jit.export
    def logits(self, inputs: Tensor) -> Tensor:
        """Return a logit for each class, as ``cross_entropy`` takes them, or the targets."""
        features = self._features(inputs.to(self.fill.dtype))
        sums = self._sum_of_curves(self._project(features))
        if self.n_classes == 2:
            sums = torch.cat([torch.zeros_like(sums), sums], 1)
        strays = ((features < self.lower) | (features > self.upper)).any(1, keepdim=True)
        return sums.masked_fill(strays, float("nan"))

    def _features(self, inputs: Tensor) -> Tensor:
        cells = inputs[:, self.source]
        gaps = cells.isnan()
        values = torch.where(gaps, self.fill, cells)
        known = (values >= 0) & (values < self.levels) & (values == values.floor())
        seen = torch.where(self.is_level, (values == self.level).to(values.dtype), values)
        categories = torch.where(known, seen, self.unseen)
        others = torch.where(self.is_gap, gaps.to(values.dtype), categories)
        return torch.where(self.is_number, values, others)

    def _project(self, features: Tensor) -> Tensor:
        t = (features - self.means) @ (self.direction_changes * self.direction_scales).T
        centred = features - self.origin
        for index in range(centred.shape[1]):  # A matrix product adds in an order of its own.
            t = t + centred[:, index : index + 1] * self.directions[:, index]
        return t.clamp(self.low, self.high)

    def _sum_of_curves(self, t: Tensor) -> Tensor:
        found = self.first.expand_as(t)
        for step in self.steps:
            probe = torch.minimum(found + step, self.last)
            found = torch.where(self.knots[probe] <= t, probe, found)
        heights = self.heights + self.height_changes * self.output_scales
        share = (t - self.knots[found]) / self.widths[found]
        rises = heights[self.stop[found]] - heights[self.start[found]]
        curves = heights[found] + share.unsqueeze(2) * rises
        return self.intercept + self.intercept_change * self.output_scales + curves.sum(1)


def _direction_scales(model: Model) -> np.ndarray:
    """The loading at which a feature's range spans a term's own.

    It is 0 where a turn would destroy the curve: with a knot per row, or along levels' codes.
    """
    network, codes = model.network, list(model.columns.codes)
    ranges = network.upper - network.lower
    reaches = [
        np.linalg.norm(term.direction * ranges)
        if term.kind in ("smooth", "detail") and not term.direction[codes].any()
        else 0.0
        for term in network.terms
    ]
    ranges[codes] = 0.0
    return np.outer(np.array(reaches), 1 / np.where(ranges > 0, ranges, np.inf))
