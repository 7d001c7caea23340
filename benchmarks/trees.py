"""Boosted trees versus LightGBM, with the same number of trees and leaves."""

import argparse
import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any, NamedTuple

import datasets
import lightgbm
import tables
from sklearn.metrics import log_loss

import comite

DEFAULT_SETS = ["magic", "electricity", "adult", "ijcnn1", "w8a", "satellite", "letter"]
SHARED_PARAMS = {"n_estimators": 100, "learning_rate": 0.1}
LEAF_COUNT = 31
MIN_LEAF_ROWS = 20


class Result(NamedTuple):
    fit_seconds: float
    predict_seconds: float
    loss: float


def create_models(thread_count: int) -> tuple[Any, Any]:
    """Create Comite's model and LightGBM's. Both use every column, and neither trains folds."""
    model = comite.BoostedTreesClassifier(
        **SHARED_PARAMS,
        max_leaf_nodes=LEAF_COUNT,
        min_samples_leaf=MIN_LEAF_ROWS,
        max_features=1.0,
        early_stopping=False,
        calibrate=False,
        n_jobs=thread_count,
    )
    baseline = lightgbm.LGBMClassifier(
        **SHARED_PARAMS,
        num_leaves=LEAF_COUNT,
        min_child_samples=MIN_LEAF_ROWS,
        n_jobs=thread_count,
        verbose=-1,
    )
    return model, baseline


def measure_model(model: Any, data: datasets.Split, clock: Callable[[], float]) -> Result:
    start = clock()
    model.fit(data.X, data.y)
    middle = clock()
    probabilities = model.predict_proba(data.X_test)
    end = clock()
    return Result(middle - start, end - middle, log_loss(data.y_test, probabilities))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=DEFAULT_SETS, help="sets of large/")
    parser.add_argument(
        "--threads", type=int, default=1, help="1 measures CPU time, and more measure wall time"
    )
    arguments = parser.parse_args()
    clock = time.process_time if arguments.threads == 1 else time.perf_counter
    tables.print_header(
        ["set", "LightGBM's fit", "fit", "speedup", "predict speedup", "its log loss", "log loss"]
    )
    fit_speedups, predict_speedups = [], []
    for name in arguments.sets:
        data = datasets.load_preprocessed(name)
        result, baseline = (
            measure_model(model, data, clock) for model in create_models(arguments.threads)
        )
        fit_speedups.append(baseline.fit_seconds / result.fit_seconds)
        predict_speedups.append(baseline.predict_seconds / result.predict_seconds)
        times = [tables.format_seconds(each.fit_seconds) for each in (baseline, result)]
        speedups = [f"{values[-1]:.1f}×" for values in (fit_speedups, predict_speedups)]
        tables.print_row([name, *times, *speedups, f"{baseline.loss:.4f}", f"{result.loss:.4f}"])
    print(f"\n{tables.format_speedups('Fit', fit_speedups)}")
    print(f"{tables.format_speedups('Predict', predict_speedups)}\n")
    tables.print_target("no slower than LightGBM to fit", geometric_mean(fit_speedups) >= 1)
    tables.print_target("no slower than LightGBM to predict", geometric_mean(predict_speedups) >= 1)


if __name__ == "__main__":
    main()
