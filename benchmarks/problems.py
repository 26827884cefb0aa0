"""Simulated problems."""

import numpy as np

NOISE = 0.1


def three_ridges(rows: int, inputs: int = 20, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Draw Gaussian inputs, and the sum of three curves along random directions, plus noise.

    The directions are the same for every seed, so another seed gives test rows.
    """
    directions = np.random.default_rng(12345).standard_normal((3, inputs))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, inputs))
    y = np.sin(2 * (X @ directions[0]))
    y += 0.5 * (X @ directions[1]) ** 2
    y += np.tanh(2 * (X @ directions[2]))
    y += NOISE * rng.standard_normal(rows)
    return X, y
