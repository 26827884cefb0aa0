"""Linear models that learn by gradient descent: sections 4.2 and 4.3 of Chugg and Jenkins."""

from gvpnet.linear.engine import Descent, descend
from gvpnet.linear.estimators import LMS, Perceptron
from gvpnet.linear.losses import PERCEPTRON_LOSS, SQUARED_LOSS, Loss
from gvpnet.linear.recording import Step

__all__ = [
    "LMS",
    "PERCEPTRON_LOSS",
    "SQUARED_LOSS",
    "Descent",
    "Loss",
    "Perceptron",
    "Step",
    "descend",
]
