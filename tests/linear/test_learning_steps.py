import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from gvpnet.errors import InputError
from gvpnet.linear import LMS, Perceptron
from gvpnet.plots.learning_steps import learning_film, learning_step

X = np.random.default_rng(0).normal(size=(12, 2))
Y = X @ [1, 2] + 0.5


@pytest.mark.parametrize(("inputs", "intercept"), [(1, True), (2, False), (2, True)])
@pytest.mark.parametrize(("learner", "y"), [(LMS, Y), (Perceptron, Y > 0)])
def test_weight_space_keeps_the_distances_to_the_plane(learner, y, inputs, intercept):
    model = learner(eta0=0.1, fit_intercept=intercept, tol=None, max_iter=2).fit(X[:, :inputs], y)
    for number in (0, 5):
        _, right = learning_step(model, X[:, :inputs], y, number, ax=Figure().subplots(1, 2))
        *_, (a, b), (before,), (after,) = (line.get_xydata() for line in right.lines)
        step = model.steps_[number]
        for drawn, weights in [(before, step.before), (after, step.after)]:
            distance = abs(np.linalg.det([b - a, drawn - a])) / np.linalg.norm(b - a)
            assert distance == pytest.approx(step.planes[0].distance(weights), abs=1e-9)


def test_the_film_has_a_frame_for_each_step(tmp_path):
    film = learning_film(LMS().fit(X, Y), X, Y, range(3), ax=Figure().subplots(1, 2))
    film.save(tmp_path / "film.gif", writer="pillow", dpi=30)
    with Image.open(tmp_path / "film.gif") as image:
        assert image.n_frames == 3


def test_steps_that_cannot_be_drawn_are_refused():
    with pytest.raises(InputError, match="record=True"):
        learning_step(LMS(record=False).fit(X, Y), X, Y)
    with pytest.raises(InputError, match="step must be"):
        learning_step(LMS().fit(X, Y), X, Y, 10**9)
    with pytest.raises(InputError, match="fitted"):
        learning_step(LMS(), X, Y)
