"""scikit-learn's estimator checks, and consistency with the Rust learners."""

import json
import re

import pytest
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from comite import CommitteeClassifier, KernelPerceptron
from comite._comite import Learner
from comite._estimators import ESTIMATOR_CLASSES

ESTIMATORS = [CommitteeClassifier(), KernelPerceptron()]


def get_expected_failures(estimator):
    reason = "a weight scales a row's softness, which is not equivalent to repeating the row"
    return {
        "check_sample_weight_equivalence_on_dense_data": reason,
        "check_sample_weight_equivalence_on_sparse_data": reason,
    }


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=get_expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_parameters_and_defaults_match_rust(estimator):
    expected = json.loads(Learner(estimator._learner_name, "{}").get_params())
    params = estimator.get_params()
    assert params.keys() - {"verbose", "column_types", "decimal", "date_order"} == expected.keys()
    assert all(params[name] in (default, None) for name, default in expected.items())


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_docstring_describes_every_parameter(estimator_class):
    described = re.findall(r"^(\w+) : default=.*\n    \S", estimator_class.__doc__, re.MULTILINE)
    assert sorted(described) == sorted(estimator_class().get_params())
