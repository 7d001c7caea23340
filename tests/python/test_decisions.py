"""Thresholds that maximize a metric, assigned thresholds, and scores that overflow."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, f1_score, matthews_corrcoef

import comite
from comite import SVC, AdaBoostClassifier, CommitteeClassifier, MLPClassifier, Perceptron

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

METRICS = {"f1": f1_score, "balanced_accuracy": balanced_accuracy_score, "mcc": matthews_corrcoef}
FIXED_PARAMS = {"kernel": "rbf", "gamma": "scale", "softness": 1}


def make_rare_positives(row_count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 3)).round(2)
    return X, (X[:, 0] + 1.3 * rng.normal(size=row_count) > 2).astype(int)


@pytest.mark.parametrize("metric", METRICS)
def test_scoring_selects_the_threshold(metric):
    (X, y), (X_test, y_test) = make_rare_positives(800), make_rare_positives(5000, seed=1)
    model = CommitteeClassifier(kernel="rbf", scoring=metric).fit(X, y)
    most_probable = model.predict_proba(X_test).argmax(axis=1)
    score = METRICS[metric](y_test, model.predict(X_test))
    assert score > METRICS[metric](y_test, most_probable) + 0.03


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        AdaBoostClassifier(),
        MLPClassifier(8, max_iter=5, learning_rate_init=0.05),
        Perceptron(variant="averaged"),
    ],
    ids=repr,
)
def test_metric_threshold_applies_to_every_learner(model, tmp_path):
    X, y = make_rare_positives(800)
    clone(model).set_params(threshold="balanced_accuracy").fit(X, y).save(tmp_path / "m.comite")
    loaded = comite.load(tmp_path / "m.comite")
    assert loaded.threshold == "balanced_accuracy"
    X_test, y_test = make_rare_positives(3000, seed=1)
    assert balanced_accuracy_score(y_test, loaded.predict(X_test)) > 0.62


def test_specified_threshold_overrides_scoring():
    model = CommitteeClassifier(**FIXED_PARAMS, scoring="f1", threshold=0.7)
    assert model.fit(*make_rare_positives(200)).threshold_ == 0.7


def test_metric_flag_selects_the_threshold(run_cli, tmp_path):
    X, y = make_rare_positives(600)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(tmp_path / "data.csv", index=False)
    train = ["train", "data.csv", "-o", "m.comite", "-l", "perceptron:variant=averaged", "--json"]
    by_metric, by_rule = (
        json.loads(run_cli(*train, flag, "balanced_accuracy"))["threshold"]
        for flag in ("--metric", "--threshold")
    )
    assert by_metric == by_rule < 0.3


@pytest.mark.parametrize(
    "model",
    [CommitteeClassifier(**FIXED_PARAMS), SVC(probability=True), MLPClassifier(8, max_iter=5)],
    ids=repr,
)
def test_assigned_threshold_changes_predictions(model, tmp_path):
    X, y = make_rare_positives(300)
    model = clone(model).fit(X, y)
    most_probable, expected = model.predict(X), model.predict_proba(X)[:, 1] >= 0.1
    model.threshold_ = 0.1
    model.save(tmp_path / "m.comite")
    for copy in model, pickle.loads(pickle.dumps(model)), comite.load(tmp_path / "m.comite"):
        assert (copy.threshold_, copy.held_out_error_) == (0.1, None)
        assert_array_equal(copy.predict(X), expected)
    model.threshold_ = None
    assert_array_equal(model.predict(X), most_probable)


@pytest.mark.parametrize(
    ("class_count", "value", "message"),
    [(2, 1.5, "from 0 to 1"), (2, np.nan, "from 0 to 1"), (2, "f1", "f1"), (3, 0.5, "two classes")],
)
def test_invalid_threshold_assignment_is_rejected(class_count, value, message):
    model = Perceptron().fit(make_rare_positives(30)[0], np.arange(30) % class_count)
    with pytest.raises(ValueError, match=message):
        model.threshold_ = value


def test_overflowing_trial_loses():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert CommitteeClassifier(kernel="poly", degree=20).fit(X, y).score(X, y) > 0.7


@pytest.mark.parametrize(
    "model",
    [
        Perceptron(eta0=1e308),
        Perceptron(initial_weights=1e38),
        SVC(kernel="sigmoid", C=1e300, max_iter=2000),
    ],
    ids=repr,
)
def test_overflow_on_training_rows_fails_the_fit(model):
    y = np.arange(40) % 3
    with pytest.raises(ValueError, match="overflow"):
        model.fit(np.random.default_rng(0).normal(size=(40, 3)) + y[:, None], y)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_overflow_at_prediction_names_the_row(method):
    X, y = make_rare_positives(40)
    model = Perceptron(eta0=1e300).fit(X, y)
    X[4] = 1e14
    with pytest.raises(ValueError, match="row 5 overflow"):
        getattr(model, method)(X)
