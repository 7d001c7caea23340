"""BoostedTreesClassifier."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

import comite
from comite import BoostedTreesClassifier


def make_frame(row_count=600, seed=0):
    """The label depends on `income`, on whether it is missing, and on `city`."""
    rng = np.random.default_rng(seed)
    income = np.where(rng.random(row_count) < 0.2, np.nan, rng.normal(size=row_count))
    city = rng.integers(0, 30, row_count)
    X = pd.DataFrame(
        {"noise": rng.normal(size=row_count), "income": income, "city": [f"c{i}" for i in city]}
    )
    return X, np.where(np.isnan(income) | (income > 1) | (city < 8), "yes", "no")


def get_expected_failures(estimator):
    reason = "rows are sampled and counted, so a weight is not equivalent to repeating a row"
    return {
        "check_sample_weight_equivalence_on_dense_data": reason,
        "check_sample_weight_equivalence_on_sparse_data": reason,
    }


@parametrize_with_checks([BoostedTreesClassifier()], expected_failed_checks=get_expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("class_count", [2, 4])
def test_log_loss_matches_scikit_learn(class_count):
    X, y = make_classification(4000, 12, n_informative=6, n_classes=class_count, random_state=0)
    actual, reference = (
        log_loss(y[2000:], model.fit(X[:2000], y[:2000]).predict_proba(X[2000:]))
        for model in (BoostedTreesClassifier(), HistGradientBoostingClassifier())
    )
    assert actual < 1.05 * reference


def test_importances_rank_the_columns_of_a_frame():
    model = BoostedTreesClassifier().fit(*make_frame())
    noise, income, city = model.feature_importances_
    assert_allclose(noise + income + city, 1)
    assert noise < 0.05 < min(income, city)
    assert model.score(*make_frame(seed=1)) > 0.97


def test_best_params_reproduce_the_loss_curve():
    X, y = make_frame()
    model = BoostedTreesClassifier().fit(X, y)
    assert model.best_params_ == {"n_estimators": model.n_estimators_, "early_stopping": False}
    refitted = clone(model).set_params(**model.best_params_).fit(X, y)
    assert_array_equal(refitted.loss_curve_, model.loss_curve_)


def test_saved_and_pickled_models_predict_the_same(tmp_path):
    X, y = make_frame()
    model = BoostedTreesClassifier(max_leaf_nodes=5).fit(X, y)
    model.save(tmp_path / "model.comite")
    for restored in (comite.load(tmp_path / "model.comite"), pickle.loads(pickle.dumps(model))):
        assert restored.max_leaf_nodes == 5
        assert_array_equal(restored.predict_proba(X), model.predict_proba(X))
        assert_array_equal(restored.feature_importances_, model.feature_importances_)


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_estimators", 0), ("learning_rate", 0), ("max_leaf_nodes", 257), ("max_features", 1.5)],
)
def test_out_of_range_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        BoostedTreesClassifier(**{name: value}).fit(*make_frame(50))
