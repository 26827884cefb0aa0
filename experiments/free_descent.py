"""Does gradient descent on a free two-layer ReLU network arrive at GVP weights?

GVP weights have two marks that do not depend on the order or scale of the units: all units share
one direction, and each bends at a training row. Each mark is scored from 0 to 1.
"""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from experiments.problems import Split, draw, unit_rows
from experiments.running import dot_plot, main, print_table
from gvpnet._types import Floats
from gvpnet.plots.style import BLUE, GREY, ORANGE

# Each is a problem and its number of training rows.
CASES = (("linear", 30), ("one ridge", 30), ("one ridge", 120), ("three ridges", 30), ("noise", 30))
INPUTS, UNITS = 3, 60
STARTS = {"small start": 0.01, "large start": 1.0}
STEP, MOMENTUM = 0.02, 0.95
NEAR = 0.02
"""A unit bends at a row if it is within this share of the mean gap between projected rows."""


@dataclass(frozen=True)
class FreeNetwork:
    """The function ``relu([x, 1] @ first) @ second``."""

    first: Floats
    """Shape (inputs + 1, units); the last row holds the biases."""
    second: Floats
    """Shape (units,)."""

    def predict(self, X: Floats) -> Floats:
        return np.maximum(X @ self.first[:-1] + self.first[-1], 0) @ self.second

    @property
    def shares(self) -> Floats:
        """Each unit's share of the total change in slope, so that idle units do not count."""
        sizes = np.abs(self.second) * np.linalg.norm(self.first[:-1], axis=0)
        return sizes / sizes.sum()

    def alignment(self) -> float:
        """1 if all units lie along one axis, and 1 / inputs if they are spread evenly."""
        directions = unit_rows(self.first[:-1].T)
        return float(np.linalg.eigvalsh(directions.T * self.shares @ directions)[-1])

    def bends_at_rows(self, X: Floats) -> float:
        heights = X @ self.first[:-1] + self.first[-1]
        gaps = np.ptp(heights, axis=0) / (len(X) - 1)
        return float(self.shares @ (np.abs(heights).min(axis=0) < NEAR * gaps))


def descend(start: FreeNetwork, X: Floats, y: Floats, steps: int) -> FreeNetwork:
    """Full-batch descent with momentum on half the mean squared error, in both layers."""
    rows = np.column_stack([X, np.ones(len(X))])
    weights = np.vstack([start.first, start.second])
    velocity = np.zeros_like(weights)
    first, second = weights[:-1], weights[-1]
    for _ in range(steps):
        hidden = np.maximum(rows @ first, 0)
        pull = (y - hidden @ second) * (STEP / len(y))
        velocity *= MOMENTUM
        velocity[:-1] += (rows.T * pull) @ np.sign(hidden) * second
        velocity[-1] += pull @ hidden
        weights += velocity
    return FreeNetwork(first, second)


def trial(split: Split, seed: int, steps: int) -> list[list[float]]:
    """Score the untrained network, then the one trained from each size of start."""
    random = np.random.default_rng([seed, 100])
    first = random.standard_normal((INPUTS + 1, UNITS)) / np.sqrt(INPUTS + 1)
    second = random.standard_normal(UNITS) / np.sqrt(UNITS)
    networks = [FreeNetwork(first, second)]
    for size in STARTS.values():
        networks.append(descend(FreeNetwork(size * first, size * second), split.X, split.y, steps))
    return [
        [
            network.alignment(),
            network.bends_at_rows(split.X),
            network.bends_at_rows(split.X_test[: len(split.X)]),
            np.mean((network.predict(split.X) - split.y) ** 2) / split.y.var(),
        ]
        for network in networks
    ]


def run(quick: bool) -> Figure:
    """Train free two-layer networks, and score how like GVP weights their weights are."""
    seeds, steps = (2, 100) if quick else (5, 10_000)
    results = np.array(
        [
            [trial(draw(name, seed, rows, INPUTS, noise=0.0), seed, steps) for name, rows in CASES]
            for seed in range(seeds)
        ]
    )
    alignment, bends, control, loss = np.moveaxis(results, -1, 0)
    cases = [f"{name}, {rows} rows" for name, rows in CASES]
    columns = ["untrained", *STARTS]
    print_table("Alignment", cases, columns, alignment)
    print_table("Bends at rows", cases, columns, bends)
    print(f"Bends at unseen rows: {control[..., 1:].mean():.2f} ± {control[..., 1:].std():.2f}")
    print(f"Training error / variance: median {np.median(loss[..., 1:]):.1e}", end=", ")
    print(f"greatest {loss[..., 1:].max():.1e}")

    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for ax, scores in ((left, alignment), (right, bends)):
        dot_plot(ax, cases, columns, scores, (GREY, BLUE, ORANGE))
        ax.axvline(1, color="black", linestyle="--", linewidth=1, label="GVP weights")
        ax.set_xlim(0, 1.05)
    left.set(title="Do the units share a direction?", xlabel="alignment (1/3 = spread evenly)")
    right.set(title="Do they bend at training rows?", xlabel="weighted share of units")
    figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


if __name__ == "__main__":
    main("free_descent", run)
