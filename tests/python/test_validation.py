"""The validation policy, through the command line and the estimators."""

import json
import re
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, TimeSeriesSplit

import comite
from comite import SVC, AdaBoostClassifier, CommitteeClassifier, MLPClassifier, Perceptron


def make_noise(row_count, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(row_count, 4)).round(3), columns=list("abcd"))
    return X.assign(label=rng.integers(2, size=row_count))


def make_visits(create_id):
    patients = make_noise(100).assign(patient=[create_id(index) for index in range(100)])
    visits = pd.concat([patients] * 4, ignore_index=True)
    visits[list("abcd")] += (0.05 * make_noise(400, 1)[list("abcd")]).round(3)
    return visits


def make_dated_rows():
    return make_noise(200).assign(day=pd.date_range("2020-01-01", periods=200))


def make_rare_class(row_count, positive_count):
    y = (np.arange(row_count) < positive_count).astype(int)
    return np.random.default_rng(0).normal(size=(row_count, 4)) + y[:, None], y


def fit_frame(model, frame, **arguments):
    return model.fit(frame.drop(columns="label"), frame["label"], **arguments)


def parse_estimate(message):
    return float(re.search(r"an error of ([\d.]+)%", str(message))[1]) / 100


@pytest.fixture
def train(run_cli, tmp_path):
    """A function that trains on a frame through the command line, and returns the summary."""

    def train_on_frame(frame, *flags):
        frame.to_csv(tmp_path / "data.csv", index=False)
        arguments = ["train", "data.csv", "--target", "label", "-o", "model", "--json", *flags]
        return json.loads(run_cli(*arguments))

    return train_on_frame


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize("is_concatenated", [False, True])
def test_saved_index_is_not_a_feature(run_cli, tmp_path, extension, is_concatenated):
    frame = make_noise(200).sort_values("label", ignore_index=True)
    frame = pd.concat(
        [frame[:150], frame[150:].reset_index(drop=True)] if is_concatenated else [frame]
    )
    frame, path = frame.sample(frac=0.8, random_state=0), tmp_path / f"data.{extension}"
    getattr(frame, f"to_{extension}")(path)
    summary = json.loads(run_cli("train", path, "-o", "model", "--json", "--strict"))
    assert summary["held_out_error"] > 0.35
    assert re.match(r"left out: (column 1|__index_level_0__)", summary["notes"][0])


@pytest.mark.parametrize("name", ["Unnamed: 0", "Unnamed: 0.1", "index", "level_0"])
def test_saved_index_in_a_frame_is_not_a_feature(name):
    frame = make_noise(200).assign(**{name: np.arange(200) % 120})
    with pytest.warns(UserWarning, match=f"left out: {name}"):
        fit_frame(CommitteeClassifier(), frame)


@pytest.mark.parametrize("copy_count", [2, 8])
@pytest.mark.parametrize("flag", ["--ignore", "--group", "--time"])
def test_duplicates_do_not_leak_on_the_command_line(train, flag, copy_count):
    frame = pd.concat([make_noise(100)] * copy_count).assign(t=np.arange(100 * copy_count) // 5)
    assert train(frame, flag, "t", "--strict")["held_out_error"] > 0.3


@pytest.mark.parametrize("copy_count", [2, 8])
@pytest.mark.parametrize("cv", [None, KFold(shuffle=True, random_state=0), TimeSeriesSplit()])
@pytest.mark.parametrize("model", [CommitteeClassifier(), SVC(gamma=5, probability=True)], ids=repr)
def test_duplicates_do_not_leak_under_a_splitter(model, cv, copy_count):
    frame = pd.concat([make_noise(100)] * copy_count)
    assert fit_frame(model.set_params(cv=cv), frame).held_out_error_ > 0.3


@pytest.mark.parametrize(
    ("frame", "column", "flag", "parameter"),
    [
        (make_visits(lambda index: 1000 + 7 * index), "patient", "--group", "groups"),
        (make_visits("P{}".format), "patient", "--group", "groups"),
        (make_dated_rows(), "day", "--time", "cv="),
        (make_dated_rows()[::-1], "day", "--time", "cv="),
    ],
    ids=["numeric id", "string id", "ascending dates", "descending dates"],
)
def test_dependent_rows_warn_with_the_other_estimate(
    train, tmp_path, frame, column, flag, parameter
):
    [message] = [message for message in train(frame)["warnings"] if flag in message]
    expected = train(frame, flag, column, "--strict")["held_out_error"]
    assert column in message
    assert parse_estimate(message) == pytest.approx(expected, abs=1e-3)

    for command in (["train", "-o", "model"], ["compare", "-l", "perceptron"]):
        arguments = [*command, "data.csv", "--target", "label", "--strict"]
        process = subprocess.run(
            [sys.executable, "-m", "comite", *arguments],
            capture_output=True,
            text=True,
            cwd=tmp_path,
        )
        assert process.returncode != 0
        assert flag in process.stderr

    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always")
        fit_frame(CommitteeClassifier(), frame)
    [message] = [str(record.message) for record in records if parameter in str(record.message)]
    assert column in message
    assert parse_estimate(message) == pytest.approx(expected, abs=0.1)


def test_shuffled_dates_and_ids_with_mixed_labels_do_not_warn(train):
    frame = make_dated_rows().assign(store_id=np.arange(200) % 40).sample(frac=1, random_state=0)
    assert train(frame)["warnings"] == []


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("threshold", ["recall=0.9", "precision=0.5"])
@pytest.mark.parametrize(
    "learner", [CommitteeClassifier, SVC, MLPClassifier, AdaBoostClassifier, Perceptron]
)
def test_threshold_on_few_positives_warns(learner, threshold):
    with pytest.warns(UserWarning, match=r"interval is 0\.\d\d to [01]\.\d\d|no threshold reaches"):
        learner(threshold=threshold, random_state=0).fit(*make_rare_class(300, 12))


def test_threshold_on_few_positives_warns_on_the_command_line(train):
    X, y = make_rare_class(300, 12)
    summary = train(
        pd.DataFrame(X, columns=list("abcd")).assign(label=y), "--threshold", "recall=0.9"
    )
    assert any("95% interval" in message for message in summary["warnings"])


def test_indicators_keep_the_shapes_of_fitted_attributes():
    X, y = make_rare_class(200, 100)
    X[::5, 0] = np.nan
    complete = X[1::5]
    for model in (Perceptron(), SVC(kernel="linear")):
        model.fit(X, y)
        expected = complete @ model.coef_[0] + model.intercept_
        assert_allclose(model.decision_function(complete), expected, rtol=1e-4, atol=1e-4)
    assert model.support_vectors_.shape[1] == 4
    assert MLPClassifier(4, solver="lbfgs", tol=0.1).fit(X, y).coefs_[0].shape == (4, 4)
    X[:, 0] = np.where(y, 1, np.nan)
    assert_array_equal(AdaBoostClassifier().fit(X, y).feature_importances_, [1, 0, 0, 0])


def test_rank_scaling_and_indicators_are_saved(tmp_path):
    X, y = make_rare_class(200, 100)
    X[::5, 0] = np.nan
    model = CommitteeClassifier(scaling="rank").fit(X, y)
    model.save(tmp_path / "model")
    assert_array_equal(comite.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
