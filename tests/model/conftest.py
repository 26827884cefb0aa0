import numpy as np
import pytest

from gvpnet import Model, Network, Term
from gvpnet.model.columns import Columns
from gvpnet.model.records import Calibration, Training


@pytest.fixture(scope="session")
def make_model():
    """Build a model with random arrays, and the given names and kinds of term."""

    def make(names=("a", "b"), targets=("y",), kinds=("smooth",), method="pursuit", seed=0):
        rng = np.random.default_rng(seed)
        inputs, outputs = len(names), len(targets)
        knots = [np.sort(rng.normal(size=rng.integers(1, 9))) for _ in kinds]
        terms = [
            Term(rng.normal(size=inputs), at, rng.normal(size=(len(at), outputs)), kind)
            for at, kind in zip(knots, kinds, strict=True)
        ]
        box = np.full(inputs, -2.0), np.full(inputs, 2.0), rng.normal(size=inputs) / 4
        network = Network(rng.normal(size=outputs), terms, *box, "linear")
        directions = np.linalg.qr(rng.normal(size=(inputs, 3)))[0].T
        training = Training(
            rows=1030,
            sampled_rows=1030,
            rmse=np.full(outputs, 0.25),
            target_spread=np.full(outputs, 1500.0),
            input_means=rng.normal(size=inputs),
            input_spreads=rng.uniform(1, 2, inputs),
            term_spreads=rng.uniform(size=(len(network.smooth().terms), outputs)),
            leading_directions=directions,
            leading_shares=np.array([0.8, 0.16, 0.04])[: len(directions)],
            error_by_terms={1: 0.75, 2: 0.5},
            importances=np.full(inputs, 1 / inputs),
            class_scores=np.empty(0),
        )
        actual = rng.normal(size=(6, outputs))
        calibration = Calibration(actual, actual + 0.5, actual - 2, np.ones(6))
        notes = ("Two rows tie.",)
        return Model(
            network, Columns.of_numbers(names), targets, method, training, calibration, notes
        )

    return make
