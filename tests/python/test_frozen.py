"""Estimators that a release pickled or saved must load, predict and resume training as they did.

`frozen/1` holds generated rows and, for each case, a pickle and the JSON of `collect_results`,
both written by the release with model format 1. Never regenerate them.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

import comite

DIRECTORY = Path(__file__).parent / "frozen" / "1"
CASES = sorted(path.stem for path in DIRECTORY.glob("*.pickle"))
RESUMABLE_CASES = [case for case in CASES if case.startswith(("mlp", "perceptron"))]

# Instruction sets differ in the last bits.
TOLERANCE = 1e-4

METHODS = ["predict", "predict_proba", "decision_function"]
ATTRIBUTES = [
    *("classes_", "n_features_in_", "feature_names_in_", "held_out_error_", "threshold_"),
    *("support_", "n_support_", "dual_coef_", "fit_status_", "coef_", "intercept_"),
    *("coefs_", "intercepts_", "loss_curve_", "validation_scores_", "error_curve_", "n_iter_"),
    *("t_", "estimator_weights_", "estimator_errors_", "feature_importances_"),
]


def read_rows(case):
    """The features in the form that ends the case's name, and the class indices."""
    frame = pd.read_csv(DIRECTORY / "rows.csv", parse_dates=["date"], dtype={"size": "category"})
    class_indices = frame.pop("class").to_numpy()
    array = frame[["x", "y", "z"]].to_numpy()
    forms = {
        "frame": frame,
        "array": array,
        "sparse": csr_array(np.maximum(array, 0)),
        "gram": rbf_kernel(array),
    }
    return forms[case.rsplit("-", 1)[1]], class_indices


def load_pickle(case):
    if case.startswith("dask"):
        pytest.importorskip("dask.array")
    return pickle.loads((DIRECTORY / f"{case}.pickle").read_bytes())


def load_expected(case):
    return json.loads((DIRECTORY / f"{case}.json").read_text())


def collect_results(estimator, X):
    """Predictions and fitted attributes, as JSON values."""
    results = {name: getattr(estimator, name)(X) for name in METHODS if hasattr(estimator, name)}
    results |= {name: getattr(estimator, name) for name in ATTRIBUTES if hasattr(estimator, name)}
    results["label_dtype"] = results["predict"].dtype.str
    return json.loads(json.dumps(results, default=lambda array: array.tolist()))


def resume_training(estimator, X, class_indices):
    labels = estimator.classes_[class_indices % len(estimator.classes_)]
    return estimator.partial_fit(X, labels).partial_fit(X, labels)


def assert_matches(actual, expected, path="results"):
    """Later versions may add keys."""
    assert type(actual) is type(expected), path
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_matches(actual[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_matches(*pair, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert_allclose(actual, expected, rtol=TOLERANCE, atol=TOLERANCE, err_msg=path)
    else:
        assert actual == expected, path


def test_every_released_estimator_class_has_a_frozen_pickle():
    class_names = {load_expected(case)["class"] for case in CASES}
    unreleased = {"BoostedTreesClassifier"}
    assert class_names == {*comite.__all__, "DaskCommitteeClassifier"} - {"load"} - unreleased


@pytest.mark.parametrize("case", CASES)
def test_frozen_pickle_gives_its_released_results(case):
    estimator, expected = load_pickle(case), load_expected(case)
    assert type(estimator).__name__ == expected["class"]
    assert_matches(collect_results(estimator, read_rows(case)[0]), expected["results"])
    assert repr(clone(estimator)) == repr(estimator)


@pytest.mark.parametrize("case", [case for case in CASES if "callable" not in case])
def test_frozen_pickle_saves_in_the_current_format(case, tmp_path):
    load_pickle(case).save(tmp_path / "model.comite")
    loaded, expected = comite.load(tmp_path / "model.comite"), load_expected(case)
    assert_matches(collect_results(loaded, read_rows(case)[0]), expected["results"])
    params = json.loads(json.dumps(loaded.get_params()))
    assert_matches(params, expected["loaded_params"])


@pytest.mark.parametrize("case", RESUMABLE_CASES)
@pytest.mark.parametrize("pickled_again", [False, True])
def test_partial_fit_continues_as_the_release_did(case, pickled_again):
    estimator, (X, class_indices) = load_pickle(case), read_rows(case)
    if pickled_again:
        estimator = pickle.loads(pickle.dumps(estimator))
    resume_training(estimator, X, class_indices)
    # The release's MLP counted all epochs; scikit-learn counts those of the last call.
    assert_matches(collect_results(estimator, X), load_expected(case)["resumed"] | {"n_iter_": 1})
