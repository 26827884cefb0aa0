"""A PyTorch module that can be trained further, and its file."""

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gvpnet.export.source import Destination, model_of, require, write

if TYPE_CHECKING:
    from torch.nn import Module


def to_torch(model: Any, path: Destination | None = None, *, smooth: bool = False) -> "Module":
    """Return a float64 module that reads ``input_matrix`` and gives targets or probabilities.

    A ``path`` that ends in .pt2 is for ``torch.export.load``, and any other for
    ``torch.jit.load``. Neither needs gvpnet.
    """
    model = model_of(model, smooth)
    require("torch")
    import torch

    from gvpnet.export.torch_module import CurveNetwork

    module = CurveNetwork(model)
    if path is not None:
        content = io.BytesIO()
        if Path(path).suffix == ".pt2":
            example = torch.zeros(2, len(model.columns), dtype=torch.float64)
            shapes = ({0: torch.export.Dim("rows")},)
            program = torch.export.export(module, (example,), dynamic_shapes=shapes)
            torch.export.save(program, content)
        else:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                torch.jit.save(torch.jit.script(module), content)
        write(path, content.getvalue())
    return module
