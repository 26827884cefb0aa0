"""ONNX in two forms: ReLU layers, which OMLT reads, or a search of the knots, which holds all."""

import json
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gvpnet.errors import FitWarning, InputError
from gvpnet.export import source
from gvpnet.export.source import TOLERANCE, Destination, model_of
from gvpnet.model import Model
from gvpnet.model.frames import listed
from gvpnet.network import Network, knot_count
from gvpnet.network.relu import ReluWeights

if TYPE_CHECKING:
    from onnx import ModelProto

FORMS = ("auto", "relu", "lookup")

_MOST_AUTO_UNITS = 5000  # A runtime holds rows times units at once.
_MOST_NUMBERS = 250_000_000  # A file cannot pass 2 GB.
_PROBES = 64


def to_onnx(
    model: Any, path: Destination | None = None, *, form: str = "auto", smooth: bool = False
) -> "ModelProto":
    """Return, and write to ``path``, a float64 graph that reads ``input_matrix``.

    The form "relu" has only dense layers, and "lookup" holds every model exactly. "auto" takes
    "relu" for a small regression on numbers without gaps, if that is accurate.
    """
    if form not in FORMS:
        raise InputError(f"form must be one of {FORMS}, not {form!r}.")
    model = model_of(model, smooth)
    source.require("onnx")
    from onnx.helper import set_model_props

    from gvpnet.export.onnx_graphs import lookup_graph, relu_graph

    if form == "relu":
        model = _for_relu(model)
    elif form == "auto":
        form = "relu" if _suits_relu(model) else "lookup"
    if form == "relu":
        graph = relu_graph(model.network.origin, _centred_weights(model.network))
    else:
        _require_room(knot_count(model.network) * 2 * (model.network.n_outputs + 1))
        graph = lookup_graph(model)
    inputs = [
        {"name": column.name, "kind": column.kind, "levels": column.levels}
        for column in model.columns.entries
    ]
    outputs = model.outputs if form == "relu" else source.output_labels(model)
    set_model_props(
        graph, {"form": form, "inputs": json.dumps(inputs), "outputs": json.dumps(outputs)}
    )
    source.write(path, graph.SerializeToString())
    return graph


def _suits_relu(model: Model) -> bool:
    return (
        not model.classes
        and not _encoded_columns(model)
        and model.network.extrapolation != "error"
        and _fits_relu(model)
    )


def _fits_relu(model: Model) -> bool:
    return knot_count(model.network) <= _MOST_AUTO_UNITS and _is_accurate(model)


def _for_relu(model: Model) -> Model:
    """Return the part of the model that dense layers hold, and say what the rest is."""
    if names := _encoded_columns(model):
        raise InputError(
            f"ReLU layers cannot hold the categories or gaps of {listed(names)}. Use the form "
            "'lookup', or fit on numbers without gaps."
        )
    notes = []
    model, left_out = source.lightened(model, _fits_relu)
    if left_out:
        notes.append(f"Left out {left_out}, as too steep or long for ReLU layers.")
    _require_room(
        knot_count(model.network) * (model.network.n_inputs + model.network.n_outputs + 1)
    )
    if (error := _hinge_error(model)) > TOLERANCE:
        notes.append(
            f"Steep curves make ReLU layers differ from predict by about {error:.0e} of the "
            "target's spread. The form 'lookup' is exact."
        )
    if model.classes:
        notes.append("ReLU layers give the logits of decision_function, not probabilities.")
    if model.network.extrapolation == "error":
        notes.append("ReLU layers cannot refuse rows outside the training box. Curves end level.")
    for note in notes:
        warnings.warn(note, FitWarning, stacklevel=3)
    return model


def _encoded_columns(model: Model) -> list[str]:
    return [c.name for c in model.columns.entries if c.gaps or c.kind == "category"]


def _require_room(numbers: int) -> None:
    if numbers > _MOST_NUMBERS:
        raise InputError(
            f"The ONNX file would hold {numbers:,} numbers, and the limit is {_MOST_NUMBERS:,}. "
            "Export the smooth network, or use another form or format."
        )


def _centred_weights(network: Network) -> ReluWeights:
    """The layers for inputs less the origin, which would swamp the biases if folded into them."""
    return replace(network, origin=np.zeros(network.n_inputs)).relu_weights()


def _is_accurate(model: Model) -> bool:
    return _hinge_error(model) < TOLERANCE / 30  # Other rows and runtimes round differently.


def _hinge_error(model: Model) -> float:
    """Measure the layers across the box. A steep hinge spoils every row on its active side."""
    network, layers = model.network, _centred_weights(model.network)
    shares = np.random.default_rng(0).random((_PROBES, network.n_inputs))
    rows = np.minimum(network.lower + shares * (network.upper - network.lower), network.upper)
    outputs = [
        np.maximum(row @ layers.hidden_weights + layers.hidden_biases, 0) @ layers.output_weights
        for row in rows - network.origin
    ]
    errors = layers.output_biases + outputs - network.predict(rows).reshape(_PROBES, -1)
    return float(np.abs(errors / source.output_scales(model)).max())
