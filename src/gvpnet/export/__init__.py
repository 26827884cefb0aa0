"""Run a model without gvpnet: as ONNX, a PyTorch module, C, a workbook or a written formula.

Each function takes a fitted estimator or a loaded ``Model``. With ``smooth=True`` it leaves out
the interpolating terms, which store the training rows, and any group terms.
"""

from gvpnet.export.c import to_c
from gvpnet.export.formula import to_formula
from gvpnet.export.onnx import to_onnx
from gvpnet.export.source import input_matrix
from gvpnet.export.torch import to_torch
from gvpnet.export.xlsx import to_xlsx

__all__ = ["input_matrix", "to_c", "to_formula", "to_onnx", "to_torch", "to_xlsx"]
