"""Does total variation along a direction predict test error, and is its minimiser any good?"""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from experiments.problems import PROBLEMS, Split, draw, unit_rows
from experiments.running import dot_plot, main, print_table
from gvpnet._types import Floats
from gvpnet.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE

Criterion = Callable[[Floats, Floats], Floats]
"""Scores curves from their sorted knots and values, both of shape (directions, rows)."""


def value_variation(knots: Floats, values: Floats) -> Floats:
    return np.abs(np.diff(values)).sum(axis=1)


def slope_variation(knots: Floats, values: Floats) -> Floats:
    """The sum of the absolute second-layer weights of the curve with level ends."""
    slopes = np.diff(values) / np.diff(knots)
    return np.abs(np.diff(slopes, prepend=0, append=0)).sum(axis=1)


def leave_one_out(knots: Floats, values: Floats) -> Floats:
    """Mean squared error of predicting each inner knot from its two neighbours."""
    share = (knots[:, 1:-1] - knots[:, :-2]) / (knots[:, 2:] - knots[:, :-2])
    chords = (1 - share) * values[:, :-2] + share * values[:, 2:]
    return np.mean((chords - values[:, 1:-1]) ** 2, axis=1)


CRITERIA = {
    "total variation": value_variation,
    "slope variation": slope_variation,
    "leave-one-out": leave_one_out,
}
CHOICES = (*CRITERIA, "least squares", "random")


def curves(split: Split, directions: Floats) -> tuple[Floats, Floats]:
    projections = directions @ split.X.T
    order = projections.argsort(axis=1)
    return np.take_along_axis(projections, order, axis=1), split.y[order]


def errors_along(split: Split, directions: Floats) -> Floats:
    along = zip(directions @ split.X_test.T, *curves(split, directions), strict=True)
    return np.array([split.test_error(np.interp(*curve)) for curve in along])


def minimise(
    criterion: Criterion, split: Split, starts: Floats, random: np.random.Generator
) -> Floats:
    """Take the best start, then the best of ever smaller clouds of steps around it."""
    cloud = starts
    for radius in np.geomspace(0.5, 0.01, 15):
        best = cloud[criterion(*curves(split, cloud)).argmin()]
        steps = radius * random.standard_normal((len(starts) // 5, len(best)))
        cloud = np.vstack([best, unit_rows(best + steps)])
    return cloud[criterion(*curves(split, cloud)).argmin()]


def trial(name: str, seed: int, count: int) -> list[float]:
    """Return each criterion's rank correlation with test error, then each choice's test error."""
    split, random = draw(name, seed), np.random.default_rng([seed, 100])
    starts = unit_rows(random.standard_normal((count, split.X.shape[1])))
    errors, sample = errors_along(split, starts), curves(split, starts)
    correlations = [spearmanr(score(*sample), errors).statistic for score in CRITERIA.values()]
    chosen = [minimise(score, split, starts, random) for score in CRITERIA.values()]
    chosen.append(np.linalg.lstsq(split.X - split.X.mean(axis=0), split.y)[0])
    return [*correlations, *errors_along(split, np.array(chosen)), errors.mean()]


def run(quick: bool) -> Figure:
    """Compare total variation with other ways to score and choose a direction."""
    seeds, count = (2, 20) if quick else (10, 200)
    results = np.array([[trial(name, seed, count) for name in PROBLEMS] for seed in range(seeds)])
    correlations, errors = np.split(results, [len(CRITERIA)], axis=2)
    print_table("Rank correlation", PROBLEMS, list(CRITERIA), correlations)
    print_table("Test error", PROBLEMS, CHOICES, errors)

    figure = Figure(figsize=(10, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    colours = (BLUE, ORANGE, GREEN, PURPLE, GREY)
    dot_plot(left, PROBLEMS, list(CRITERIA), correlations, colours)
    left.axvline(0, color=GREY, linewidth=0.8)
    left.set(title="Scoring random directions", xlabel="rank correlation with test error")
    dot_plot(right, PROBLEMS, CHOICES, errors, colours)
    right.axvline(1, color=GREY, linewidth=0.8)
    right.set(title="Choosing a direction", xlabel="test error (1 = predicting the mean)", xlim=0)
    figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


if __name__ == "__main__":
    main("total_variation", run)
