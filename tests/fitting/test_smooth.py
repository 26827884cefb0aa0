from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

from gvpnet.fitting.averaging import averaging_ratio
from gvpnet.fitting.folds import DistinctRows
from gvpnet.fitting.result import REGRESSION, Sample
from gvpnet.fitting.smooth import basis, curvature, quadratic
from gvpnet.fitting.smooth.descent import Objective
from gvpnet.fitting.smooth.members import Member, has_stalled, until_stalled
from gvpnet.fitting.smooth.problem import Problem
from gvpnet.fitting.smooth.quadratic import Quadratic
from gvpnet.fitting.smooth.rows import SAMPLED_ROWS, Chunk, Rows
from gvpnet.fitting.smooth.screening import missed_inputs
from gvpnet.fitting.smooth.solver import State
from gvpnet.fitting.smooth.tracing import trace
from gvpnet.kernels.hashing import row_hashes
from gvpnet.kernels.sines import MARGIN, MAX_MODES, TANGENT_REACH

seeds = st.integers(0, 10_000)


def random_fit(seed, outputs=2):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(300, 3)) * [1, 100, 0.01] + [0, 1e8, 5]
    inputs[:, 0] = np.exp(inputs[:, 0])
    sample = Sample(inputs, rng.normal(size=(300, outputs)), rng.uniform(0.5, 2, 300))
    problem = Problem.of(DistinctRows.of(sample, 0), [], REGRESSION, warp=True)
    rows = problem.everything()
    features = len(rows.glimpse.features)
    free = np.zeros((4, features), dtype=bool)
    free[:2, :3] = True
    directions = rng.normal(size=free.shape) * free
    directions[[2, 3], problem.frame.axes[:2]] = 1
    state = State.empty(problem.frame.form, rows).extended(directions, free, rows)
    heights = 0.1 * rng.normal(size=state.curves.heights.shape) * state.curves.used
    return problem, rows, replace(state, curves=replace(state.curves, heights=heights))


@pytest.mark.parametrize("length", [0.0, 1e-200, 1e-9])
def test_a_vanished_direction_is_revived_as_the_same_function_and_can_be_traced(length):
    problem, rows, state = random_fit(0)
    features, scales = rows.glimpse.features, np.array([[1], [length], [1], [1]])
    curves = replace(state.curves, directions=state.curves.directions * scales)
    revived = curves.revived()
    assert np.linalg.norm(revived.directions[1]) == 1
    np.testing.assert_allclose(revived.predict(features), curves.predict(features), atol=1e-7)
    assert len(trace([revived], state.priors.noise, problem.frame, rows, merge=False).terms) == 4


def numeric_jacobian(curves, features):
    """Shape (outputs, rows, parameters)."""
    columns = []
    for step in 1e-6 * np.eye(len(curves.parameters)):
        up, down = (curves.with_parameters(curves.parameters + s) for s in (step, -step))
        columns.append((up.predict(features) - down.predict(features)) / 2e-6)
    return np.stack(columns, axis=-1)


@given(seeds)
def test_curves_are_sine_series_that_continue_along_their_tangents_and_then_chords(seed):
    curves = random_fit(seed, outputs=1)[2].curves
    positions = np.tile(np.linspace(-0.5, 1.5, 301), (len(curves), 1))
    inside = positions.clip(MARGIN, 1 - MARGIN)[..., None]
    frequencies = np.pi * np.arange(1, curves.heights.shape[2])
    line, heights = curves.heights[0, :, :1], curves.heights[0, :, None, 1:]
    slopes = line + (heights * frequencies * np.cos(frequencies * inside)).sum(axis=2)
    values = line * (inside[..., 0] - 0.5) + (heights * np.sin(frequencies * inside)).sum(axis=2)
    excess = positions - inside[..., 0]
    near = excess.clip(-TANGENT_REACH, TANGENT_REACH)
    chords = (values[:, -1:] - values[:, :1]) / (1 - 2 * MARGIN)
    found = curves.evaluate(basis.FIRST + (positions - MARGIN) / basis.CELL_WIDTH)
    expected = values + slopes * near + chords * (excess - near)
    np.testing.assert_allclose(found[0][0], expected, atol=1e-5)
    expected = np.where(near == excess, slopes, chords)
    np.testing.assert_allclose(found[1][0] / basis.CELL_WIDTH, expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_step_solves_the_penalised_normal_equations(seed):
    _, rows, state = random_fit(seed)
    curves, priors, chunk = state.curves, state.priors, rows.glimpse
    jacobian = numeric_jacobian(curves, chunk.features)
    weighted = jacobian * (chunk.weights / priors.noise[:, None])[..., None]
    hessian = np.einsum("orp,orq->pq", weighted, jacobian) + np.diag(priors.strengths(curves))
    pull = np.einsum("orp,or->p", weighted, chunk.targets - curves.predict(chunk.features))
    pull -= priors.strengths(curves) * curves.parameters
    np.testing.assert_allclose(Objective(curves, priors, rows).start.pull, pull, atol=1e-4)

    blocks = curvature.hessian(curves, rows, 1 / priors.noise, 1.0, np.float64)
    step = Quadratic(curves, priors, blocks, rows, 0.0).inverse(1e14)(pull)
    count = 2 * curves.n_coefficients
    expected = np.linalg.solve(hessian[:count, :count], pull[:count])
    np.testing.assert_allclose(step[:count], expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_hessian_matches_a_numeric_jacobian(seed):
    _, rows, state = random_fit(seed)
    curves, chunk, precisions = state.curves, rows.glimpse, np.array([0.5, 3.0])
    jacobian = numeric_jacobian(curves, chunk.features)
    expected = np.einsum("o,orp,r,orq->pq", precisions, jacobian, chunk.weights, jacobian)
    twice = Rows((chunk, chunk), n_jobs=2)
    blocks = curvature.hessian(curves, twice, precisions / 2, 1.0, np.float64)
    mixed = np.vstack(blocks.mixed)
    found = np.block([[block_diag(*blocks.coefficients), mixed], [mixed.T, blocks.loadings]])
    np.testing.assert_allclose(np.triu(found), np.triu(expected), rtol=1e-4, atol=3e-3)


def sure_classifier(seed):
    """Six classes whose logits lie so far apart that most rows rule most of them out."""
    _, rows, state = random_fit(seed, outputs=6)
    form = replace(state.curves.form, logistic=True)
    curves = replace(state.curves, heights=15 * state.curves.heights, form=form)
    chunk = rows.glimpse
    labels = np.eye(6)[curves.predict(chunk.features).argmax(axis=0)].T
    return curves, Rows((replace(chunk, targets=labels),) * 8, n_jobs=2)


@pytest.mark.parametrize(("sure_share", "tolerance"), [(1e-9, 1e-7), (0.5, 0.1)])
@pytest.mark.parametrize("seed", range(3))
def test_each_classs_own_rows_give_about_its_curvature(monkeypatch, seed, sure_share, tolerance):
    arguments = *sure_classifier(seed), np.linspace(1, 2, 6), 1.0, np.float64
    monkeypatch.setattr(curvature, "_WORTH_PARTING", np.inf)
    exact = curvature.hessian(*arguments)
    monkeypatch.setattr(curvature, "_WORTH_PARTING", 0)
    monkeypatch.setattr(curvature, "_SURE_SHARE", sure_share)
    drawn = curvature.hessian(*arguments)
    for name in ("coefficients", "mixed", "loadings"):
        block = getattr(exact, name)
        assert np.linalg.norm(getattr(drawn, name) - block) < tolerance * np.linalg.norm(block)


def test_a_sketch_keeps_each_rows_length_and_spares_few_outputs():
    rng = np.random.default_rng(0)
    root, rows = np.tril(rng.normal(size=(300, 300))), rng.normal(size=(500, 300))
    sketch = quadratic._sketched(root, 10)
    ratios = ((rows @ sketch.T) ** 2).sum(axis=1) / ((rows @ root.T) ** 2).sum(axis=1)
    assert len(sketch) < 100
    assert ratios.mean() == pytest.approx(1, abs=0.04)
    assert ratios.std() < 0.2
    assert quadratic._sketched(root, 1) is root


@given(seeds, st.booleans())
def test_traced_terms_follow_the_curves_across_the_box(seed, merge):
    problem, rows, state = random_fit(seed)
    frame, other = problem.frame, replace(state.curves, heights=-0.5 * state.curves.heights)
    network = trace([state.curves, other], np.full(2, 1e-4), frame, rows, merge=merge)
    points = np.random.default_rng(seed).uniform(frame.box.lower, frame.box.upper, (200, 3))
    features = frame.chunk(Sample(points, np.zeros((200, 2)), np.ones(200))).features
    expected = frame.targets((state.curves.predict(features) + other.predict(features)) / 2)
    assert len(network.terms) == (6 if merge else 8)
    np.testing.assert_allclose(network.predict(points), expected, atol=0.01)


@given(seeds, st.integers(2, 60))
def test_folds_hold_every_row_once_and_keep_equal_inputs_together(seed, rows):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(rows, 2))
    inputs = np.vstack([inputs, inputs[: rows // 4]])
    table = DistinctRows.of(
        Sample(inputs, rng.normal(size=(len(inputs), 1)), np.ones(len(inputs))), 0
    )
    folds, predictions, _ = table.record(table.folds(5, 0.2), table.take(slice(None)).targets)
    assert set(folds) == set(range(min(5, rows)))
    np.testing.assert_array_equal(folds[rows:], folds[: rows // 4])
    np.testing.assert_array_equal(predictions, table.sample.targets)


def test_the_gain_from_averaging_is_the_members_variance_if_inputs_are_independent():
    problem, _, state = random_fit(0, outputs=1)
    fits = [replace(state.curves, intercept=np.array([level])) for level in (-0.3, 0.3)]
    assert averaging_ratio(problem, fits, np.array([0.25]), 0) == pytest.approx(0.8)
    sample = problem.table.sample
    sample.inputs[:, 2] = sample.inputs[:, 1]
    tied = Problem.of(DistinctRows.of(sample, 0), [], REGRESSION, warp=True)
    assert averaging_ratio(tied, fits, np.array([0.25]), 0) == 1


@given(seeds)
def test_refitted_curves_match_least_squares_on_each_ones_own_modes(seed):
    rng, sizes = np.random.default_rng(seed), np.array([2, 9, 5])
    heights = rng.normal(size=(1, 3, MAX_MODES)) * (np.arange(MAX_MODES) < sizes[:, None])
    ends = basis.FIRST + rng.uniform(0, 20, (3, 2)) + [0, 100]
    found, levels = basis.refitted(heights, sizes, basis.between(ends), np.zeros((3, MAX_MODES)))
    grid = np.linspace(0, 1, 3 * MAX_MODES)
    modes = basis.mode_values(basis.FIRST + basis.INNER_CELLS * grid)[0]
    for term, size in enumerate(sizes):
        curve = heights[0, term] @ basis.mode_values(np.interp(grid, [0, 1], ends[term]))[0]
        design = np.column_stack([np.ones(len(grid)), modes[:size].T])
        expected = design @ np.linalg.lstsq(design, curve)[0]
        np.testing.assert_allclose(levels[0, term] + found[0, term] @ modes, expected, atol=0.01)
        assert not found[0, term, size:].any()


def test_placing_a_stiff_curve_anew_adds_nothing_to_its_penalty():
    _, rows, state = random_fit(0, outputs=1)
    stiff = replace(state.priors, stiffness=np.tile([1.0, 1.0, 1e6], (4, 1)))
    heights = np.zeros(state.curves.heights.shape)
    heights[..., :2] = 1.0, 0.003
    curves = replace(state.curves, heights=heights, spans=0.6 * state.curves.spans)
    placed = curves.placed(rows.outline, 0.1 * stiff.precisions / rows.weight)
    before, after = ((h**2 * stiff.precisions)[..., 1:].sum() for h in (heights, placed.heights))
    assert after < before
    features = rows.outline
    np.testing.assert_allclose(placed.predict(features), curves.predict(features), atol=0.02)


@pytest.mark.parametrize("seed", range(2))
def test_more_terms_than_inputs_still_lower_the_error_on_the_rows(seed):
    rng = np.random.default_rng(seed)
    inputs = np.exp(0.7 * rng.normal(size=(3000, 3)) @ [[1, 0.8, 0], [0, 0.5, 0.4], [0, 0, 1]])
    targets = np.sin(3 * np.log(inputs)).prod(axis=1) + 0.3 * rng.normal(size=3000)
    table = DistinctRows.of(Sample(inputs, targets[:, None], np.ones(3000)), 0)
    problem = Problem.of(table, table.folds(1, 0.1), REGRESSION, warp=True)
    (member,) = Member.for_folds(problem, 3000, 0)
    member.start_additive()
    for size in 5, 10, 17, 26:
        member.grow(size, 3)
    *falling, last = [state.error for state in member.by_size.values()]
    assert (np.diff(falling) < 0).all()
    assert last < 1.05 * falling[-1]  # Here it may level off, and rounding then decides the sign.


@given(st.lists(st.floats(0.9, 1.1), max_size=7), st.integers(1, 3))
def test_the_sizes_grown_ahead_are_just_those_that_no_result_could_spare(values, patience):
    def stalls(errors):
        recent, before = errors[-patience:], errors[:-patience]
        return bool(before) and min(recent) > 0.99 * min(before)

    errors = dict(enumerate(values))
    fewest = next(further for further in range(5) if stalls(values + [9.0] * further))
    assert until_stalled(errors, patience, 0.01) == fewest
    assert has_stalled(errors, patience, 0.01) == stalls(values)


def test_a_long_table_is_ordered_by_hash_and_abridged_to_its_leading_rows():
    rng = np.random.default_rng(0)
    inputs, weights = rng.normal(size=(140_000, 3)) * [1, 0, 5], rng.uniform(1, 2, 140_000)
    table = DistinctRows.of(Sample(inputs, inputs[:, :1] ** 2, weights), 0, n_jobs=2)
    np.testing.assert_array_equal(table.originals, np.argsort(row_hashes(inputs, 0)))
    np.testing.assert_allclose(table.weights, weights[table.originals] / weights.mean())

    problem = Problem.of(table, table.folds(1, 0.2), REGRESSION, warp=False, n_jobs=2)
    frame, whole = problem.frame, Chunk.join(problem.everything())
    np.testing.assert_array_equal(
        [frame.box.lower, frame.box.upper], [inputs.min(0), inputs.max(0)]
    )
    standard = (inputs[table.originals][:, [0, 2]] - frame.means) / frame.scales
    np.testing.assert_array_equal(whole.features, standard.T)
    some = Chunk.join(replace(problem, abridged=True).everything())
    assert len(some) == problem.folds[0].stop + SAMPLED_ROWS
    np.testing.assert_array_equal(some.features, whole.features[:, : len(some)])


@pytest.mark.parametrize(("rows", "typos", "silenced"), [(400, 1, 1), (400, 0, 0), (30, 1, 0)])
def test_only_a_far_row_among_many_loses_its_say(rows, typos, silenced):
    inputs = np.column_stack([np.random.default_rng(0).normal(size=rows), np.arange(rows) == 9])
    inputs[:typos, 0] = 50.0
    table = DistinctRows.of(Sample(inputs, inputs[:, :1], np.ones(rows)), 0)
    problem = Problem.of(table, table.folds(5, 0.2), REGRESSION, warp=False)
    weights = Chunk.join(chunk for fold in range(5) for chunk in problem.judges(fold)).weights
    assert table.originals[weights == 0].tolist() == [0] * silenced


def test_a_mistyped_row_does_not_hide_an_input_that_should_return():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    y = X[:, :1] + 0.2 * X[:, 1:2] + 0.05 * rng.normal(size=(500, 1))
    X[0, 0] = 100.0
    table = DistinctRows.of(Sample(X, y, np.ones(500)), 0)
    whole = Problem.of(table, table.folds(5, 1 / 5), REGRESSION, warp=False)
    members = Member.for_folds(whole.ignoring({1, 2}), 500, 0)
    for member in members:
        member.grow(1, 10)
    assert {1} == set(missed_inputs(whole, members, 1).tolist()) - {0}
