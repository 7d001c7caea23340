"""Behavior that must equal scikit-learn's. CI also runs this file on its oldest allowed version."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, neural_network, svm
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import comite
from comite import SVC, AdaBoostClassifier, CommitteeClassifier, MLPClassifier, Perceptron

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def make_imbalanced(class_count=2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    return X, np.digitize(X[:, 0] + rng.normal(size=200), [0.8, 1.6][: class_count - 1])


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("class_weight", ["balanced", {1: 3}])
@pytest.mark.parametrize(
    ("estimator_classes", "params"),
    [
        ((SVC, svm.SVC), {"tol": 1e-6}),
        ((Perceptron, linear_model.Perceptron), {"shuffle": False, "max_iter": 2, "tol": None}),
    ],
)
def test_class_weight_with_sample_weight(estimator_classes, params, class_weight, class_count):
    X, y = make_imbalanced(class_count)
    actual, expected = (
        cls(class_weight=class_weight, **params).fit(X, y, sample_weight=1.0 + 3 * y)
        for cls in estimator_classes
    )
    assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=2e-3)
    assert_allclose(getattr(actual, "class_weight_", 1), getattr(expected, "class_weight_", 1))


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_rows_of_zero_weight_count_towards_gamma_and_class_weight(class_weight):
    X, y = make_imbalanced()
    actual, expected = (
        cls(tol=1e-6, class_weight=class_weight).fit(X, y, 1.0 * (abs(X[:, 0]) < 1))
        for cls in (SVC, svm.SVC)
    )
    assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_infinite_c_is_a_hard_margin(kernel, tmp_path):
    X, y = make_blobs(90, centers=[[0, 0], [6, 0], [0, 6]], cluster_std=0.8, random_state=0)
    actual, expected = (cls(C=np.inf, kernel=kernel, tol=1e-5).fit(X, y) for cls in (SVC, svm.SVC))
    assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=2e-3)
    actual.save(tmp_path / "model.comite")
    assert comite.load(tmp_path / "model.comite").get_params()["C"] == np.inf


@pytest.mark.parametrize(
    ("estimator_class", "sklearn_class"),
    [
        (SVC, svm.SVC),
        (Perceptron, linear_model.Perceptron),
        (MLPClassifier, neural_network.MLPClassifier),
    ],
)
def test_sklearn_defaults_are_accepted(estimator_class, sklearn_class):
    X, y = make_imbalanced()
    model = estimator_class(**sklearn_class(max_iter=3).get_params()).fit(X, y)
    assert_array_equal(model.predict(X), estimator_class(max_iter=3).fit(X, y).predict(X))
    assert hasattr(model, "predict_proba") == (estimator_class is not SVC)


@pytest.mark.parametrize(
    "model", [SVC(), Perceptron(), MLPClassifier(max_iter=2), AdaBoostClassifier()], ids=repr
)
def test_routed_groups_need_no_request(model):
    X, y = make_imbalanced()
    groups = np.arange(len(y)) // 5
    expected = cross_val_score(model, X, y, cv=GroupKFold(3), groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(model, X, y, cv=GroupKFold(3), params={"groups": groups})
    assert_array_equal(scores, expected)


def test_n_iter_counts_the_last_call():
    X, y = make_imbalanced()
    counts = []
    for cls in (MLPClassifier, neural_network.MLPClassifier):
        model = cls(warm_start=True, max_iter=5).fit(X, y).fit(X, y)
        counts.append([model.n_iter_, len(model.loss_curve_), model.partial_fit(X, y).n_iter_])
        counts[-1].append(model.set_params(warm_start=False).fit(X, y).n_iter_)
    assert counts[0] == counts[1]


def test_lbfgs_warns_at_max_fun():
    with pytest.warns(ConvergenceWarning, match="max_fun=3"):
        MLPClassifier(solver="lbfgs", max_fun=3).fit(*make_imbalanced())


def test_documented_rfe_pipeline_keeps_the_informative_column():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.normal(5e4, 1.5e4, 400), "coin": rng.integers(0, 2, 400)})
    y = X.income + rng.normal(0, 5000, 400) > 5e4
    selector = make_pipeline(
        StandardScaler(), RFE(CommitteeClassifier(kernel="linear"), n_features_to_select=1)
    )
    assert selector.fit(X, y).get_feature_names_out().tolist() == ["income"]
