import numpy as np
import pytest
from scipy.optimize import approx_fprime

from gvpnet.fitting.smooth.loss import Logistic, Squared
from gvpnet.kernels.layer_steps import Lessons, Parameters, descend


@pytest.mark.parametrize(("outputs", "logistic"), [(1, False), (3, False), (1, True), (4, True)])
def test_a_step_follows_the_gradient_of_the_penalised_loss(outputs, logistic):
    rng = np.random.default_rng(outputs)
    inputs, intercept = rng.normal(size=(40, 3)), rng.normal(size=outputs)
    targets = np.eye(max(outputs, 2))[rng.integers(max(outputs, 2), size=40)][:, :outputs]
    weights = np.repeat(rng.uniform(0.5, 2, (40, 1)), outputs, axis=1)
    batch, start = rng.permutation(40)[:25], rng.normal(0, 0.5, (6, 3 + outputs))
    ramps = np.arange(6) % 3 == 0

    def cost(flat):
        loadings, heights = np.hsplit(flat.reshape(6, -1), [3])
        z = inputs[batch] @ loadings.T
        rounded_abs = np.where(abs(z) > 1, abs(z), (3 + 6 * z**2 - z**4) / 8)
        units = np.where(ramps, 2 * (z + rounded_abs), (1 - z**2).clip(0) ** 3)
        sums = units @ heights + intercept
        loss = Logistic() if logistic else Squared()
        return (loss.errors(targets[batch].T, sums.T, weights[batch, 0])[0].sum() + flat @ flat) / 2

    singles = (np.ascontiguousarray(a, np.float32) for a in (inputs, targets, weights, intercept))
    parts = [
        Parameters(np.float32(own).copy(), *np.zeros((2, *own.shape), np.float32), pace)
        for own, pace in zip(np.hsplit(start, [3]), (1.0, 2.0), strict=True)
    ]
    descend(Lessons(*singles, logistic), batch[None], np.float32([0.01]), 1.0, ramps, *parts)

    gradient = approx_fprime(start.ravel(), cost, 1e-7).reshape(6, -1)
    np.testing.assert_allclose(10 * np.hstack([p.means for p in parts]), gradient, atol=1e-3)
    moves = np.hstack([p.values for p in parts]) - start
    expected = -0.01 * np.sign(gradient) * np.repeat([1, 2], [3, outputs])
    np.testing.assert_allclose(moves, expected, atol=1e-6)


@pytest.mark.parametrize("logit", [-1e4, 1e4])
def test_a_huge_logit_pulls_no_harder_than_a_wrong_label(logit):
    ones = np.ones((1, 1), np.float32)
    lessons = Lessons(0 * ones, np.float32(logit < 0) * ones, ones, np.float32([logit]), True)
    loadings, heights = (Parameters(*np.zeros((3, 1, 1), np.float32), 1.0) for _ in range(2))
    batches, ramps = np.zeros((1, 1), np.int64), np.zeros(1, bool)
    descend(lessons, batches, np.float32([0.01]), 0.0, ramps, loadings, heights)
    assert 10 * heights.means.item() == pytest.approx(np.sign(logit))
