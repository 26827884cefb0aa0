"""The page about a drift check."""

from functools import partial

from matplotlib.axes import Axes

from gvpnet._types import Ints
from gvpnet.drift.findings import DriftResult
from gvpnet.drift.views import View
from gvpnet.errors import InputError
from gvpnet.plots.drift_views import draw_shares, has_range, view_measures
from gvpnet.plots.tree_measures import daywheel, multiscale_strips
from gvpnet.report.page import Picture, Report, picture, render

_MOST_CHANGED, _MOST_STEADY, _MOST_FINDINGS = 8, 6, 200
_PREFIXES = {
    "dependence": "Unexplained by the other columns: ",
    "distance": "Distance from a typical row",
    "prediction": "Prediction of ",
    "residual": "Error in ",
}


def drift_report(result: DriftResult) -> Report:
    """Return a page with the findings of ``DriftMonitor.check``, and pictures of each change."""
    if not isinstance(result, DriftResult):
        raise InputError(f"Pass the result of DriftMonitor.check, not a {type(result).__name__}.")
    changed = list(dict.fromkeys(finding.view for finding in result.findings))
    columns = [view for view in result.views if view.role == "column"]
    steady = [view for view in columns if view not in changed][:_MOST_STEADY]
    return render(
        "drift.html",
        title="Drift found" if result.drifted else "No drift found",
        result=result,
        findings=result.findings[:_MOST_FINDINGS],
        changes=[
            {
                "title": view_title(view),
                "findings": [finding for finding in result.findings if finding.view is view],
                "pictures": _pictures(view, result.views[view]),
            }
            for view in changed[:_MOST_CHANGED]
        ],
        changed_views=len(changed),
        steady=[picture(v.name, partial(draw_shares, v, result.views[v])) for v in steady],
        columns=[(view.name, view in changed) for view in columns],
    )


def view_title(view: View) -> str:
    return _PREFIXES.get(view.role, "") + view.name


def wheel(view: View, counts: Ints, caption: str) -> Picture:
    measures = view_measures(view, counts, depth=4)
    return picture(caption, lambda ax: daywheel(*measures, limit=1, ax=ax))


def _pictures(view: View, counts: Ints) -> list[Picture]:
    pictures = [picture("Shares of the rows", partial(draw_shares, view, counts))]
    if has_range(view) and counts[:-1].any():

        def strips(ax: Axes) -> None:
            multiscale_strips(*view_measures(view, counts, depth=4), limit=1, ax=ax)

        pictures.append(picture("Where rows were gained, from coarse to fine", strips))
        pictures.append(wheel(view, counts, "The same as a daywheel, clockwise from the top"))
    return pictures
