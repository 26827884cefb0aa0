"""The frequencies at which residuals oscillate, found by climbing their periodogram.

A frequency is a vector: its direction is a ridge's, and its length tells how quickly the ridge
oscillates. The peak is about 1 wide in whitened inputs, whatever that length, so a climb that
starts within 2 or 3 of it arrives in a few steps. Many start at random, and the weakest drop out.
The rows nearest the centre give a wider peak, and cost less, so the climbs begin on those.
"""

from functools import partial

import numpy as np
from scipy.special import chdtri

from gvpnet._types import Floats, Singles
from gvpnet.kernels.periodogram import fill_powers
from gvpnet.kernels.threads import call_threads

_WINDOWS = (0.4, 3000), (0.12, 1000)
"""For each search, the share of the rows that it reads, and the most."""
_FEWEST_ROWS = 150
_WORK = 1.5e8
"""Of one search: frequencies tried, times rows, times inputs and the sines' cost of 8 more."""
_STARTS_PER_INPUT = 100
_STEPS, _LAST_STEPS, _LONGEST_STEP = 12, 4, 1.2
_SURVIVING, _FINALISTS = 0.75, 6
_SLOWEST, _QUICKEST = 1.5, 14.0
"""Other proposals find what is slower, and a curve has too few modes for what is quicker."""
_PEAK_WIDTH = 1.0
_FALSE_FINDS = 1e-5


def whitener_of(covariance: Floats) -> Floats:
    """Its columns are uncorrelated directions of unit variance, where the rows vary at all."""
    variances, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(variances.clip(0) + 1e-4)


def wave_gains(frequencies: Floats, features: Floats, pulls: Floats) -> Floats:
    """Shape (frequencies, outputs): about the squared error that a wave would remove.

    ``pulls`` are each output's residuals, times weights that have a mean of 1.
    """
    angles = (frequencies @ features).astype(np.float32)  # Whose sines are ten times as quick.
    return 2 * sum((wave(angles) @ pulls.T) ** 2 for wave in (np.cos, np.sin)) / features.shape[1]


def strong_frequencies(
    features: Floats,
    pulls: Floats,
    guides: Floats,
    least_share: float,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Floats:
    """The distinct peaks that stand out from chance and hold this share of a line of ``pulls``.

    Some climbs start along the directions that best match the lines of ``guides``.
    """
    inputs, rows = features.shape
    whitener = whitener_of(features @ features.T / rows)
    pulls = pulls - pulls.mean(axis=1, keepdims=True)
    pulls /= np.linalg.norm(pulls, axis=1, keepdims=True) + 1e-300
    white, singles = (whitener.T @ features).astype(np.float32), pulls.astype(np.float32)
    guided = _along(guides.astype(np.float32) @ white.T)
    central = np.argsort(np.einsum("ij,ij->j", white, white))

    def search(share: float, most: int, rng: np.random.Generator) -> Singles:
        window = central[: np.clip(int(share * rows), _FEWEST_ROWS, most)]
        rough = _finalists(white.take(window, axis=1), singles.take(window, axis=1), guided, rng)
        return _climbed(white, singles, rough, _LAST_STEPS)

    pairs = zip(_WINDOWS, rng.spawn(len(_WINDOWS)), strict=True)
    ends = np.vstack(call_threads([partial(search, *window, own) for window, own in pairs], n_jobs))
    shares = wave_gains(ends @ whitener.T, features, pulls).max(axis=1)
    # The search is free in each input, and so gains about one more for each than a fit would.
    least = max(least_share, (chdtri(inputs + 2, _FALSE_FINDS) + inputs) / rows)
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares > least)]
    return _distinct(ends[order]) @ whitener.T


def _along(directions: Singles) -> Floats:
    """Frequencies at even steps along each direction."""
    units = directions / (np.linalg.norm(directions, axis=1, keepdims=True) + 1e-30)
    return np.vstack([length * units for length in np.arange(2 * _SLOWEST, _QUICKEST, _SLOWEST)])


def _finalists(white: Singles, pulls: Singles, guided: Floats, rng: np.random.Generator) -> Singles:
    """The best ends of many climbs from these frequencies, and from random ones."""
    (inputs, rows), spread = white.shape, max(float(np.sqrt(np.mean(white**2))), 0.2)
    affordable = int(_WORK * (1 - _SURVIVING) / (rows * (inputs + 8)))
    directions = rng.normal(size=(min(affordable, _STARTS_PER_INPUT * inputs), inputs))
    # The more inputs, the more room there is at each length, so the less far a search can go.
    lengths = rng.uniform(_SLOWEST, min(3 + 20 / inputs, _QUICKEST * spread), len(directions))
    starts = directions * (lengths / np.linalg.norm(directions, axis=1))[:, None]
    starts = np.vstack([starts, guided * spread], dtype=np.float32)
    return _climbed(white / spread, pulls, starts, _STEPS)[:_FINALISTS] / spread


def _climbed(white: Singles, pulls: Singles, frequencies: Singles, steps: int) -> Singles:
    """Those that survive these steps uphill, the most promising first."""
    for _ in range(steps):
        powers, slopes = np.empty(len(frequencies), np.float32), np.empty_like(frequencies)
        fill_powers(frequencies, white, pulls, powers, slopes)
        steepness = np.linalg.norm(slopes, axis=1)
        # On Gaussian inputs a peak is Gaussian too, and this move lands on its top.
        moves = slopes / np.maximum(powers, steepness / _LONGEST_STEP + 1e-30)[:, None]
        order = np.argsort(-(powers + steepness), kind="stable")
        frequencies = (frequencies + moves)[order[: max(int(_SURVIVING * len(order)), _FINALISTS)]]
    return frequencies


def _distinct(frequencies: Singles) -> Singles:
    """Without any that lies on the peak of an earlier one, on its mirror image, or on a trend's."""
    lengths = np.linalg.norm(frequencies, axis=1)
    distances = lengths**2 + lengths[:, None] ** 2 - 2 * np.abs(frequencies @ frequencies.T)
    repeated = np.tril(distances < _PEAK_WIDTH**2, -1).any(axis=1)
    return frequencies[~repeated & (lengths > _SLOWEST) & (lengths < _QUICKEST + _PEAK_WIDTH)]
