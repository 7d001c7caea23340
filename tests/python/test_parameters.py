"""Parameters, weights, folds and fitted attributes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import recall_score
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from comite import CommitteeClassifier, KernelPerceptron

FIXED_PARAMS = {"kernel": "rbf", "gamma": "scale", "softness": 0.3}
THREE_CLUSTERS = np.array([[0], [0.1], [5], [5.1], [10], [10.1]]), list("aabbcc")


@pytest.mark.parametrize(
    ("name", "value", "expected_range", "expected_value"),
    [
        ("kernel", "sigmoid", "rbf, laplace", "sigmoid"),
        ("gamma", -1, "above 0", "-1"),
        ("gamma", np.nan, "above 0", "nan"),
        ("softness", np.inf, "from 0", "inf"),
        ("n_members", 2.5, "from 1", "2.5"),
        ("min_distance", 3, "from 0 to 2", "3"),
        ("balance", None, "true or false", "null"),
        ("scoring", len, "balanced_accuracy", "len"),
        ("threshold", "recall=2", "recall=R", "recall=2"),
        ("pos_label", 7, "class", "7"),
        ("class_weight", {0: -1}, "at least 0", "-1"),
        ("cv", 1, "from 2", "1"),
        ("n_jobs", 0, "from 1", "0"),
        ("n_jobs", "all", "integer", "all"),
        ("random_state", -3, "at least 0", "-3"),
    ],
)
def test_error_names_parameter_range_and_value(moons, name, value, expected_range, expected_value):
    with pytest.raises(
        (ValueError, TypeError), match=f"{name} must be .*{expected_range}.*got .*{expected_value}"
    ):
        CommitteeClassifier(**{name: value}).fit(*moons)


def test_none_random_state_is_seed_zero(moons):
    models = (CommitteeClassifier(**FIXED_PARAMS, random_state=seed) for seed in (None, 0, 1))
    actual, expected, reseeded = (model.fit(*moons).predict_proba(moons[0]) for model in models)
    assert_array_equal(actual, expected)
    assert not np.array_equal(actual, reseeded)


def test_failed_fit_clears_model(moons):
    model = CommitteeClassifier(**FIXED_PARAMS).fit(*moons)
    with pytest.raises(ValueError, match="(one|1) class"):
        model.fit(moons[0][:, :1], np.zeros(300))
    with pytest.raises(NotFittedError):
        model.predict(moons[0])


def test_numpy_parameter_values_are_accepted(moons):
    params = {"gamma": np.float32(0.5), "n_members": np.int64(3), "balance": np.True_}
    model = CommitteeClassifier(softness=np.array([0.1, 1]), kernel="rbf", **params).fit(*moons)
    assert [(c.gamma, c.softness, c.n_members) for c in model.committees_] == [
        (0.5, 0.1, 3),
        (0.5, 1, 3),
    ]


@pytest.mark.parametrize("estimator_class", [CommitteeClassifier, KernelPerceptron])
def test_best_params_reproduce_hyperparameters(moons, estimator_class):
    searched = estimator_class().fit(*moons)
    refitted = estimator_class(**searched.best_params_).fit(*moons)

    def list_hyperparameters(model):
        return [(c.kernel, c.gamma, c.softness, c.margin) for c in model.committees_]

    assert list_hyperparameters(refitted) == list_hyperparameters(searched)
    assert np.mean(refitted.predict(moons[0]) == searched.predict(moons[0])) > 0.97
    assert 0 < searched.held_out_error_ < 0.15


def test_committees_expose_member_distances():
    X, y = load_iris(return_X_y=True)
    model = CommitteeClassifier(**FIXED_PARAMS, n_members=4).fit(X, y + 5)
    assert [committee.classes for committee in model.committees_] == [(5, 6), (5, 7), (6, 7)]
    for committee in model.committees_:
        distances = committee.distances[np.triu_indices(4, 1)]
        assert distances.min() >= committee.min_distance - 1e-6 > 0
    assert 0 < len(model.support_) < len(X)
    assert not hasattr(model, "coef_")


def test_coefficients_are_in_input_units():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(200, 3)) * [1, 1000, 0.01] + [0, 500, 7]
    y = X[:, 0] + X[:, 1] / 1000 + rng.normal(0, 0.1, 200) > 1.5
    frame = pd.DataFrame({"id": np.arange(200), "a": X[:, 0], "b": X[:, 1], "c": X[:, 2]})
    with pytest.warns(UserWarning, match=": id"):
        model = CommitteeClassifier(kernel="linear").fit(frame, y)
    logits = frame.to_numpy() @ model.coef_[0] + model.intercept_[0]
    assert_allclose(logits, model.decision_function(frame), atol=1e-3)


def test_zero_weight_class_is_never_predicted():
    X, y = THREE_CLUSTERS
    by_row = CommitteeClassifier().fit(X, y, sample_weight=[1, 1, 0, 0, 1, 1])
    by_class = CommitteeClassifier(class_weight={"b": 0}).fit(X, y)
    for model in (by_row, by_class):
        assert_array_equal(model.predict_proba(X)[:, 1], 0)
        assert model.predict(X[[0, 1, 4, 5]]).tolist() == list("aacc")


@pytest.mark.parametrize(
    ("weight", "message"), [(0, "weight.*zero"), (-1, "negative"), (np.nan, "NaN")]
)
def test_invalid_weights_are_rejected(weight, message):
    with pytest.raises(ValueError, match=message):
        CommitteeClassifier().fit(*THREE_CLUSTERS, sample_weight=np.full(6, weight))


def test_class_weight_keys_match_labels_by_value(moons):
    X, y = moons
    expected = (
        CommitteeClassifier(**FIXED_PARAMS).fit(X, y, sample_weight=1 + 4 * y).predict_proba(X)
    )
    for labels, key in [(y, 1), (y == 1, 1), (y.astype(float), 1), (y, True)]:
        model = CommitteeClassifier(**FIXED_PARAMS, class_weight={key: 5}).fit(X, labels)
        assert_array_equal(model.predict_proba(X), expected)


def test_fit_on_two_rows():
    X = [[0.0], [1.0]]
    model = CommitteeClassifier().fit(X, ["a", "b"])
    assert model.predict(X).tolist() == ["a", "b"]
    assert_array_equal(model.predict_proba(X).argmax(axis=1), [0, 1])
    assert_array_equal(model.decision_function(X) > 0, [False, True])


def test_hard_margin_on_conflicting_rows_warns():
    X, y = [[0.0]] * 10 + [[5.0], [6.0]], list("aaaaaaabbbbb")
    with pytest.warns(ConvergenceWarning):
        CommitteeClassifier(kernel="rbf", gamma=1, softness=0, max_epochs=20).fit(X, y)


def test_recall_threshold_generalizes():
    X, y = make_classification(6000, 6, weights=[0.9], class_sep=0.7, random_state=0)
    y = np.where(y, "fraud", "fine")
    baseline = CommitteeClassifier(**FIXED_PARAMS).fit(X[:3000], y[:3000])
    model = (
        clone(baseline)
        .set_params(threshold="recall=0.9", pos_label="fraud")
        .fit(X[:3000], y[:3000])
    )
    recall = recall_score(y[3000:], model.predict(X[3000:]), pos_label="fraud")
    assert recall == pytest.approx(0.9, abs=0.06)
    assert_array_equal(model.predict_proba(X), baseline.predict_proba(X))
    assert_array_equal(
        model.predict(X) == "fraud", model.predict_proba(X)[:, 1] >= model.threshold_
    )


def test_groups_prevent_leakage_in_held_out_error():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(60), 5)
    X = rng.normal(size=(60, 8))[person] + rng.normal(0, 0.05, (300, 8))
    y, names = (person % 2), np.array([f"p{number}" for number in person])
    assert CommitteeClassifier(**FIXED_PARAMS).fit(X, y).held_out_error_ < 0.1
    splits = list(GroupKFold(4).split(X, y, names))
    for cv in (None, 3, GroupKFold(4), splits):
        assert (
            CommitteeClassifier(**FIXED_PARAMS, cv=cv).fit(X, y, groups=names).held_out_error_ > 0.3
        )
    with pytest.raises(ValueError, match="groups"):
        CommitteeClassifier(cv=GroupKFold()).fit(X, y)


def test_time_series_split_detects_drift():
    time = np.arange(400.0)
    X, y = time[:, None], (time // 20) % 2
    params = {"kernel": "rbf", "gamma": 0.05, "softness": 0.1}
    assert CommitteeClassifier(**params).fit(X, y).held_out_error_ < 0.15
    assert CommitteeClassifier(**params, cv=TimeSeriesSplit()).fit(X, y).held_out_error_ > 0.3


def test_time_limit_returns_model_and_warns():
    X, y = make_classification(4000, 10, random_state=0)
    with pytest.warns(UserWarning, match="time"):
        model = CommitteeClassifier(time_limit=1e-4).fit(X, y)
    assert model.score(X, y) > 0.7


@pytest.mark.parametrize("cv", [KFold(3), TimeSeriesSplit()])
def test_calibration_tolerates_folds_that_omit_a_class(cv):
    X, y = load_iris(return_X_y=True)
    with pytest.warns(UserWarning, match="sorted"):
        model = CommitteeClassifier(cv=cv).fit(X, y)
    assert model.score(X, y) > 0.9
