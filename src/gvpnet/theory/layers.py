"""ReLU networks of any depth in affine coordinates (§2), and a least-squares last layer (§3.2)."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import norm

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.fitting.gvp_rows import inverse_spreads
from gvpnet.geometry import Hyperplane
from gvpnet.network.arrays import sealed
from gvpnet.theory.checks import as_rows, as_targets, refuse_beyond

MOST_FEATURES = 2_000
_EXACT = 1e-9


@dataclass(frozen=True, eq=False, init=False)
class ReluNetwork:
    """The composition of eq 1. With ``linear_output``, the last layer has no ReLU."""

    matrices: tuple[Floats, ...]
    """One per layer, of shape (units + 1, inputs + 1): ``[[W, B], [0, 1]]``, as in eq 4."""
    linear_output: bool

    def __init__(self, matrices: Iterable[ArrayLike], *, linear_output: bool = False) -> None:
        layers = tuple(sealed(H, f"Layer {i}", (2,)) for i, H in enumerate(matrices))
        if not layers:
            raise InputError("A network needs a layer. Pass a list of at least one matrix.")
        for i, H in enumerate(layers):
            if min(H.shape) < 2 or np.any(H[-1, :-1]) or H[-1, -1] != 1:
                raise InputError(
                    f"Layer {i} must have its units above a last row [0, ..., 0, 1]. "
                    "ReluNetwork.from_weights builds that from weights and biases."
                )
            if i and H.shape[1] != len(layers[i - 1]):
                raise InputError(
                    f"Layer {i} takes {H.shape[1] - 1} inputs, but the layer before it has "
                    f"{len(layers[i - 1]) - 1} units. Give it one weight for each."
                )
        vars(self).update(matrices=layers, linear_output=linear_output)

    @classmethod
    def from_weights(
        cls, layers: Iterable[tuple[ArrayLike, ArrayLike]], *, linear_output: bool = False
    ) -> "ReluNetwork":
        """Build from pairs (W, B), shaped (units, inputs) and (units,), or a vector and number."""
        matrices = []
        for i, (weights, biases) in enumerate(layers):
            W = np.atleast_2d(sealed(weights, f"Layer {i}'s weights", (1, 2)))
            B = np.atleast_1d(sealed(biases, f"Layer {i}'s biases", (0, 1)))
            if len(B) != len(W):
                raise InputError(
                    f"Layer {i} needs one bias per row of weights, but has {len(B)} for {len(W)}."
                )
            matrices.append(np.block([[W, B[:, None]], [np.zeros(W.shape[1]), 1.0]]))
        return cls(matrices, linear_output=linear_output)

    @property
    def depth(self) -> int:
        """The number of layers, L."""
        return len(self.matrices)

    def predict(self, X: ArrayLike) -> Floats:
        """Return Y(X), of shape (rows, outputs)."""
        return self.representation(X, self.depth)[:-1].T

    def representation(self, X: ArrayLike, depth: int | None = None) -> Floats:
        """Return R(D) after ``depth`` layers, by default all but the last (§2.1).

        As in eq 22, each row of X makes a column, which ends in 1.
        """
        depth = self.depth - 1 if depth is None else depth
        if not (isinstance(depth, int | np.integer) and 0 <= depth <= self.depth):
            raise InputError(f"depth must be a whole number from 0 to {self.depth}, not {depth!r}.")
        rows = as_rows(X, self.matrices[0].shape[1] - 1)
        points = np.vstack([rows.T, np.ones(len(rows))])
        for layer, H in enumerate(self.matrices[:depth], start=1):
            points = H @ points
            if layer < self.depth or not self.linear_output:
                points = np.maximum(points, 0.0)
        return points

    def scaled(self, factors: ArrayLike) -> "ReluNetwork":
        """Scale each layer by a positive factor, which multiplies the output by their product.

        A layer's weights take its own factor. Its biases take the product of the factors so far,
        which §2.1 leaves out: they must keep pace with the layer's inputs.
        """
        own = sealed(factors, "factors")
        if len(own) != self.depth or np.any(own <= 0):
            raise InputError(f"factors must be {self.depth} positive numbers, one for each layer.")
        layers = zip(self.matrices, own, np.cumprod(own), strict=True)
        return self.from_weights(
            [(factor * H[:-1, :-1], product * H[:-1, -1]) for H, factor, product in layers],
            linear_output=self.linear_output,
        )

    def normalised(self) -> "ReluNetwork":
        """Return the same function with each hidden layer's [W, B] on the unit sphere (§2.1).

        A layer that is all zero stays so.
        """
        factors, product = [], 1.0
        for H in self.matrices[:-1]:
            factors.append(1 / (norm(np.append(H[:-1, :-1], product * H[:-1, -1])) or 1.0))
            product *= factors[-1]
        return self.scaled([*factors, 1 / product])

    def hyperplanes(self, layer: int = 0) -> list[Hyperplane | None]:
        """Return where each unit of a layer turns on, among that layer's inputs (eqs 7, 8).

        Each plane faces the side on which its unit is on. A unit with no weights has None.
        """
        if not (isinstance(layer, int | np.integer) and -self.depth <= layer < self.depth):
            raise InputError(f"layer must be from 0 to {self.depth - 1}, not {layer!r}.")
        units = self.matrices[layer][:-1]
        return [Hyperplane(h[:-1], 0.0 - h[-1]) if np.any(h[:-1]) else None for h in units]


@dataclass(frozen=True, eq=False)
class LastLayer:
    """The linear layer nearest to the targets. Several outputs add an axis, as in Interpolant."""

    coefficients: Floats
    """Shape (features + 1,): the weights, then the bias."""
    fitted: Floats
    """Shape (rows,): its output on the rows."""
    loss: float
    """The sum of squared errors."""
    rank: int
    """The rank of the rows' features, in affine coordinates."""
    interpolates: bool
    """Whether each output is met to within 1e-9 of its targets' range."""
    _centre: Floats = field(repr=False)
    _level: Floats = field(repr=False)

    @property
    def independent(self) -> bool:
        """Whether the rows' features are independent, so that any targets can be met."""
        return self.rank == len(self.fitted)

    def predict(self, features: ArrayLike) -> Floats:
        """Return the layer's output for features of shape (rows, features)."""
        rows = as_rows(features, len(self._centre), "features")
        return (rows - self._centre) @ self.coefficients[..., :-1].T + self._level


def least_squares_layer(features: ArrayLike, y: ArrayLike) -> LastLayer:
    """Fit a last layer on any representation, given as (rows, features), by the pseudo-inverse.

    Pass the transpose of what ``representation`` returns; its constant gets no weight. Where many
    layers fit equally, this is the shortest on standardised features. Rows or features must
    number at most 2,000.
    """
    rows = as_rows(features, name="features")
    targets = as_targets(y, len(rows))
    refuse_beyond(
        min(rows.shape),
        MOST_FEATURES,
        "features for least_squares_layer",
        "second_layer solves a GVP network's last layer exactly, at any size",
    )
    # Measured from the first row, so that rounding cannot hide a dependence far from the origin.
    scales, moved, rises = inverse_spreads(rows), rows - rows[0], targets - targets[0]
    standard = (moved - moved.mean(axis=0)) * scales
    wanted = rises - rises.mean(axis=0)
    solution, _, rank, _ = np.linalg.lstsq(standard, wanted)
    errors = standard @ solution - wanted
    weights = solution.T * scales
    level = targets[0] + rises.mean(axis=0) - weights @ moved.mean(axis=0)
    return LastLayer(
        np.concatenate([weights, np.expand_dims(level - weights @ rows[0], -1)], axis=-1),
        targets + errors,
        float(np.sum(errors**2)),
        min(int(rank) + 1, len(rows)),
        bool(np.all(np.abs(errors) <= _EXACT * np.ptp(targets, axis=0))),
        rows[0],
        level,
    )
