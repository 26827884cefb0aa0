"""The page about a model."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from gvpnet._types import Floats
from gvpnet.model import Model
from gvpnet.model.summary import _TITLES
from gvpnet.network import without_spikes
from gvpnet.plots.effects import draw_curve, draw_effect
from gvpnet.plots.model_rows import (
    ModelRows,
    as_model,
    lenient,
    ranked,
    read_rows,
    unit_directions,
)
from gvpnet.plots.style import PALETTE
from gvpnet.report import directions
from gvpnet.report.page import Report, picture, render
from gvpnet.report.scores import scores
from gvpnet.report.what_if import what_if_data

_MOST_TERMS, _MOST_DIRECTIONS, _MOST_EFFECTS, _MOST_LOADINGS = 6, 4, 6, 10
_LEAST_SHARE = 0.002


def model_report(model: Any, X: Any, y: Any = None) -> Report:
    """Return a page about a fitted estimator or a loaded model, drawn over the rows of ``X``.

    They may be the training rows or new ones. New rows are compared with the training rows, and
    with their targets ``y`` they are scored too.
    """
    model = as_model(model)
    features, actual, notes = read_rows(model, X, y)
    rows, seen = ModelRows.sampled(model, features, actual), _has_seen(model, features)
    wheels, verdict = (
        (directions.split_wheels(rows), "") if seen else directions.new_row_wheels(rows, X)
    )
    shares = model.training.importances
    order = ranked(shares).tolist()
    effects = [column for column in order[:_MOST_EFFECTS] if shares[column] >= _LEAST_SHARE]
    data, shortcuts = what_if_data(rows)
    return render(
        "model.html",
        title=", ".join(model.targets),
        method=_TITLES[model.method],
        model=model,
        kinds=Counter(term.kind for term in model.network.terms),
        given=len(features),
        drawn=len(rows.features),
        labelled=actual is not None,
        seen=seen,
        colours=len(PALETTE),
        scores=scores(model, features, None if seen else actual),
        importances=[(model.columns.names[column], float(shares[column])) for column in order],
        terms=_terms(rows),
        effects=[picture("", partial(draw_effect, rows, column)) for column in effects],
        effect_names=[model.columns.names[column] for column in effects],
        additive_share=rows.additive_share(effects),
        sphere=directions.error_by_direction(rows),
        wheels=wheels,
        verdict=verdict,
        data=data,
        shortcuts=shortcuts,
        notes=[*model.notes, *notes],
    )


def _has_seen(model: Model, features: Floats) -> bool:
    """Tell whether a tenth or more of these rows seem to be training rows, by their predictions."""
    if model.reference is None:
        return True
    outputs = lenient(without_spikes(model.network)).predict(features).reshape(len(features), -1)
    outputs = model.probabilities(outputs) if model.classes else outputs
    found = np.isin(model.reference.fingerprints, outputs[:, 0])
    return bool(found.mean() * model.training.rows >= len(features) / 10)


def _terms(rows: ModelRows) -> list[dict[str, Any]]:
    labels, units = rows.model.columns.labels, unit_directions(rows.model)
    most = _MOST_DIRECTIONS if rows.model.method == "parallel" else _MOST_TERMS
    terms = []
    for index, name, share in directions.leading(rows)[:most]:
        if share < _LEAST_SHARE:
            break
        sizes = np.abs(units[index])
        used = ranked(sizes)[: np.count_nonzero(sizes >= 0.005)]
        terms.append(
            {
                "name": name,
                "share": share,
                "loadings": [(labels[i], float(units[index, i])) for i in used[:_MOST_LOADINGS]],
                "more": len(used[_MOST_LOADINGS:]),
                "picture": picture("", partial(draw_curve, rows, index)),
            }
        )
    return terms
