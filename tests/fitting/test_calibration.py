import numpy as np
import pytest
from scipy.special import expit, softmax

from gvpnet import ParallelGVPClassifier
from gvpnet.fitting import parallel
from gvpnet.fitting.calibration import Mixture, for_classes, for_numbers
from gvpnet.fitting.smooth.rows import Chunk


def drawn(logits, rng):
    """Rows whose classes follow these logits."""
    if len(logits) == 1:
        targets = rng.random(logits.shape) < expit(logits)
    else:
        targets = rng.multinomial(1, softmax(logits, axis=0).T).T
    return Chunk(logits, targets.astype(float), np.ones(logits.shape[1]))


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize(("whole", "additive"), [(0.5, 0.0), (1.6, 0.0), (0.4, 0.6)])
def test_the_true_mixture_is_recovered(outputs, whole, additive):
    rng = np.random.default_rng(0)
    parts = rng.normal(0, 2, (2, outputs, 20_000))
    found = for_classes(drawn(Mixture(whole, additive)(*parts), rng), *parts)
    assert (found.whole, found.additive) == pytest.approx((whole, additive), abs=0.05)


def test_a_few_separable_rows_do_not_make_it_certain():
    logits = np.array([[-3.0, -2.0, 2.0, 3.0]])
    found = for_classes(Chunk(logits, 1.0 * (logits > 0), np.ones(4)), logits, logits)
    assert 1 < found.whole + found.additive < 1.1


@pytest.mark.parametrize("classes", [2, 3])
def test_the_network_is_that_mixture_of_its_parts(monkeypatch, classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(140, 3))
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=140), [0, 1][: classes - 1])

    def logits(whole, additive):
        monkeypatch.setattr(parallel, "for_classes", lambda *_: Mixture(whole, additive))
        return ParallelGVPClassifier().fit(X, y).decision_function(X)

    mixed = 0.6 * logits(1.0, 0.0) + 0.7 * logits(0.0, 1.0)
    assert np.abs(logits(0.6, 0.7) - mixed).mean() < 0.02 * mixed.std()


def test_numbers_go_additive_only_if_the_free_terms_add_little_but_scatter():
    rng = np.random.default_rng(0)
    additive, free, noise = rng.normal(size=(3, 2, 5000)) * [[1.0], [1e-3]]

    def share(real):
        rows = Chunk(additive, additive + real * free + noise, np.ones(5000))
        found = for_numbers(rows, additive + free, additive)
        assert found.whole + found.additive == pytest.approx(1)
        return found.additive

    assert share(1.0) == share(0.7) == 0
    assert share(0.3) == pytest.approx(0.5, abs=0.05)
    assert share(0.0) == 0.8
