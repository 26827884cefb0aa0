"""The pictures of the space of directions: the error on its sphere, and daywheels of the rows."""

from typing import Any

import numpy as np

from gvpnet._types import Floats
from gvpnet.drift import DriftMonitor
from gvpnet.plots.drift_views import has_range
from gvpnet.plots.error_surface import error_on_circle, error_on_sphere
from gvpnet.plots.model_rows import ModelRows, ranked, unit_directions
from gvpnet.plots.tree_measures import daywheel
from gvpnet.report.drift_page import view_title, wheel
from gvpnet.report.page import Picture, picture
from gvpnet.theory import counting_measures

_SPHERE_ROWS, _FEWEST_ROWS, _WHEELS = 300, 5, 3


def leading(rows: ModelRows) -> list[tuple[int, str, float]]:
    """Return the index, name and share of each term or leading direction, the strongest first."""
    model = rows.model
    parallel = model.method == "parallel"
    shares = model.training.leading_shares if parallel else model.term_importances
    noun = "Direction" if parallel else "Term"
    return [(int(i), f"{noun} {i + 1}", float(shares[i])) for i in ranked(shares) if shares[i]]


def error_by_direction(rows: ModelRows) -> Picture | None:
    """Draw the GVP model's error in the space of up to three inputs or leading directions."""
    axes = _axes(rows)
    if rows.actual is None or len(axes) < 2 or len(rows.actual) < _FEWEST_ROWS:
        return None
    X = rows.standardised[:_SPHERE_ROWS] @ np.transpose(list(axes.values()))
    y = rows.actual[:_SPHERE_ROWS, 0]
    if not np.ptp(y) or not np.ptp(X, axis=0).all():
        return None
    y, names = (y - y.mean()) / y.std(), list(axes)
    if len(axes) == 2:
        caption = f"0° is {names[0]}, and 90° is {names[1]}"
        return picture(caption, lambda ax: error_on_circle(X, y, ax=ax), "polar")
    caption = f"x₁ is {names[0]}, x₂ is {names[1]}, and x₃ is {names[2]}"
    return picture(caption, lambda ax: error_on_sphere(X, y, ax=ax))


def split_wheels(rows: ModelRows) -> list[Picture]:
    """Compare a random fifth of the rows with the others, along each leading direction."""
    if len(rows.features) < _FEWEST_ROWS:
        return []
    test, directions = np.arange(len(rows.features)) % 5 == 0, unit_directions(rows.model)

    def draw(index: int, name: str) -> Picture:
        found = counting_measures(rows.standardised, directions[index], test)
        return picture(name, lambda ax: daywheel(found["test"], found["training"], limit=1, ax=ax))

    return [draw(index, name) for index, name, _ in leading(rows)[:_WHEELS]]


def new_row_wheels(rows: ModelRows, X: Any) -> tuple[list[Picture], str]:
    """Compare new rows with the model's record of its training rows. Also gives the verdict."""
    model = rows.model
    result = DriftMonitor(model).check(X)
    shares = dict(zip(model.columns.names, model.training.importances, strict=True))
    views = [view for view in result.views if view.role == "direction"]
    views += sorted((v for v in result.views if v.role == "column"), key=lambda v: -shares[v.name])
    views = [view for view in views if has_range(view) and result.views[view][:-1].any()]
    wheels = [wheel(view, result.views[view], view_title(view)) for view in views[:_WHEELS]]
    return wheels, str(result).splitlines()[0]


def _axes(rows: ModelRows) -> dict[str, Floats]:
    """Choose up to three independent axes: the inputs if they are few, else leading directions."""
    model = rows.model
    features = model.columns.features
    numeric = [i for i, feature in enumerate(features) if feature.is_quantity]
    numeric = [i for i in numeric if model.training.input_spreads[i]]
    numeric.sort(key=lambda i: -model.training.importances[features[i].column])
    candidates = [(features[i].label, np.eye(1, len(features), i)[0]) for i in numeric[:3]]
    if len(features) > 3:
        directions = unit_directions(model)
        candidates[:0] = [(name.lower(), directions[i]) for i, name, _ in leading(rows)]
    chosen: dict[str, Floats] = {}
    for name, axis in candidates:
        together = np.array([*chosen.values(), axis])
        if len(chosen) < 3 and np.linalg.matrix_rank(together, tol=0.2) == len(together):
            chosen[name] = axis
    return chosen
