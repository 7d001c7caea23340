"""The Dask estimator, on real worker processes."""

import os
import pickle
import threading

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
import scipy.sparse
from distributed import Client, LocalCluster
from distributed.diagnostics.plugin import WorkerPlugin
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold

import comite
from comite import CommitteeClassifier
from comite.dask import DaskCommitteeClassifier, _training

FIXED_PARAMS = {"kernel": "rbf", "gamma": 8.0, "softness": 0.3, "cell_size": 500}


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(_training, "SAMPLE_ROWS", 3000)


def make_checkerboard(row_count, seed=0):
    """A checkerboard with 5% label noise."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 4, (row_count, 2))
    return X, (X.astype(int).sum(axis=1) + (rng.random(row_count) < 0.05)) % 2


def to_dask_arrays(X, y, chunk_rows=3000):
    return da.from_array(X, (chunk_rows, 1)), da.from_array(y, 2500)


def test_default_fit_matches_local_fit():
    (X, y), (X_test, y_test) = make_checkerboard(20_000), make_checkerboard(40_000, seed=1)
    model = DaskCommitteeClassifier(cell_size=2000).fit(*to_dask_arrays(X, y))
    local = CommitteeClassifier(cell_size=2000).fit(X, y)
    accuracy = model.score(*to_dask_arrays(X_test, y_test, 20_000))
    assert accuracy == pytest.approx(local.score(X_test, y_test), abs=0.006)
    assert model.held_out_error_ == pytest.approx(1 - accuracy, abs=0.015)


def test_model_is_independent_of_chunking():
    X, y = make_checkerboard(12_000)
    first = DaskCommitteeClassifier(**FIXED_PARAMS).fit(*to_dask_arrays(X, y))
    second = DaskCommitteeClassifier(**FIXED_PARAMS).fit(
        da.from_array(X, ((7000, 0, 1, 4999), 2)), y
    )
    assert_array_equal(first.decision_function(X), second.decision_function(X))


def test_predictions_are_lazy_and_match_local_model(tmp_path):
    X, y = make_checkerboard(5000)
    model = DaskCommitteeClassifier(**FIXED_PARAMS).fit(*to_dask_arrays(X, y))
    model.save(tmp_path / "model")
    local = pickle.loads(pickle.dumps(model.to_local()))
    assert type(local) is type(comite.load(tmp_path / "model")) is CommitteeClassifier
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        result, expected = (
            getattr(model, method)(to_dask_arrays(X, y)[0]),
            getattr(local, method)(X),
        )
        assert (type(result), result.shape) == (da.Array, expected.shape)
        assert_array_equal(result.compute(), expected)


def test_frame_with_text_missing_values_weights_groups_and_rare_class():
    X, y = make_checkerboard(9000)
    frame = pd.DataFrame({"a": X[:, 0], "b": np.array(list("klmn"))[X[:, 1].astype(int)]})
    frame["y"], frame["w"], frame["g"] = np.array(["no", "yes"])[y], 1.0, np.arange(9000) // 9
    frame.loc[::50, "a"], frame.loc[8999, "y"] = np.nan, "rare"
    frame.loc[:99, ["y", "w"]] = "dropped", 0.0
    dask_frame = dd.from_pandas(frame, npartitions=4)
    dask_frame = dask_frame[(dask_frame.g < 250) | (dask_frame.g >= 500)]
    model = DaskCommitteeClassifier(**FIXED_PARAMS)
    model.fit(dask_frame[["a", "b"]], dask_frame.y, sample_weight=dask_frame.w, groups=dask_frame.g)
    assert model.classes_.tolist() == ["dropped", "no", "rare", "yes"]
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert model.predict_proba(dask_frame[["a", "b"]]).compute()[:, 0].max() == 0
    assert model.score(dask_frame[["a", "b"]], dask_frame.y, dask_frame.w) > 0.9


def test_sparse_blocks():
    X, y = make_checkerboard(6000)
    blocks = to_dask_arrays(X, y)[0].rechunk({1: 2}).map_blocks(scipy.sparse.csr_matrix)
    assert DaskCommitteeClassifier(**FIXED_PARAMS).fit(blocks, y).score(X, y) > 0.9


class TrainingMonitor(WorkerPlugin):
    """Notifies the client when a worker finishes a training task."""

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **details):
        if finish == "memory" and str(key).startswith("_train"):
            self.worker.log_event("trained", os.getpid())


def test_model_is_unchanged_by_worker_loss(client):
    X, y = make_checkerboard(60_000)
    model = DaskCommitteeClassifier(**FIXED_PARAMS)
    expected = model.fit(*to_dask_arrays(X, y, 10_000)).decision_function(X)
    killed = threading.Event()

    def kill_once(event):
        if not killed.is_set():
            psutil.Process(event[1]).kill()
            killed.set()

    client.subscribe_topic("trained", kill_once)
    client.register_plugin(TrainingMonitor(), name="training-monitor")
    initial_workers = set(client.nthreads())
    try:
        assert_array_equal(model.fit(*to_dask_arrays(X, y, 10_000)).decision_function(X), expected)
    finally:
        client.unsubscribe_topic("trained")
    assert initial_workers - set(client.nthreads())


@pytest.mark.parametrize(
    ("params", "transform", "message"),
    [
        ({"cv": KFold()}, lambda X, y: (X, y), "cv must be .*KFold"),
        ({"time_limit": 5}, lambda X, y: (X, y), "time_limit"),
        ({}, lambda X, y: (X, y[1:]), "X has 600 rows, and y has 599"),
        ({}, lambda X, y: (X, y / 3), "Unknown label type"),
        ({}, lambda X, y: (X, y * 0), "(one|1) class"),
        ({}, lambda X, y: (X, y, y - 1), "negative"),
        ({}, lambda X, y: (X, y, y * 0), "weights are zero"),
        ({}, lambda X, y: (X.compute(), y), "Dask array"),
    ],
)
def test_invalid_input_is_rejected(params, transform, message):
    with pytest.raises((ValueError, TypeError), match=message):
        DaskCommitteeClassifier(**params).fit(*transform(*to_dask_arrays(*make_checkerboard(600))))


@pytest.mark.parametrize("reorder", ["set_index", "sort_values", "shuffle"])
def test_labels_stay_aligned_after_shuffle(reorder):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["a", "b"])
    frame = frame.assign(key=rng.integers(0, 20, 2000), y=frame.a > frame.b)
    # This scheduler's shuffle produces a different row order each time.
    with dask.config.set({"scheduler": "threads", "dataframe.shuffle.method": "disk"}):
        dask_frame = getattr(dd.from_pandas(frame, npartitions=8), reorder)("key")
        model = DaskCommitteeClassifier(**FIXED_PARAMS).fit(dask_frame[["a", "b"]], dask_frame.y)
        assert model.score(dask_frame[["a", "b"]], dask_frame.y) > 0.95


def test_repeating_id_warns():
    X, y = make_checkerboard(100)
    ids = np.arange(400) % 100
    visits = np.column_stack([X[ids] + 0.01 * make_checkerboard(400, 1)[0], ids])
    with pytest.warns(UserWarning, match="column 3 repeats .* groups"):
        DaskCommitteeClassifier(**FIXED_PARAMS).fit(*to_dask_arrays(visits, y[ids]))


def make_shuffled_frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 2)), rng.permutation(300), ["a", "b"])
    return frame, frame.a > frame.b


@pytest.mark.parametrize("label_partitions", [None, 2, 3])
def test_indexed_arguments_are_aligned_by_index(label_partitions):
    frame, y = make_shuffled_frame()
    X, weights = dd.from_pandas(frame, npartitions=3), 1.0 + y
    model = DaskCommitteeClassifier(**FIXED_PARAMS)
    model.fit(X, y.sort_index().to_numpy(), weights.sort_index().to_numpy())
    expected = model.decision_function(frame)
    labels = y if label_partitions is None else dd.from_pandas(y, npartitions=label_partitions)
    assert_array_equal(model.fit(X, labels, weights).decision_function(frame), expected)
    assert model.score(X, labels) > 0.95


@pytest.mark.parametrize("index_divisor", [1, 2])
def test_labels_with_another_index_are_rejected(index_divisor):
    frame, y = make_shuffled_frame()
    frame.index //= index_divisor
    y.index = frame.index + (index_divisor == 1)
    with pytest.raises(ValueError, match="y cannot be aligned with X"):
        DaskCommitteeClassifier(**FIXED_PARAMS).fit(dd.from_pandas(frame, npartitions=3), y)


def test_only_the_whole_target_is_checked_for_ids():
    y = np.tile(np.arange(25), 5)
    X = np.random.default_rng(0).normal(size=(125, 2)) + y[:, None]
    model = DaskCommitteeClassifier(**FIXED_PARAMS)
    expected = model.fit(da.from_array(X), y).decision_function(X)
    assert_array_equal(model.fit(da.from_array(X, (100, 2)), y).decision_function(X), expected)
    with pytest.raises(ValueError, match="125 distinct values"):
        model.fit(da.from_array(X, (10, 2)), np.arange(125))
