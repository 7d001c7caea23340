"""Whether each learner obeys `time_limit` and Ctrl-C on each shape of data.

Run it on an idle machine. Arguments select learners or shapes by name.
"""

import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from tables import (
    format_percent,
    format_seconds,
    measure_time,
    print_header,
    print_row,
    print_target,
)

import comite

TIME_LIMIT = 2.0
MAX_FIT_SECONDS = 3.0
SIGNAL_DELAYS = (0.3, 1.5)
MAX_INTERRUPT_SECONDS = 1.0
TEST_ROWS = 1000

LEARNERS: dict[str, Callable[[], Any]] = {
    "perceptron": comite.Perceptron,
    "mlp": comite.MLPClassifier,
    "lbfgs": lambda: comite.MLPClassifier(solver="lbfgs"),
    "adaboost": comite.AdaBoostClassifier,
    "svm": comite.SVC,
    "calibrated-svm": lambda: comite.SVC(probability=True),
    "committee": lambda: comite.CommitteeClassifier(kernel="rbf"),
}


class Shape(NamedTuple):
    row_count: int
    column_count: int
    class_count: int
    # The standard deviation of the class means, in units of the noise.
    separation: float
    # The number of non-zeros in a sparse row; 0 for dense data.
    non_zero_count: int = 0


SHAPES = {
    "tall": Shape(500_000, 20, 2, 0.3),
    "wide": Shape(2000, 20_000, 2, 0.15),
    "sparse": Shape(50_000, 100_000, 2, 0.5, non_zero_count=40),
    "classes": Shape(5000, 20, 1000, 1.2),
}


def generate_data(shape: Shape) -> tuple[Any, Any]:
    """Return the test rows, followed by the training rows."""
    rng, row_count = np.random.default_rng(0), TEST_ROWS + shape.row_count
    y = rng.permutation(row_count) % shape.class_count
    means = shape.separation * rng.standard_normal((shape.class_count, shape.column_count), "f4")
    if not shape.non_zero_count:
        return means[y] + rng.standard_normal((row_count, shape.column_count), "f4"), y
    # Log-uniform columns resemble the frequencies of words.
    rows = np.repeat(np.arange(row_count), shape.non_zero_count)
    columns = (shape.column_count ** rng.random(len(rows))).astype(int)
    values = np.exp(means[y[rows], columns] + rng.standard_normal(len(rows)) / 2) / 4
    return scipy.sparse.csr_array((values, (rows, columns)), (row_count, shape.column_count)), y


def measure_interrupt(model: Any, X: Any, y: Any, delay: float) -> float:
    """Return the seconds from SIGINT to KeyboardInterrupt; 0 if the fit ends before the signal."""
    timer = threading.Timer(delay, signal.raise_signal, [signal.SIGINT])
    signal_time = time.perf_counter() + delay
    try:
        timer.start()
        model.fit(X, y)
        timer.cancel()
        timer.join()
    except KeyboardInterrupt:
        return time.perf_counter() - signal_time
    return 0.0


def check_learner(name: str, shape_name: str, X: Any, y: Any) -> bool:
    """Print one row, and return whether it meets the targets."""
    X_train, y_train = X[TEST_ROWS:], y[TEST_ROWS:]
    model = LEARNERS[name]().set_params(time_limit=TIME_LIMIT)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        seconds = measure_time(lambda: model.fit(X_train, y_train)).seconds
    is_excused = any("preprocessing alone" in str(warning.message) for warning in caught)
    accuracy, chance = model.score(X[:TEST_ROWS], y[:TEST_ROWS]), 1 / len(model.classes_)
    latency = max(measure_interrupt(LEARNERS[name](), X_train, y_train, d) for d in SIGNAL_DELAYS)
    failures = {
        "late": seconds > MAX_FIT_SECONDS and not is_excused,
        "chance": accuracy <= chance + 2 * (chance * (1 - chance) / TEST_ROWS) ** 0.5,
        "slow Ctrl-C": latency > MAX_INTERRUPT_SECONDS,
    }
    result = ", ".join(failure for failure, has_failed in failures.items() if has_failed)
    fit_time = format_seconds(seconds) + (" (preprocessing)" if is_excused else "")
    print_row(
        [shape_name, name, fit_time, format_percent(accuracy), format_seconds(latency), result]
    )
    return not result


def select_names(names: dict[str, Any]) -> list[str]:
    return [name for name in names if name in sys.argv[1:]] or list(names)


def main() -> None:
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print_header(["data", "learner", "fit", "accuracy", "Ctrl-C", "failures"])
    results = []
    for shape_name in select_names(SHAPES):
        X, y = generate_data(SHAPES[shape_name])
        results += [check_learner(name, shape_name, X, y) for name in select_names(LEARNERS)]
    print()
    print_target("a better-than-chance model in 3 s, and Ctrl-C within 1 s", all(results))


if __name__ == "__main__":
    main()
