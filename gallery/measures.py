"""The pictures of docs/theory/measures.md."""

import numpy as np
from matplotlib.figure import Figure

from gvpnet import plots, theory


def daywheels() -> Figure:
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 2))
    noise = 0.25 * random.normal(size=200)
    tables = {
        "a": (X, np.sin(1.5 * X @ [0.6, 0.8]) + noise),
        "b": (X, np.sin(1.5 * X[:, 0]) + noise),
    }
    errors = theory.compare_errors(tables)
    figure = Figure((9, 3.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    plots.daywheel(errors["a"], ax=left).set_title("F for a ridge at 53°")
    plots.daywheel(errors["a"], errors["b"], ax=right).set_title(
        "The same, less F for a ridge at 0°"
    )
    return figure


def strips() -> Figure:
    old, new = np.random.default_rng(0).triangular(5, 20, 45, size=(2, 50_000, 1))
    new[:2000] = 31.0
    counts = theory.counting_measures(old, [1], new=new, depth=6)
    figure = Figure((8, 4.6), layout="constrained")
    top, bottom = figure.subplots(2, 1, sharex=True)
    plots.multiscale_strips(counts["training"], ax=top).set_title("Training rows")
    plots.multiscale_strips(counts["new"], counts["training"], label="temperature, °C", ax=bottom)
    bottom.set_title("New rows minus training rows: a sensor sticks at 31 °C")
    return figure


PICTURES = {"daywheels": daywheels, "multiscale-strips": strips}
