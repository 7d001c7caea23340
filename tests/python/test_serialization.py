"""Model files and pickles, shared between Python and the CLI."""

import io
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import comite
from comite import CommitteeClassifier, KernelPerceptron
from comite._estimators import ESTIMATOR_CLASSES
from comite.dask import DaskCommitteeClassifier

FIXED_PARAMS = {"gamma": "scale", "softness": 0.3}


def test_scores_are_identical_in_new_process(moons, tmp_path, run_python):
    X, y = moons
    np.save(tmp_path / "X.npy", X)
    scores = []
    for kernel in ("rbf", "laplace", "poly", "linear"):
        model = CommitteeClassifier(kernel=kernel, **FIXED_PARAMS).fit(X, y)
        model.save(tmp_path / f"{len(scores)}.comite")
        scores.append(model.decision_function(X))
    run_python(
        "-c",
        "import comite, numpy as np; X = np.load('X.npy');"
        "np.save('out', [comite.load(f'{n}.comite').decision_function(X) for n in range(4)])",
    )
    assert_array_equal(np.load(tmp_path / "out.npy"), scores)


def test_load_restores_class_parameters_and_labels(moons, tmp_path):
    X, y = moons[0], moons[1].astype(np.int16)
    model = KernelPerceptron(kernel="rbf", **FIXED_PARAMS, class_weight={1: 2.0}, pos_label=0, cv=3)
    model.set_params(max_epochs=500, threshold=0.3).fit(X, y).save(tmp_path / "model")
    loaded = comite.load(str(tmp_path / "model"))
    assert type(loaded) is KernelPerceptron
    assert loaded.get_params() == model.get_params()
    assert loaded.predict(X).dtype == np.int16
    assert_array_equal(clone(loaded).fit(X, y).predict_proba(X), model.predict_proba(X))


def test_pickle_and_joblib(mixed_frame, tmp_path):
    X, y = mixed_frame
    model = CommitteeClassifier(kernel="rbf", **FIXED_PARAMS).fit(X, y)
    joblib.dump(model, tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model", mmap_mode="r")):
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("estimator_class", [*ESTIMATOR_CLASSES, DaskCommitteeClassifier])
def test_older_pickle_gains_defaults_of_new_parameters(estimator_class):
    expected = estimator_class(random_state=7)
    for name in expected.get_params().keys() - {"random_state"}:
        older = clone(expected)
        delattr(older, name)
        restored = pickle.loads(pickle.dumps(older))
        assert clone(restored).get_params() == expected.get_params()
        assert repr(restored) == repr(expected)


def test_missing_and_corrupt_files_raise(moons, tmp_path):
    path = tmp_path / "model"
    with pytest.raises(FileNotFoundError, match="model"):
        comite.load(path)
    CommitteeClassifier(kernel="rbf", **FIXED_PARAMS).fit(*moons).save(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="truncated"):
        comite.load(path)


def test_python_model_predicts_in_cli(mixed_frame, tmp_path, run_cli):
    X, y = mixed_frame
    model = CommitteeClassifier(kernel="rbf", **FIXED_PARAMS).fit(X, y)
    model.save(tmp_path / "data.comite")
    X.assign(target=y).iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    stdout = run_cli("predict", "data.comite", "new.csv", "--proba")
    table = pd.read_csv(io.StringIO(stdout))
    assert table["prediction"].tolist() == model.predict(X).tolist()
    assert_allclose(table[["p_buy", "p_pass"]], model.predict_proba(X), atol=1e-4)


def test_model_without_feature_names_predicts_in_cli(moons, tmp_path, run_cli):
    X, y = moons
    model = CommitteeClassifier(kernel="rbf", **FIXED_PARAMS).fit(X, y)
    model.save(tmp_path / "moons.comite")
    np.savetxt(tmp_path / "new.csv", X, delimiter=",")
    table = pd.read_csv(io.StringIO(run_cli("predict", "moons.comite", "new.csv")))
    assert_array_equal(table["prediction"], model.predict(X))


def test_cli_model_predicts_in_python(mixed_frame, tmp_path, run_cli):
    X, y = mixed_frame
    X.assign(target=y).to_csv(tmp_path / "data.csv", index=False)
    run_cli("train", "data.csv", "-o", "data.comite")
    loaded = comite.load(tmp_path / "data.comite")
    expected = CommitteeClassifier().fit(X, y).predict_proba(X)
    assert_array_equal(loaded.feature_names_in_, X.columns)
    assert_array_equal(loaded.predict_proba(X), expected)
    assert_array_equal(loaded.predict_proba(pd.read_csv(tmp_path / "data.csv")), expected)
    with pytest.raises(ValueError, match="price"):
        loaded.predict(X.drop(columns="price"))


def test_cli_does_not_import_numpy_or_sklearn(run_python):
    code = "import comite.__main__, sys; print({'sklearn', 'numpy'} & set(sys.modules))"
    assert run_python("-c", code).strip() == "set()"
