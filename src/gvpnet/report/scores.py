"""The tables and pictures of a model's errors."""

from functools import partial
from typing import Any

import numpy as np

from gvpnet._types import Floats
from gvpnet.model import Model
from gvpnet.model.classes import log_loss_and_accuracy, log_probabilities
from gvpnet.model.records import root_mean_square
from gvpnet.plots.accuracy import draw_agreement, draw_residuals
from gvpnet.plots.model_rows import lenient
from gvpnet.report.page import picture

_MOST_OUTPUTS, _MOST_CLASSES = 4, 12


def scores(model: Model, features: Floats, actual: Floats | None) -> dict[str, Any]:
    """Describe the errors on the held-out rows, and on new rows if their targets are given."""
    held, training, classify = model.calibration, model.training, bool(model.classes)
    table: dict[str, Floats] = {}
    pairs, source = None, ""
    if len(held):
        baseline = "Class shares alone" if classify else "Linear baseline"
        table["Held out"] = held.class_scores if classify else held.rmse
        table[baseline] = held.baseline_class_scores if classify else held.baseline_rmse
        pairs, source = (held.predicted, held.actual), "held-out rows"
    if actual is not None:
        known = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(actual).all(1)))
        actual, weights = actual[known], np.ones(len(known))
        predicted = lenient(model.network).predict(features[known]).reshape(actual.shape)
        table["These rows"] = (
            log_loss_and_accuracy(predicted, actual, weights)
            if classify
            else root_mean_square(predicted - actual, weights)
        )
        pairs, source = (predicted, actual), "the rows given"
    table["Training"] = training.class_scores if classify else training.rmse
    if not classify:
        table["Target's SD"] = training.target_spread
    found = {
        "headers": ["Log loss", "Accuracy"]
        if classify
        else [f"RMSE of {t}" for t in model.targets],
        "rows": list(table.items()),
        "source": source,
        "pictures": [],
        "drawn": min(len(model.outputs), _MOST_OUTPUTS),
        "confusion": None,
    }
    if pairs is None:
        return found
    second = "Probabilities by class" if classify else "Residuals"
    found["pictures"] = [
        picture(caption, partial(draw, model, *pairs, output))
        for output in range(min(len(model.outputs), _MOST_OUTPUTS))
        for caption, draw in (
            ("Predicted against actual", draw_agreement),
            (second, draw_residuals),
        )
    ]
    if 0 < len(model.classes) <= _MOST_CLASSES:
        found["confusion"] = _confusion(*pairs, len(model.classes))
    return found


def _confusion(logits: Floats, actual: Floats, classes: int) -> list[list[int]]:
    truth = actual.argmax(axis=1) if classes > 2 else actual[:, 0].astype(np.int64)
    cells = classes * truth + log_probabilities(logits).argmax(axis=1)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes).tolist()
