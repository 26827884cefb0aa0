"""One perceptron or LMS step in feature space and in weight space (Chugg and Jenkins, 4.2)."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.geometry.hyperplane import Hyperplane
from gvpnet.network.arrays import sealed
from gvpnet.plots.style import BLUE, GREEN, GREY, ORANGE, RED, axes_or_new, plain

_MOST_PLANES, _MOST_FRAMES = 20, 100


def learning_step(
    model: Any, X: ArrayLike, y: ArrayLike, step: int = 0, *, ax: Sequence[Axes] | None = None
) -> tuple[Axes, Axes]:
    """Draw a recorded step of an ``LMS`` or two-class ``Perceptron`` with one or two inputs.

    ``ax`` is a pair: feature space, then weight space. Three weights are shown in the slice
    through the origin, the old weights and the row's normal.
    """
    steps = _recorded(model)
    if not isinstance(step, Integral) or not -len(steps) <= int(step) < len(steps):
        raise InputError(f"step must be from 0 to {len(steps) - 1}; got {step!r}.")
    inputs, targets = sealed(X, "X", (2,)), np.ravel(y)
    if inputs.shape != (len(targets), model.n_features_in_):
        raise InputError(
            f"X has shape {inputs.shape} and y has {len(targets)} rows. "
            "Pass the table that the model was fitted on."
        )
    left, right = _pair(ax)
    number = step % len(steps)
    _feature_space(left, model, inputs, targets, steps[number])
    _weight_space(right, model, steps[number], model.path_[: len(steps) + 1], number)
    left.set_title(f"Feature space, step {number}")
    right.set_title(f"Weight space, step {number}")
    for axes in (left, right):
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3, fontsize="small")
    return left, right


def learning_film(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    steps: Iterable[int] | None = None,
    *,
    ax: Sequence[Axes] | None = None,
    interval: float = 600,
) -> FuncAnimation:
    """Animate ``learning_step``, by default over the first 100 steps that moved the weights.

    ``interval`` is in milliseconds. Use the result's ``save`` or ``to_jshtml``.
    """
    count = len(_recorded(model))
    if steps is None:
        moved = np.diff(model.path_[: count + 1], axis=0).any(axis=1)
        steps = np.flatnonzero(moved)[:_MOST_FRAMES].tolist() or [0]
    frames = list(steps)
    if not frames:
        raise InputError("steps is empty. List at least one step to draw.")
    pair: Any = learning_step(model, X, y, frames[0], ax=ax)

    def draw(step: int) -> Any:
        for axes in pair:
            axes.clear()
        return learning_step(model, X, y, step, ax=pair)

    return FuncAnimation(pair[0].figure, draw, frames, interval=interval)


def _recorded(model: Any) -> Any:
    if not hasattr(model, "steps_"):
        raise InputError("Pass a fitted gvpnet.linear.Perceptron or LMS.")
    if model.n_features_in_ > 2 or len(getattr(model, "classes_", ())) > 2:
        raise InputError("A step is drawn for at most two inputs and two classes. Fit on fewer.")
    if not model.steps_:
        raise InputError("The model recorded no steps. Fit with record=True, or a larger bound.")
    if len(model.steps_[0].before) < 2:
        raise InputError("One weight makes no plane to draw. Fit with fit_intercept=True.")
    return model.steps_


def _pair(ax: Any) -> Any:
    if ax is None:
        from matplotlib import pyplot  # Only now, since it picks a backend.

        return pyplot.subplots(1, 2, figsize=(10, 5), layout="constrained")[1]
    if np.shape(ax) != (2,):
        raise InputError("ax must be a pair of axes, as from figure.subplots(1, 2).")
    return [axes_or_new(axes) for axes in ax]


def _line(ax: Any, normal: Floats, c: float, **style: Any) -> None:
    """Draw normal.x = c without moving the view. Zero weights have no line."""
    if normal.any():
        plane = Hyperplane(normal, c)
        limits = ax.get_xlim(), ax.get_ylim()
        near = plane.project(np.mean(limits, axis=1))
        reach = np.hypot(*np.ptp(limits, axis=1)) * plane.basis()[0]
        ax.plot(*np.transpose([near - reach, near + reach]), scalex=False, scaley=False, **style)


def _feature_space(ax: Any, model: Any, X: Floats, y: Any, step: Any) -> None:
    names = [plain(name) for name in getattr(model, "feature_names_in_", [])] or ["$x_1$", "$x_2$"]
    points, batch = X, step.inputs[:, -X.shape[1] :]
    if X.shape[1] == 1:
        heights = np.where(y == model.classes_[1], 1, -1) if step.classifies else y
        points, batch = np.column_stack([X, heights]), np.column_stack([batch, step.targets])
        names = [names[0], "class sign, and score" if step.classifies else "$y$"]
    if step.classifies:
        for label, colour, marker in zip(model.classes_, (ORANGE, BLUE), "so", strict=True):
            name = f"class {plain(label)}"
            ax.scatter(*points[y == label].T, s=18, c=colour, marker=marker, label=name)
    else:
        ax.scatter(*points.T, s=18, c=BLUE, label="rows")
    ax.scatter(*batch.T, s=140, facecolors="none", edgecolors=GREEN, lw=2, label="this step's row")
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim(), xlabel=names[0], ylabel=names[1])
    for name, w, colour, dash in [
        ("before", step.before, GREY, "--"),
        ("after", step.after, RED, "-"),
    ]:
        intercept, coef = (w[0], w[1:]) if len(w) > X.shape[1] else (0.0, w)
        if X.shape[1] == 1:
            normal, c = np.append(coef, -1.0), -intercept
        elif step.classifies:
            normal, c = coef, -intercept
        else:
            normal, c = coef, step.targets[0] - intercept
            name = f"predicts its $y$, {name}"
        _line(ax, normal, c, color=colour, ls=dash, label=name)


def _weight_space(ax: Any, model: Any, step: Any, path: Floats, number: int) -> None:
    planes = [plane for plane in step.planes[:_MOST_PLANES] if plane is not None]
    if len(step.before) == 2:
        view, seen = np.eye(2), path
        first = 0 if model.n_features_in_ == 1 else 1
        ax.set(xlabel=f"$w_{first}$", ylabel=f"$w_{first + 1}$")
        ax.plot(*path[: number + 1].T, ".-", color=GREY, lw=0.8, ms=3, label="path so far")
    else:
        normal = planes[0].unit_normal
        across = np.linalg.qr(np.column_stack([normal, step.before])).Q[:, 1]
        view = np.array([across if across @ step.before >= 0 else -across, normal])
        seen = np.array([step.before, step.after, planes[0].project(step.before), np.zeros(3)])
        ax.set(xlabel="within the row's plane", ylabel="along the row's normal")
    low, high = (seen @ view.T).min(axis=0), (seen @ view.T).max(axis=0)
    centre, radius = (low + high) / 2, 0.75 * (high - low).max() or 1.0
    ax.set(xlim=centre[0] + [-radius, radius], ylim=centre[1] + [-radius, radius], aspect="equal")
    before, after = view @ step.before, view @ step.after
    for index, plane in enumerate(planes):
        normal = view @ plane.normal
        label = "row on the boundary" if step.classifies else "row fitted exactly"
        _line(ax, normal, plane.c, color=GREEN, label=None if index else label)
        if step.classifies and normal.any():
            line = Hyperplane(normal)
            foot = line.project(before) + 0.25 * radius * line.basis()[0]
            _arrow(ax, foot, foot + 0.18 * radius * line.unit_normal, GREEN)
    ax.plot(*before, "o", color=GREY, label="before")
    ax.plot(*after, "o", color=RED, label="after")
    _arrow(ax, before, after, RED)


def _arrow(ax: Any, tail: Floats, head: Floats, colour: str) -> None:
    style = {"arrowstyle": "-|>", "color": colour, "lw": 1.5, "shrinkA": 0}
    ax.annotate("", xy=tuple(head), xytext=tuple(tail), arrowprops=style)
