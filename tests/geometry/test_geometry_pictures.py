import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from gvpnet import Network, Term, geometry, plots
from gvpnet.errors import InputError
from gvpnet.geometry import Criterion, DecisionBoundary, Hyperplane, quadratic_example

J = quadratic_example()
PLANE = Hyperplane([3, 4], 10)


def new(dimension=2):
    return Figure(dpi=30).add_subplot(projection="3d" if dimension == 3 else None)


def drawn(axes, label):
    (line,) = (line for line in axes.lines if line.get_label().startswith(label))
    return np.transpose(line.get_data_3d() if axes.name == "3d" else line.get_data())


def legend(axes):
    axes.figure.draw_without_rendering()
    return [text.get_text() for text in axes.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("normal", "c"),
    [([3, 4], 10), ([1, 0], 0), ([1, 1], 0), ([3e300, 4e300], -1), ([0, 0, 1], 2), ([1, 2, 2], 0)],
)
def test_a_planes_outline_lies_in_it(normal, c):
    plane = Hyperplane(normal, c)
    outline = drawn(plots.hyperplanes(plane, ax=new(len(normal))), "a =")
    assert len(outline) >= len(normal)
    assert plane.distance(outline).max() <= 1e-12 * np.abs(outline).max()


def test_the_decomposition_shows_the_known_answers():
    shown = legend(plots.point_decomposition(PLANE, [7, 1], ax=new()))
    assert shown[-3:] == [
        "along the plane: (4, -3)",
        "along a: coefficient 5",
        "signed difference 3",
    ]
    in_space = plots.point_decomposition(Hyperplane([1, 2, 2], 6), [0, 0, 0], ax=new(3))
    assert legend(in_space)[-1] == "signed difference -2"


@pytest.mark.parametrize(("inputs", "augmented"), [(1, True), (2, False), (2, True), (3, False)])
def test_rows_are_drawn_by_class_in_either_space(inputs, augmented):
    boundary = DecisionBoundary(np.arange(1, inputs + 1), -1, classes=("$a^$", "b"))
    X = np.random.default_rng(0).normal(size=(20, inputs))
    axes = plots.decision_boundary(boundary, X, augmented=augmented, ax=new(inputs + augmented))
    plane = boundary.augmented_plane if augmented else boundary.plane
    assert plane.side(drawn(axes, "class b")).tolist() == [1] * sum(boundary.predict(X) == "b")
    assert plane.distance(drawn(axes, "g(x)")).max() < 1e-12
    assert r"class \$a^\$" in legend(axes)
    alone = plots.decision_boundary(boundary, augmented=augmented, ax=new(inputs + augmented))
    assert "g(x) = 0" in legend(alone)


def test_level_sets_show_the_path_and_its_tangent():
    path = J.descend([0, 0], 0.5)
    axes = plots.level_sets(J, [path, J.descend([0, 0], 0.7)], ax=new())
    assert np.array_equal(drawn(axes, "step 0.5"), path.points)
    assert drawn(axes, "tangent") @ [1, 2] == pytest.approx([0, 0])
    assert "step 0.7: diverged" in legend(axes)


def test_level_sets_leave_a_gap_where_the_criterion_is_undefined():
    barrier = Criterion(lambda w: np.sum(w - np.log(w)))
    axes = plots.level_sets(barrier, barrier.descend([0.2, 3], 0.1), ax=new())
    assert axes.get_xlim()[0] < 0
    assert "gradient" in legend(axes)


def test_the_tangent_to_a_graph():
    axes = plots.tangent_to_graph(Criterion(lambda w: w**2), 1, ax=new())
    w, height = drawn(axes, "tangent").T
    assert height == pytest.approx(2 * w - 1)
    assert legend(plots.tangent_to_graph(J, [0, 0], ax=new(3))) == ["tangent", "J"]


def test_unit_lines_lie_at_the_knots():
    network = Network([1], [Term([3, 4], [0, 10, 50], [0, 20, 0])], [0, 0], [9, 9], [0, 0])
    axes = plots.unit_lines(network, [7, 1], ax=new())
    assert np.array(axes.collections[0].get_segments()) @ [3, 4] == pytest.approx(
        np.repeat([[0], [10], [50]], 2, axis=1)
    )
    assert axes.patches[0].radius == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plots.hyperplanes(Hyperplane([1] * 4)), "dimension 2 or 3"),
        (lambda: plots.hyperplanes([PLANE, Hyperplane([1] * 3)]), "same dimension"),
        (lambda: plots.hyperplanes(PLANE, ax=new(3)), "projection"),
        (lambda: plots.point_decomposition(PLANE, [[1, 2]]), "one point"),
        (lambda: plots.decision_boundary(DecisionBoundary([1, 2]), [[1, 2]], [1, 1]), "per row"),
        (lambda: plots.level_sets(sum), "Wrap"),
        (lambda: plots.tangent_to_graph(Criterion(sum), [1, 2, 3]), "one or two"),
        (lambda: plots.unit_lines(Network([0], [], [0], [1], [0])), "2 inputs"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_map_of_the_paper_covers_every_public_name():
    page = (Path(__file__).parents[2] / "docs/hyperplanes/index.md").read_text("utf-8")
    assert set(geometry.__all__) - set(re.findall(r"`(\w+)", page)) == set()
