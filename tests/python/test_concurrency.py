"""Threads, forks, signals and progress."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

from comite import CommitteeClassifier

FIXED_PARAMS = {"kernel": "rbf", "gamma": "scale", "softness": 0.3}


def fit_and_score(X, y, n_jobs=2):
    return CommitteeClassifier(**FIXED_PARAMS, n_jobs=n_jobs).fit(X, y).decision_function(X)


def test_scores_are_independent_of_thread_count(moons):
    for n_jobs in (1, 3, -1, -100):
        assert_array_equal(fit_and_score(*moons, n_jobs), fit_and_score(*moons))


@pytest.mark.parametrize("class_count", [2, 5])
def test_scores_are_independent_of_batch_size(class_count):
    model = CommitteeClassifier(**FIXED_PARAMS).fit(
        *make_blobs(300, centers=class_count, random_state=0)
    )
    X = np.random.default_rng(0).normal(size=(5000, 2))
    expected = model.decision_function(X)[-1].tolist()
    assert model.decision_function(X[-1:]).tolist() == [expected]
    assert model.decision_function(X[[-1, -1]]).tolist() == [expected, expected]


def test_eight_threads_share_a_model(moons):
    model = CommitteeClassifier(**FIXED_PARAMS).fit(*moons)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(model.predict_proba, [moons[0]] * 32))
    assert_array_equal(results, [model.predict_proba(moons[0])] * 32)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="os.fork is not available")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fit_after_fork_during_concurrent_fit(moons):
    expected = fit_and_score(*moons)
    with ThreadPoolExecutor(1) as background:
        futures = [background.submit(fit_and_score, *moons) for _ in range(20)]
        with multiprocessing.get_context("fork").Pool(4) as children:
            results = children.starmap_async(fit_and_score, [moons] * 4).get(timeout=120)
    assert_array_equal(results + [future.result() for future in futures], [expected] * 24)


def test_sigint_cancels_fit():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60_000, 2)), rng.integers(0, 2, 60_000)
    model = CommitteeClassifier(kernel="rbf", gamma=0.1, softness=0, max_epochs=10**6, cell_size=0)
    # The timer can only fire if the fit has released the GIL.
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")
def test_omp_num_threads_bounds_the_default_but_not_n_jobs(run_python):
    code = """
import os, time
from comite import CommitteeClassifier
X, y = [[float(row)] for row in range(200)], [0, 1] * 100
before = len(os.listdir("/proc/self/task"))
for n_jobs in (None, -1, 3):
    CommitteeClassifier(softness=1, n_jobs=n_jobs).fit(X, y).predict(X)
    time.sleep(0.3)
    print(len(os.listdir("/proc/self/task")) - before)
"""
    assert run_python("-c", code, env={**os.environ, "OMP_NUM_THREADS": "1"}).split() == [
        "0",
        "0",
        "3",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")
def test_threadpool_limits_bounds_the_default(run_python):
    code = """
import os, time
from threadpoolctl import threadpool_limits
from comite import SVC
X, y = [[float(row)] for row in range(200)], [0, 1] * 100
before = len(os.listdir("/proc/self/task"))
with threadpool_limits(1):
    SVC().fit(X, y).predict(X)
time.sleep(0.3)
print(len(os.listdir("/proc/self/task")) - before)
"""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    assert run_python("-c", code, env=environment).strip() == "0"


def test_progress_is_printed_only_if_verbose(moons, capsys):
    CommitteeClassifier(**FIXED_PARAMS).fit(*moons)
    assert capsys.readouterr() == ("", "")
    CommitteeClassifier(**FIXED_PARAMS, verbose=True).fit(*moons)
    output = capsys.readouterr()
    assert (output.out, "100% done" in output.err) == ("", True)
