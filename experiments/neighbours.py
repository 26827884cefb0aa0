"""How does GVP compare with nearest neighbours, and can sorted projections find neighbours?"""

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from experiments.problems import PROBLEMS, Split, draw
from experiments.running import dot_plot, legend_below, line_with_spread, main, print_table
from gvpnet import GVPRegressor
from gvpnet._types import Floats, Ints
from gvpnet.plots.style import BLUE, GREEN, GREY, ORANGE, PALETTE, RED, SKY

MODELS = ("GVP, random", "GVP, searched", "GVP, smoothed", "1 neighbour", "k neighbours")
# Name: the dimension of the subspace that the rows fill, and the number of inputs.
CLOUDS = {"2 inputs": (2, 2), "5 inputs": (5, 5), "20 inputs": (20, 20), "plane in 20": (2, 20)}
DIRECTIONS = (1, 4, 16, 64)
REACH = 2
"""A query's candidates are this many rows on each side of it, along each direction."""


def neighbour_means(distances: Floats, y: Floats, most: int = 100) -> Floats:
    """Column k - 1 holds each query's mean target over its k nearest rows."""
    return y[distances.argsort(axis=1)[:, :most]].cumsum(axis=1) / np.arange(1, most + 1)


def model_errors(split: Split, seed: int) -> list[float]:
    def gvp(**settings: object) -> GVPRegressor:
        return GVPRegressor(n_jobs=1, random_state=seed, **settings).fit(split.X, split.y)

    searched = gvp()
    smoothed = gvp(direction=searched.network_.terms[0].direction, leave_out="auto")
    predictions = [
        fit.predict(split.X_test) for fit in (gvp(direction="random"), searched, smoothed)
    ]

    between = cdist(split.X, split.X)
    np.fill_diagonal(between, np.inf)
    left_out_errors = np.mean((neighbour_means(between, split.y) - split.y[:, None]) ** 2, axis=0)
    means = neighbour_means(cdist(split.X_test, split.X), split.y)
    predictions += [means[:, 0], means[:, left_out_errors.argmin()]]
    return [split.test_error(predicted) for predicted in predictions]


def candidates(rows: Floats, queries: Floats, direction: Floats) -> Ints:
    """The rows next to each query along a direction, shape (queries, 2 * REACH)."""
    projections = rows @ direction
    order = projections.argsort()
    places = np.searchsorted(projections[order], queries @ direction)
    return order[places.clip(REACH, len(rows) - REACH)[:, None] + np.arange(-REACH, REACH)]


def recalls(cloud: tuple[int, int], seed: int, count: int) -> Floats:
    """The share of queries whose nearest row is a candidate, for each number of directions."""
    random, (filled, inputs) = np.random.default_rng([seed, *cloud]), cloud
    basis = np.linalg.qr(random.standard_normal((inputs, filled)))[0]
    points = random.standard_normal((count + count // 4, filled)) @ basis.T
    rows, queries = points[:count], points[count:]
    nearest = cdist(queries, rows).argmin(axis=1, keepdims=True)
    directions = random.standard_normal((max(DIRECTIONS), inputs))
    hits = [(candidates(rows, queries, w) == nearest).any(axis=1) for w in directions]
    return np.array([np.any(hits[:first], axis=0).mean() for first in DIRECTIONS])


def run(quick: bool) -> Figure:
    """Compare GVP with nearest neighbours, and test random projections as a neighbour index."""
    seeds, problems, count = (2, PROBLEMS[1:2], 400) if quick else (5, PROBLEMS, 2000)
    errors = np.array(
        [[model_errors(draw(name, seed), seed) for name in problems] for seed in range(seeds)]
    )
    found = np.array(
        [[recalls(cloud, seed, count) for cloud in CLOUDS.values()] for seed in range(seeds)]
    )
    chance = 1 - (1 - 2 * REACH / count) ** np.array(DIRECTIONS)
    print_table("Test error", problems, MODELS, errors)
    print_table("Recall, by directions", list(CLOUDS), DIRECTIONS, found)
    print("Recall of as many random candidates:", *(f"{share:.3f}" for share in chance))

    figure = Figure(figsize=(10, 5.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    dot_plot(left, problems, MODELS, errors, (SKY, BLUE, GREEN, ORANGE, RED))
    left.axvline(1, color=GREY, linewidth=0.8)
    left.set(title="As a predictor", xlabel="test error (1 = predicting the mean)", xlim=0)
    for index, name in enumerate(CLOUDS):
        line_with_spread(right, DIRECTIONS, found[:, index], PALETTE[index], name)
    right.plot(DIRECTIONS, chance, "--", color=GREY, label="random candidates")
    right.set(title="As an index", xscale="log", xlabel="random directions")
    right.set(ylabel="share of nearest neighbours found", ylim=(0, 1.03))
    right.set_xticks(DIRECTIONS, map(str, DIRECTIONS))
    right.minorticks_off()
    legend_below(left)
    legend_below(right)
    return figure


if __name__ == "__main__":
    main("neighbours", run)
