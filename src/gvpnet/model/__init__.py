"""A fitted model as plain values, with its summary and its file. Free of scikit-learn."""

from gvpnet.model.file import load as load
from gvpnet.model.file import save as save
from gvpnet.model.model import Model as Model
