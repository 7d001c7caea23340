"""Exported graphs, run by onnxruntime."""

import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs, make_classification

import comite
from comite import BoostedTreesClassifier, CommitteeClassifier, KernelPerceptron

FIXED_PARAMS = {"kernel": "rbf", "gamma": "scale", "softness": 0.3}
FULL_BLEND = {"metric_learning": True, "boosting": True}


def create_inputs(session, X):
    if not isinstance(X, pd.DataFrame) or session.get_inputs()[0].name == "X":
        is_double = session.get_inputs()[0].type == "tensor(double)"
        return {"X": np.asarray(X, np.float64 if is_double else np.float32)}
    inputs = {}
    for graph_input in session.get_inputs():
        column = X[graph_input.name.rstrip("_")]
        if graph_input.type == "tensor(string)":
            values = column.astype(object).fillna("").astype(str).to_numpy(object)
        else:
            values = column.to_numpy(np.float32, na_value=np.nan)
        inputs[graph_input.name] = values[:, None]
    return inputs


@pytest.fixture
def assert_onnx_matches(tmp_path):
    def compare_outputs(model, X, path=None):
        if path is None:
            model.to_onnx(path := tmp_path / "model.onnx")
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path)
        labels, probabilities = session.run(["label", "probabilities"], create_inputs(session, X))
        committees = getattr(model, "committees_", [])
        has_laplace = any(committee.kernel == "laplace" for committee in committees)
        assert_allclose(
            probabilities, model.predict_proba(X), rtol=0, atol=1e-3 if has_laplace else 1e-4
        )
        assert_array_equal(labels, model.predict(X))
        return session

    return compare_outputs


def make_mixed_data(class_count):
    X, y = make_classification(
        500, 5, n_informative=4, n_redundant=0, n_classes=class_count, random_state=0
    )
    rng = np.random.default_rng(0)
    X[rng.random(X.shape) < 0.05] = np.nan
    frame = pd.DataFrame(X.astype(np.float32), columns=list("abcde"))
    frame["few"] = np.array(["x", "y", "z", None])[(y + rng.integers(0, 3, 500)) % 4]
    frame["many"] = rng.choice([f"ç{number}" for number in range(30)], 500)
    return frame, np.array(list("pqrs"))[y]


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("combine", ["mean", "vote", "weighted-vote"])
@pytest.mark.parametrize("kernel", ["rbf", "laplace", "poly", "linear"])
def test_kernels_and_combine_rules_with_text_and_missing_values(
    assert_onnx_matches, kernel, combine, class_count
):
    X, y = make_mixed_data(class_count)
    model = CommitteeClassifier(kernel=kernel, gamma="scale", softness=0.3, combine=combine)
    assert_onnx_matches(model.fit(X[:350], y[:350]), X)


@pytest.mark.parametrize(
    "model",
    [
        CommitteeClassifier(),
        KernelPerceptron(**FIXED_PARAMS, calibrate=False),
        CommitteeClassifier(kernel=["rbf", "poly"], gamma=[0.2, 0.05], softness=[0.1, 1]),
        CommitteeClassifier(**FIXED_PARAMS, class_weight={"q": 0}),
        CommitteeClassifier(**FIXED_PARAMS, cell_size=60, combine="vote"),
    ],
    ids=["searched", "single", "blend", "absent class", "partitioned"],
)
def test_model_variants(assert_onnx_matches, model):
    X, y = make_mixed_data(4)
    assert_onnx_matches(model.fit(X[:350], y[:350]), X)


@pytest.mark.filterwarnings("ignore:.*unknown categor")
@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize(
    "model",
    [
        CommitteeClassifier(**FULL_BLEND),
        CommitteeClassifier(**FULL_BLEND, cell_size=100),
        CommitteeClassifier(**FIXED_PARAMS, **FULL_BLEND, calibrate=False),
        CommitteeClassifier(**FIXED_PARAMS, components="metric_committee"),
        CommitteeClassifier(components="linear_committee", boosting=True),
        BoostedTreesClassifier(),
        BoostedTreesClassifier(n_estimators=50, early_stopping=False, calibrate=False),
    ],
    ids=["blend", "partitioned", "equal weights", "metric", "linear", "trees", "raw trees"],
)
def test_blends_and_trees_with_missing_and_unknown_values(assert_onnx_matches, model, class_count):
    X, y = make_mixed_data(class_count)
    # These make a missing value, and the level of the many-valued column, informative.
    X.loc[(y == "p") & (X.index % 3 == 0), "a"] = np.nan
    X.loc[(y == "q") & (X.index % 2 == 0), "many"] = "ç7"
    model.fit(X[:350], y[:350])
    X.loc[350::5, "many"], X.loc[351::5, "few"], X.loc[352::5, "b"] = "new", "new", 1e6
    assert_onnx_matches(model, X)


@pytest.mark.parametrize("scaling", ["standard", "range", "asinh", "rank", "none"])
def test_tree_splits_on_values_at_their_thresholds(assert_onnx_matches, scaling):
    # The thresholds are midpoints, so each odd number lies on one.
    X = np.arange(1000, 1200, dtype=np.float32)[:, None]
    X_train = np.repeat(X[::2], 5, axis=0)
    model = BoostedTreesClassifier(n_estimators=30, early_stopping=False, scaling=scaling)
    assert_onnx_matches(model.fit(X_train, X_train[:, 0] // 10 % 2), X)


@pytest.mark.parametrize("scaling", ["standard", "range", "asinh", "rank", "none"])
def test_scalings_with_offsets_outliers_and_constant_columns(assert_onnx_matches, moons, scaling):
    X = np.column_stack([moons[0] * 3 + [0, 1e5], np.zeros(300), np.full(300, 7)]).astype("f4")
    model = CommitteeClassifier(**FIXED_PARAMS, scaling=scaling).fit(X, moons[1])
    X[::7, 0], X[1::7, 2], X[2::7, 1:] = 1e4, 0.5, np.nan
    assert_onnx_matches(model, X)


def test_single_class_and_empty_partitions(assert_onnx_matches):
    X, y = make_blobs(1500, centers=5, random_state=0)
    X = X.astype(np.float32)
    model = CommitteeClassifier(**FIXED_PARAMS, cell_size=100).fit(X, y)
    assert 1 < len({committee.cell for committee in model.committees_}) < 15
    assert_onnx_matches(model, X)
    assert_onnx_matches(model, X[:1])


@pytest.mark.parametrize("classes", [[-1, 1], [False, True], [1.0, 2.0], ["a", "b"]], ids=str)
def test_labels_and_thresholds(assert_onnx_matches, moons, classes):
    X, y = moons[0].astype(np.float32), np.array(classes)[moons[1]]
    for positive in classes:
        assert_onnx_matches(
            CommitteeClassifier(**FIXED_PARAMS, threshold=0.1, pos_label=positive).fit(X, y), X
        )


def test_sparse_model_takes_dense_input(assert_onnx_matches):
    X = scipy.sparse.random(300, 80, density=0.05, format="csr", dtype="f4", random_state=0)
    y = X[:, :40].sum(axis=1).A1 > X[:, 40:].sum(axis=1).A1
    for params in ({}, FULL_BLEND):
        assert_onnx_matches(CommitteeClassifier(**FIXED_PARAMS, **params).fit(X, y), X.toarray())


def test_only_constant_columns(assert_onnx_matches):
    X = np.ones((30, 2), np.float32)
    for model in (CommitteeClassifier(), BoostedTreesClassifier()):
        assert_onnx_matches(model.fit(X, np.arange(30) < 10), X)


@pytest.mark.filterwarnings("ignore:.*unknown category", "ignore:all 6 values")
def test_category_normalization_matches_library(assert_onnx_matches, mixed_frame):
    X = mixed_frame[0].rename(columns={"color": "label"})
    model = CommitteeClassifier(**FIXED_PARAMS).fit(X, mixed_frame[1])
    assert_onnx_matches(
        model, X[:6].assign(label=["RED", " red", "Green", "mauve", "", "NA"], size="?")
    )


@pytest.mark.filterwarnings("ignore:(left out|dropped)")
def test_numeric_frame_input_includes_dropped_columns(assert_onnx_matches, moons):
    X = pd.DataFrame({"id": np.arange(300), "a": moons[0][:, 0], "b": moons[0][:, 1]}, dtype="f4")
    session = assert_onnx_matches(CommitteeClassifier(**FIXED_PARAMS).fit(X, moons[1]), X)
    metadata = session.get_modelmeta().custom_metadata_map
    assert (json.loads(metadata["columns"]), json.loads(metadata["classes"])) == (
        list(X),
        ["0", "1"],
    )


def test_export_from_the_command_line(assert_onnx_matches, mixed_frame, run_cli, tmp_path):
    X, y = mixed_frame
    X.assign(target=y).to_csv(tmp_path / "data.csv", index=False)
    run_cli("train", "data.csv", "-o", "data.comite")
    run_cli("export", "data.comite", "-o", "data.onnx")
    assert_onnx_matches(comite.load(tmp_path / "data.comite"), X, tmp_path / "data.onnx")


def test_datetime_keeps_time_of_day(tmp_path):
    seconds = 1_700_000_000 + np.random.default_rng(0).integers(0, 86_400, 500)
    X = pd.DataFrame({"t": pd.to_datetime(seconds, unit="s")})
    model = CommitteeClassifier(**FIXED_PARAMS).fit(X, X.t.dt.hour.between(9, 17))
    model.to_onnx(path := tmp_path / "model.onnx")
    days = (X.t - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    session = onnxruntime.InferenceSession(path)
    (probabilities,) = session.run(["probabilities"], {"X": days.to_numpy()[:, None]})
    assert_allclose(probabilities, model.predict_proba(X), rtol=0, atol=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "laplace"])
def test_large_coefficients_that_cancel(assert_onnx_matches, kernel):
    X, y = make_classification(1200, 12, n_informative=8, n_classes=4, flip_y=0.05, random_state=0)
    X = X.astype(np.float32)
    model = CommitteeClassifier(kernel=kernel, gamma=0.03, softness=0.01, scaling="standard")
    assert_onnx_matches(model.fit(X, y), X)


@pytest.mark.parametrize("kernel", ["rbf", "laplace"])
def test_rows_with_large_sentinel_value(assert_onnx_matches, kernel):
    X, y = make_classification(400, 5, random_state=0)
    X[::5, 0] = -9999
    X = X.astype(np.float32)
    assert_onnx_matches(CommitteeClassifier(kernel=kernel, gamma=0.2, softness=0.3).fit(X, y), X)
