"""The process's covariance, with its parameters set by the marginal likelihood.

It adds a rational quadratic with a length scale for each input, a rough curve along each input,
and noise. The rational quadratic runs from the Gaussian kernel to a mixture of many scales.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.spatial.distance import cdist

from gvpnet._types import Floats
from gvpnet.kernels import lapack

_MOST_EVALUATIONS = 30
_SPREAD = 2.0
"""The prior standard deviation of each input's logs about their mean."""
_SHAPE = (2.0, -1.5, 8.0)
_NOISE = (-5.0, -28.0, 3.0)
_ROUGH = (0.0, -8.0, 5.0)
"""The start and bounds of each log. Rough curves are measured against the noise."""


@dataclass(frozen=True)
class Covariance:
    rates: Floats
    """Shape (inputs,): one over each length scale."""
    rough: Floats
    """Shape (inputs,)."""
    noise: float
    """Both relative to the rational quadratic's variance."""
    shape: float

    @classmethod
    def of_logs(cls, logs: Floats) -> "Covariance":
        (squared_rates, rough), (noise, shape) = np.exp(logs[:-2].reshape(2, -1)), np.exp(logs[-2:])
        return cls(np.sqrt(squared_rates), rough * noise, noise, shape)

    def smooth_part(self, inputs: Floats) -> tuple[Floats, Floats, Floats]:
        """The rational quadratic between rows, the base that it is a power of, and its log."""
        scaled = inputs * self.rates / np.sqrt(2 * self.shape)
        squares = cdist(scaled, scaled, "sqeuclidean")
        logs = np.log1p(squares)
        return np.exp(-self.shape * logs), 1 + squares, logs

    def rough_part(self, ranks: Floats) -> Floats:
        """Brownian motion along each input's ranks, which run from 0 to 1."""
        return self.rough.sum() - cdist(ranks * self.rough, ranks * self.rough, "cityblock")


def solve(matrix: Floats, diagonal: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """For ``matrix + diag(diagonal)``: the solution, and the R for which R'R is the inverse."""
    root = lapack.inverse_root(matrix, diagonal, 1e-15)
    # Through the root, because rounding in the inverse itself would swamp a noise-free fit.
    return root.T @ (root @ targets), root


def most_likely(inputs: Floats, ranks: Floats, targets: Floats, weights: Floats) -> Covariance:
    """Arrays have rows along their first axis. Each output has a variance of its own."""
    count = inputs.shape[1]
    rate = (-np.log(2.0 * count), -20.0, 8.0)
    logs, *bounds = np.transpose([rate] * count + [_ROUGH] * count + [_NOISE, _SHAPE])
    columns = ranks.T.astype(np.float32)
    nearness = (1 - np.abs(columns[:, :, None] - columns[:, None])).reshape(count, -1)
    options = {"maxfun": _MOST_EVALUATIONS, "ftol": 3e-4}
    arguments = (inputs, nearness, targets, weights)
    found = minimize(_cost, logs, arguments, jac=True, bounds=Bounds(*bounds), options=options)
    return Covariance.of_logs(found.x)


def _cost(
    logs: Floats, inputs: Floats, nearness: Floats, targets: Floats, weights: Floats
) -> tuple[float, Floats]:
    """Minus twice the log posterior for each row, and its gradient."""
    guess, (rows, outputs) = Covariance.of_logs(logs), targets.shape
    smooth, base, log_base = guess.smooth_part(inputs)
    rough = (guess.rough.astype(np.float32) @ nearness).reshape(rows, rows)
    solved, root = solve(smooth + rough, guess.noise / weights, targets)
    variances = np.abs(np.vecdot(solved.T, targets.T)) / rows + 1e-300
    slopes = outputs * (root.T @ root) - (solved / variances) @ solved.T
    by_smooth = slopes * smooth
    by_base, scaled = by_smooth / base, inputs * guess.rates
    by_rates = np.vecdot(scaled.T, scaled.T @ by_base) - by_base.sum(axis=1) @ scaled**2
    by_rough = guess.rough * (nearness @ slopes.astype(np.float32).ravel())
    by_noise = guess.noise * (slopes.diagonal() / weights).sum() + by_rough.sum()
    by_shape = guess.shape * (by_smooth.sum() - by_base.sum() - np.vdot(by_smooth, log_base))
    own = logs[:-2].reshape(2, -1)
    spread = (own - own.mean(axis=1, keepdims=True)).ravel() / _SPREAD
    value = rows * np.log(variances).sum() - 2 * outputs * np.log(root.diagonal()).sum()
    gradient = np.append(np.append(by_rates, by_rough) + 2 * spread / _SPREAD, [by_noise, by_shape])
    return (value + spread @ spread) / rows, gradient / rows
