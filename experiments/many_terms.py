"""How does test error fall from one interpolating term to many?"""

import numpy as np
from matplotlib.figure import Figure

from experiments.problems import Split, draw
from experiments.running import legend_below, line_with_spread, main, print_table
from gvpnet import Network, ProjectionPursuitRegressor
from gvpnet.fitting.gvp_rows import group_equal_rows
from gvpnet.fitting.interpolation import interpolating_terms
from gvpnet.fitting.result import RunOptions, Sample
from gvpnet.plots.style import GREY, PALETTE

COUNTS = (1, 4, 16, 64, 256)
NOISE_INPUTS = (1, 2, 5, 20)
SMOOTH_TERMS = {"one ridge": 1, "three ridges": 3, "diabetes": 1}


def constant(split: Split, value: float) -> Network:
    X = split.X
    return Network(np.array([value]), (), X.min(axis=0), X.max(axis=0), X.mean(axis=0))


def interpolated(base: Network, split: Split, count: int, seed: int) -> Network:
    """Add the mean of ``count`` GVP terms through the base's residuals."""
    sample = Sample(split.X, split.y[:, None], np.ones(len(split.y)))
    groups = group_equal_rows(sample.inputs, seed)
    terms = interpolating_terms(base, sample, groups, count, RunOptions(seed, n_jobs=1)).terms
    return Network(base.intercept, (*base.terms, *terms), base.lower, base.upper, base.origin)


def added_errors(split: Split, seed: int) -> list[float]:
    """With no signal, the mean squared prediction is what interpolation adds to the error."""
    networks = [interpolated(constant(split, 0.0), split, count, seed) for count in COUNTS]
    return [np.mean(network.predict(split.X_test, 1) ** 2) for network in networks]


def errors(split: Split, smooth_terms: int, seed: int) -> list[list[float]]:
    """From the mean, then from a smooth fit: the base's test error, then one for each count."""
    smooth = ProjectionPursuitRegressor(smooth_terms, n_jobs=1, random_state=seed)
    table = []
    for base in (constant(split, split.y.mean()), smooth.fit(split.X, split.y).network_):
        networks = [base, *(interpolated(base, split, count, seed) for count in COUNTS)]
        table.append([split.test_error(network.predict(split.X_test, 1)) for network in networks])
    return table


def run(quick: bool) -> Figure:
    """Interpolate with more and more terms: through noise, from the mean, from a smooth fit."""
    seeds, names = (range(2), ["one ridge"]) if quick else (range(8), list(SMOOTH_TERMS))
    widths = NOISE_INPUTS[:2] if quick else NOISE_INPUTS
    added = np.array(
        [[added_errors(draw("noise", seed, inputs=n), seed) for n in widths] for seed in seeds]
    )
    fits = np.array(
        [[errors(draw(name, seed), SMOOTH_TERMS[name], seed) for name in names] for seed in seeds]
    )
    labels = [f"{n} input{'s' * (n > 1)}" for n in widths]
    print_table("Added error, by terms", labels, COUNTS, added, digits=3)
    print_table("From the mean", names, (0, *COUNTS), fits[:, :, 0], digits=3)
    print_table("From a smooth fit", names, (0, *COUNTS), fits[:, :, 1], digits=3)

    figure = Figure(figsize=(11, 4.4), layout="constrained")
    noise, *bases = axes = figure.subplots(1, 3)
    for index, label in enumerate(labels):
        line_with_spread(noise, COUNTS, added[:, index], PALETTE[index], label)
    noise.plot(COUNTS, 2 / (3 * np.array(COUNTS)), "--", color=GREY, label="2 / (3K)")
    noise.set(title="Through pure noise", yscale="log", ylabel="added error / noise variance")
    for base, (ax, title) in enumerate(zip(bases, ("the mean", "a smooth fit"), strict=True)):
        for index, name in enumerate(names):
            line_with_spread(ax, COUNTS, fits[:, index, base, 1:], PALETTE[index], name)
            ax.axhline(fits[:, index, base, 0].mean(), color=PALETTE[index], linestyle=":")
        ax.plot([], [], ":", color=GREY, label="base alone")
        ax.set(title=f"Added to {title}", ylabel="test error", ylim=(0, 2))
    for ax in axes:
        ax.set(xscale="log", xlabel="interpolating terms, K")
        ax.set_xticks(COUNTS, map(str, COUNTS))
        ax.set_xticks([], minor=True)
        legend_below(ax)
    return figure


if __name__ == "__main__":
    main("many_terms", run)
