"""Errors, models, labels and rows as measures on binary trees (§5.5.2)."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from gvpnet._types import Bools, Floats
from gvpnet.errors import InputError
from gvpnet.measures import ChainTree, Comparison, DyadicMeasure, IntervalTree, SphereTree
from gvpnet.network.arrays import sealed
from gvpnet.theory.checks import as_direction, as_one_target, as_rows
from gvpnet.theory.splits import SplitTable, as_directions, as_test_rows

TreeKind = Literal["intervals", "chain"]


def error_measure(
    X: ArrayLike,
    y: ArrayLike,
    test: ArrayLike | None = None,
    *,
    k: int = 1,
    depth: int = 6,
    samples: int = 16,
    by_area: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
) -> DyadicMeasure:
    """Return F as a measure on the sphere: a leaf's mass is F's mean at ``samples`` directions.

    F is the hold-out error at ``test``, or else the leave-``k``-out error. Leaves differ in area
    from three inputs on; ``by_area`` weighs them by it, so that the total is the mean of F.
    """
    table = SplitTable(X, y, test, k)
    tree = SphereTree(table.rows.shape[1], depth)
    means = tree.means(partial(table.errors, n_jobs=n_jobs), samples, seed)
    return DyadicMeasure.from_masses(means * tree.areas() if by_area else means, tree)


def compare_errors(cases: Mapping[str, Sequence[ArrayLike]], **options: Any) -> Comparison:
    """Return the ``error_measure`` of each named (X, y) or (X, y, test), at the same directions.

    The cases may be splits of one table, or tables with equally many inputs.
    """
    if not isinstance(cases, Mapping) or not all(
        isinstance(case, tuple | list) and len(case) in (2, 3) for case in cases.values()
    ):
        raise InputError("cases must be a dict from names to (X, y) or (X, y, test).")
    if len({as_rows(case[0]).shape[1] for case in cases.values()}) > 1:
        raise InputError("The tables have different numbers of inputs. Choose equally many.")
    return Comparison({name: error_measure(*case, **options) for name, case in cases.items()})


def model_measures(
    X: ArrayLike,
    y: ArrayLike,
    w: ArrayLike,
    test: ArrayLike | None = None,
    *,
    model: Any = None,
    depth: int = 4,
    tree: TreeKind = "intervals",
    empty: Literal["interpolate", "zero"] = "interpolate",
) -> Comparison:
    """Set a model's measure along ⟨w, x⟩ beside its labels'.

    "model" is the exact integral of the GVP curve through the training rows. Given a fitted
    ``model``, it is that model's mean prediction in each leaf, at the test rows if there are any.
    "training", and with ``test`` also "test" and "all", are the mean labels. Means are multiplied
    by the leaf's width. A leaf with no rows takes its mean from its neighbours, or is zero.
    If any value is negative, all are measured from the least.
    """
    if empty not in ("interpolate", "zero"):
        raise InputError(f"empty must be 'interpolate' or 'zero', not {empty!r}.")
    places = _project(as_rows(X), w)
    targets = as_one_target(y, len(places))
    groups = _groups(test, len(places))
    training = groups["training"]
    line = _line(tree, places[training], places, depth)
    floor = min(targets.min(), 0.0)
    if model is None:
        first = _curve_measure(places[training], targets[training] - floor, line)
    else:
        predictions = _predictions(model, X, len(places))
        floor = min(floor, predictions.min())
        rows = groups.get("test", training)
        first = _mean_measure(places[rows], predictions[rows] - floor, line, empty)
    labels = {
        name: _mean_measure(places[rows], targets[rows] - floor, line, empty)
        for name, rows in groups.items()
    }
    return Comparison({"model": first, **labels})


def compare_curves(
    X: ArrayLike,
    y: ArrayLike,
    directions: ArrayLike,
    tests: Sequence[ArrayLike] | None = None,
    *,
    depth: int = 4,
) -> Comparison:
    """Return the GVP curve's measure for each direction and split, each with a total of 1.

    The range of the rows along each direction is mapped to [0, 1]. The names are "direction 0",
    or with ``tests``, a list of test sets, "direction 0, split 1".
    """
    rows = as_rows(X)
    targets = as_one_target(y, len(rows))
    heights = targets - min(targets.min(), 0.0)
    trainings = {"": np.ones(len(rows), dtype=np.bool_)}
    if tests is not None:
        trainings = {f", split {i}": ~as_test_rows(test, len(rows)) for i, test in enumerate(tests)}
    measures = {}
    for number, w in enumerate(np.atleast_2d(as_directions(directions, rows.shape[1]))):
        places = _project(rows, w)
        line = IntervalTree.around(places, depth=depth)
        for split, kept in trainings.items():
            curve = _curve_measure(places[kept], heights[kept], line).on(IntervalTree(depth=depth))
            measures[f"direction {number}{split}"] = curve.normalised() if curve.total else curve
    return Comparison(measures)


def counting_measures(
    X: ArrayLike,
    w: ArrayLike,
    test: ArrayLike | None = None,
    *,
    new: ArrayLike | None = None,
    depth: int = 4,
    tree: TreeKind = "intervals",
) -> Comparison:
    """Count rows along ⟨w, x⟩, on one tree that covers them all.

    The names are "training", with ``test`` also "test" and "all", and with ``new`` rows "new".
    """
    rows = as_rows(X)
    places = _project(rows, w)
    samples = {name: places[kept] for name, kept in _groups(test, len(rows)).items()}
    if new is not None:
        samples["new"] = _project(as_rows(new, rows.shape[1], "new"), w)
    line = _line(tree, samples["training"], np.concatenate(list(samples.values())), depth)
    return Comparison({name: DyadicMeasure.from_samples(t, line) for name, t in samples.items()})


def _project(rows: Floats, w: ArrayLike) -> Floats:
    # Not through BLAS, so that equal rows land on equal points in any batch.
    return (rows * as_direction(w, rows.shape[1])).sum(axis=1)


def _groups(test: ArrayLike | None, rows: int) -> dict[str, Bools]:
    everything = np.ones(rows, dtype=np.bool_)
    if test is None:
        return {"training": everything}
    held = as_test_rows(test, rows)
    return {"training": ~held, "test": held, "all": everything}


def _line(kind: TreeKind, training: Floats, places: Floats, depth: int) -> IntervalTree | ChainTree:
    if kind == "intervals":
        return IntervalTree.around(places, depth=depth)
    if kind != "chain":
        raise InputError(f"tree must be 'intervals' or 'chain', not {kind!r}.")
    edges = ChainTree(np.unique(training)).edges
    return ChainTree(edges[1:-1], min(edges[0], places.min()), max(edges[-1], places.max()))


def _predictions(model: Any, X: ArrayLike, rows: int) -> Floats:
    if not hasattr(model, "predict"):
        raise InputError(f"model must be fitted and have predict(), not {type(model).__name__}.")
    predictions = sealed(model.predict(X), "The predictions", (1, 2))
    if predictions.size != rows:
        raise InputError("The model must predict one number for each row. Fit it to one target.")
    return predictions.ravel()


def _curve_measure(
    places: Floats, heights: Floats, line: IntervalTree | ChainTree
) -> DyadicMeasure:
    knots, values = _means(places, heights)
    return DyadicMeasure.from_function(lambda t: np.interp(t, knots, values), line, breaks=knots)


def _mean_measure(
    places: Floats, heights: Floats, line: IntervalTree | ChainTree, empty: str
) -> DyadicMeasure:
    edges = line.edges
    centres = edges[:-1] + np.diff(edges) / 2
    leaves, means = _means(line.locate(places), heights)
    filled = np.zeros(len(centres))
    if empty == "interpolate":
        filled = np.maximum(np.interp(centres, centres[leaves], means), 0.0)
    filled[leaves] = means
    return DyadicMeasure.from_masses(filled * np.diff(edges), line)


def _means(keys: Any, values: Floats) -> tuple[Any, Floats]:
    distinct, groups = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(groups, values) / np.bincount(groups)
