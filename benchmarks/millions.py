"""Millions of rows: time, error and memory on generated clusters, versus scalable baselines."""

import argparse
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import tables
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from comite import CommitteeClassifier

COLUMN_COUNT, CLUSTER_COUNT, CLUSTER_STD, LABEL_NOISE = 20, 4000, 0.7, 0.05

LEARNERS = {
    "committee": CommitteeClassifier,
    "boosting": HistGradientBoostingClassifier,
    "Nystroem": lambda: make_pipeline(
        Nystroem(n_components=500, random_state=0), RidgeClassifier(copy_X=False)
    ),
}


def make_clusters(row_count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Generate overlapping Gaussian clusters, each of a random class, with label noise."""
    shared_rng, rng = np.random.default_rng(0), np.random.default_rng(seed)
    centers = shared_rng.standard_normal((CLUSTER_COUNT, COLUMN_COUNT), np.float32)
    classes = shared_rng.integers(2, size=CLUSTER_COUNT)
    cluster = rng.integers(CLUSTER_COUNT, size=row_count)
    X = rng.standard_normal((row_count, COLUMN_COUNT), np.float32)
    X *= CLUSTER_STD
    for column in range(COLUMN_COUNT):
        X[:, column] += centers[cluster, column]
    return X, classes[cluster] ^ (rng.random(row_count) < LABEL_NOISE)


class Measurement(NamedTuple):
    fit_seconds: float
    error: float
    data_megabytes: float
    peak_megabytes: float


def measure_fit(learner: str, row_count: int) -> Measurement:
    (X, y), (X_test, y_test) = make_clusters(row_count, 1), make_clusters(50_000, 2)
    model, seconds = tables.measure_time(lambda: LEARNERS[learner]().fit(X, y))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    error = float(np.mean(model.predict(X_test) != y_test))
    return Measurement(seconds, error, X.nbytes / 1e6, peak_bytes / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", default=list(LEARNERS))
    parser.add_argument("--rows", nargs="+", type=int, default=[200_000, 2_000_000])
    arguments = parser.parse_args()
    tables.print_header(["learner", "rows", "fit", "error", "data", "peak memory"])
    results = []
    # One process per fit, to isolate its peak memory.
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for learner in arguments.learners:
            for row_count in arguments.rows:
                result = pool.submit(measure_fit, learner, row_count).result()
                fit = [
                    tables.format_seconds(result.fit_seconds),
                    tables.format_percent(result.error),
                ]
                memory = [f"{result.data_megabytes:.0f} MB", f"{result.peak_megabytes:.0f} MB"]
                tables.print_row([learner, f"{row_count:,}", *fit, *memory])
                if learner == "committee":
                    results.append(result)
    if len(results) > 1:
        print()
        first, *_, last = results
        growth = arguments.rows[-1] / arguments.rows[0]
        tables.print_target(
            "time at most 1.3× in proportion to the rows",
            last.fit_seconds <= 1.3 * growth * first.fit_seconds,
        )
        tables.print_target("more rows lower the error", last.error < first.error)
        tables.print_target(
            "memory under 4× the data plus 300 MB",
            all(result.peak_megabytes < 4 * result.data_megabytes + 300 for result in results),
        )


if __name__ == "__main__":
    main()
