"""scikit-learn's checks on the real estimators.

test_base.py runs them all on the shared code, with a quick solver. Here only those run that a
solver could fail. For the rest too, which takes minutes, set GVPNET_ALL_CHECKS=1.
"""

import os

import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

import gvpnet

ESTIMATORS = [
    gvpnet.GVPRegressor(n_jobs=1),
    gvpnet.ProjectionPursuitRegressor(n_terms=2, n_jobs=1),
    gvpnet.ProjectionPursuitClassifier(n_terms=2, n_jobs=1),
    gvpnet.ParallelGVPRegressor(n_jobs=1),
    gvpnet.ParallelGVPClassifier(n_jobs=1),
]
OF_THE_SOLVER = {
    "check_class_weight_classifiers",
    "check_classifiers_one_label_sample_weights",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_fit2d_1feature",
    "check_fit2d_1sample",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_readonly_memmap_input",
    "check_regressor_multioutput",
    "check_sample_weight_equivalence_on_dense_data",
}


def checks():
    for estimator in ESTIMATORS:
        for instance, check in estimator_checks_generator(estimator):
            name = getattr(check, "func", check).__name__
            if name in OF_THE_SOLVER or os.environ.get("GVPNET_ALL_CHECKS"):
                yield pytest.param(instance, check, id=f"{type(estimator).__name__}-{name}")


@pytest.mark.parametrize(("estimator", "check"), list(checks()))
def test_check(estimator, check):
    check(estimator)
