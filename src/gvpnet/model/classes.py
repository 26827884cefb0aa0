"""From a classifier's logits to probabilities, and from labels to the network's outputs.

Two classes have one output, the log odds of the second. More have one logit each.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gvpnet._types import Floats, Ints


def log_probabilities(logits: Floats) -> Floats:
    """Turn shape (rows, outputs) into (rows, classes)."""
    if logits.shape[1] == 1:
        logits = np.column_stack([np.zeros(len(logits)), logits])
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def output_probabilities(logits: Floats) -> Floats:
    """The probability of each output's class, so of two classes only the second's."""
    return np.exp(log_probabilities(logits)[:, -logits.shape[1] :])


def indicators(numbers: Ints, classes: int) -> Floats:
    """Turn each row's class number into targets of 0 or 1, with shape (rows, outputs)."""
    return (numbers[:, None] == np.arange(classes == 2, classes)).astype(np.float64)


def output_names(target: str, classes: Sequence[Any]) -> tuple[str, ...]:
    return tuple(f"{target} = {label}" for label in classes[len(classes) == 2 :])


def log_loss_and_accuracy(logits: Floats, targets: Floats, weights: Floats) -> Floats:
    """Return the two weighted means, for targets made by ``indicators``."""
    logs = log_probabilities(logits)
    actual = targets.argmax(axis=1) if targets.shape[1] > 1 else targets[:, 0].astype(np.int64)
    by_row = [-logs[np.arange(len(logs)), actual], logs.argmax(axis=1) == actual]
    return np.array(by_row) @ weights / weights.sum()
