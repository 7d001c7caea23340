"""The cost of calls from Python, versus Rust and versus SVC.

cargo build --release --example time_calls
python benchmarks/python_calls.py [overhead] [one-row] [wide] [w8a] [ctrl-c]
"""

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.svm import SVC

from comite import CommitteeClassifier

RUST_BINARY = Path(__file__).parents[1] / "target/release/examples/time_calls"
SOLVER_PARAMS = {"kernel": "rbf", "scaling": "none", "calibrate": False, "cell_size": 0}


def measure_seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def measure_overhead() -> None:
    """Print the best of five alternating runs, on the same matrix and parameters."""
    import datasets

    for name in ("letter", "cod-rna"):
        data = datasets.load_preprocessed(name)
        params = {**SOLVER_PARAMS, "gamma": "scale", "softness": datasets.SOLVER_SOFTNESS[name]}
        model, rust, python = CommitteeClassifier(**params), [], []
        with tempfile.TemporaryDirectory() as directory:
            data.X.tofile(f"{directory}/X")
            data.y.astype(np.int64).tofile(f"{directory}/y")
            command = [str(RUST_BINARY), f"{directory}/X", f"{directory}/y", json.dumps(params)]
            for _ in range(5):
                rust.append(json.loads(subprocess.check_output(command)))
                fit = measure_seconds(model.fit, data.X, data.y)
                python.append([fit, measure_seconds(model.predict_proba, data.X)])
        best = zip(("fit", "predict_proba"), np.min(python, 0), np.min(rust, 0), strict=True)
        for call, python_time, rust_time in best:
            ratio = python_time / rust_time
            print(
                f"{name} {call}: Python {python_time:.3f} s, Rust {rust_time:.3f} s, {ratio:.2f}x"
            )


def measure_single_row() -> None:
    """Compare the default committee, blending included, with the default SVC."""
    import datasets
    import pandas as pd

    def measure_microseconds(model: BaseEstimator, row: object) -> float:
        return min(timeit.repeat(lambda: model.predict(row), number=100, repeat=5)) * 1e4

    for name, row_count in (("magic", 500), ("magic", 15_000), ("letter", 8000)):
        data = datasets.load_preprocessed(name)
        array = data.X[:row_count].astype(np.float64)
        for container, X in (("array", array), ("frame", pd.DataFrame(array).add_prefix("x"))):
            models = (model.fit(X, data.y[:row_count]) for model in (CommitteeClassifier(), SVC()))
            latency, svc_latency = (measure_microseconds(model, X[:1]) for model in models)
            case = f"one row, {name} ({row_count} rows), {container}"
            print(f"{case}: {latency:.0f} us, SVC {svc_latency:.0f} us")


def make_wide_dataset(row_count: int, seed: int) -> tuple[scipy.sparse.csr_matrix, np.ndarray]:
    """Generate 50 nonzeros per row in a million columns; five are correlated with the class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, row_count)
    columns = rng.integers(0, 1_000_000, (row_count, 50), dtype=np.int32)
    noisy_labels = y[:, None] ^ (rng.random((row_count, 5)) < 0.2)
    columns[:, :5] = 2 * rng.integers(0, 500, (row_count, 5)) + noisy_labels
    arrays = np.ones(columns.size), columns.ravel(), np.arange(0, columns.size + 1, 50)
    X = scipy.sparse.csr_matrix(arrays, shape=(row_count, 1_000_000))
    X.sum_duplicates()
    return X, y


def print_fit_result(name: str, model: BaseEstimator, train: tuple, test: tuple) -> None:
    fit = measure_seconds(model.fit, *train)
    print(f"{name}: fit {fit:.2f} s, error {1 - model.score(*test):.2%}", flush=True)


def measure_wide() -> None:
    """Run this benchmark alone, because peak memory is measured per process."""
    train, test = make_wide_dataset(20_000, 0), make_wide_dataset(2000, 1)
    fixed = CommitteeClassifier(**SOLVER_PARAMS, gamma="scale", softness=0.3)
    for name, model in (("fixed parameters", fixed), ("default parameters", CommitteeClassifier())):
        print_fit_result(f"20,000 x 1,000,000, {name}", model, train, test)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"  peak {peak / (2**20 if sys.platform == 'darwin' else 2**10):.0f} MB", flush=True)
    print_fit_result("20,000 x 1,000,000, SVC", SVC(C=3, cache_size=2000), train, test)


def measure_w8a() -> None:
    import datasets
    from sklearnex.svm import SVC as IntelSVC

    data = datasets.load_large("w8a")
    X, X_test = (frame.to_numpy(np.float32) for frame in (data.X, data.X_test))
    gamma = datasets.compute_scale_gamma(X)
    train, test = (
        (scipy.sparse.csr_matrix(X), data.y),
        (scipy.sparse.csr_matrix(X_test), data.y_test),
    )
    fixed = CommitteeClassifier(**SOLVER_PARAMS, gamma=gamma, softness=0.3)
    print_fit_result("w8a, committee", fixed, train, test)
    print_fit_result("w8a, committee with default parameters", CommitteeClassifier(), train, test)
    for name, baseline in (("intelex", IntelSVC), ("scikit-learn", SVC)):
        print_fit_result(f"w8a, {name}", baseline(C=3, gamma=gamma, cache_size=2000), train, test)


def measure_interrupt() -> None:
    """Print the latency of KeyboardInterrupt for signals sent at several stages of a fit."""
    rng = np.random.default_rng(0)
    for row_count, column_count in ((2_000_000, 20), (60_000, 784)):
        X = rng.standard_normal((row_count, column_count), np.float32)
        y = rng.integers(0, 2, row_count)
        latencies = []
        for delay in (0.1, 0.3, 0.6, 1, 2, 4):
            threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
            start = time.perf_counter()
            try:
                CommitteeClassifier().fit(X, y)
                sys.exit("the fit ended before the signal")
            except KeyboardInterrupt:
                latencies.append(time.perf_counter() - start - delay)
        print(f"Ctrl-C, {row_count} x {column_count}: latencies of {np.round(latencies, 2)} s")


BENCHMARKS = {
    "wide": measure_wide,
    "overhead": measure_overhead,
    "one-row": measure_single_row,
    "w8a": measure_w8a,
    "ctrl-c": measure_interrupt,
}

if __name__ == "__main__":
    for benchmark in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[benchmark]()
