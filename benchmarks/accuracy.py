"""Accuracy with default parameters: the committee on raw small tables versus tuned baselines."""

import argparse
import warnings
from collections import defaultdict
from statistics import geometric_mean

import datasets
import numpy as np
import pandas as pd
import tables
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, StratifiedKFold
from sklearn.svm import SVC

from comite import CommitteeClassifier

# Sets with fewer rows are noisy, so their folds are drawn many times.
SMALL_SET_ROWS = 200
SMALL_SET_REPEATS = 10

# Boosting would take most of an hour on the few sets that are wider.
MAX_BOOSTING_COLUMNS = 1000

LEARNERS = ["committee", "searched SVC", "SVC", "boosting"]


def create_svc_search(X: np.ndarray, **params: object) -> GridSearchCV:
    """Create the grid search for preprocessed X, which is its fastest configuration."""
    scale = 1 / (X.shape[1] * X.var())
    grid = {
        "C": [0.3, 1, 3, 10, 100],
        "gamma": [scale * 4.0**exponent for exponent in range(-2, 3)],
    }
    return GridSearchCV(SVC(cache_size=2000, **params), grid, cv=3, n_jobs=-1)


def predict_calibrated(search: GridSearchCV, data: datasets.Split, class_count: int) -> np.ndarray:
    # A splitter, because an integer cv is rejected for a class with fewer rows.
    folds = list(StratifiedKFold(5).split(data.X, data.y))
    model = CalibratedClassifierCV(clone(search.best_estimator_), cv=folds).fit(data.X, data.y)
    probabilities = np.zeros((len(data.y_test), class_count))
    probabilities[:, model.classes_] = model.predict_proba(data.X_test)
    return probabilities


def evaluate_fold(raw: datasets.Split, class_count: int) -> dict[str, float]:
    preprocessor = datasets.create_preprocessor()
    X, preprocessing_seconds = tables.measure_time(lambda: preprocessor.fit_transform(raw.X))
    preprocessed = datasets.Split(X, raw.y, preprocessor.transform(raw.X_test), raw.y_test)
    models = [CommitteeClassifier(), create_svc_search(X), SVC(), HistGradientBoostingClassifier()]
    metrics = {}
    for name, model in zip(LEARNERS, models, strict=True):
        if name == "boosting" and X.shape[1] > MAX_BOOSTING_COLUMNS:
            metrics |= {"boosting time": np.nan, "boosting error": np.nan}
            continue
        data, extra_seconds = (
            (raw, 0.0) if name == "committee" else (preprocessed, preprocessing_seconds)
        )
        metrics[f"{name} time"] = (
            tables.measure_time(lambda m=model, d=data: m.fit(d.X, d.y)).seconds + extra_seconds
        )
        metrics[f"{name} error"] = np.mean(model.predict(data.X_test) != data.y_test)
    probabilities, baseline_probabilities = (
        models[0].predict_proba(raw.X_test),
        predict_calibrated(models[1], preprocessed, class_count),
    )
    metrics["log loss"] = log_loss(raw.y_test, probabilities, labels=range(class_count))
    metrics["baseline log loss"] = log_loss(
        raw.y_test, baseline_probabilities, labels=range(class_count)
    )
    metrics["estimate"] = models[0].held_out_error_
    return metrics


def evaluate_dataset(name: str, seed: int) -> dict[str, float]:
    X, y = datasets.load_small(name)
    repeats = SMALL_SET_REPEATS if len(y) < SMALL_SET_ROWS else 1
    folds = defaultdict(list)
    for train, test in RepeatedStratifiedKFold(
        n_splits=5, n_repeats=repeats, random_state=seed
    ).split(X, y):
        raw = datasets.Split(X.iloc[train], y[train], X.iloc[test], y[test])
        for metric, value in evaluate_fold(raw, y.max() + 1).items():
            folds[metric].append(value)
    shuffled = CommitteeClassifier().fit(X, np.random.RandomState(seed).permutation(y))
    majority_error = 1 - np.bincount(y).max() / len(y)
    means = {metric: float(np.mean(values)) for metric, values in folds.items()}
    return means | {"shuffled bias": shuffled.held_out_error_ - majority_error}


def format_results(row: pd.Series) -> list[str]:
    errors = [tables.format_percent(row[f"{name} error"]) for name in LEARNERS]
    times = [tables.format_seconds(row[f"{name} time"]) for name in LEARNERS[:2]]
    losses = [f"{row[name]:.3f}" for name in ["log loss", "baseline log loss"]]
    return [*errors, tables.format_percent(row["estimate"]), *times, *losses]


def print_summary(results: pd.DataFrame) -> None:
    mean = results.mean()
    tables.print_row(["mean", *format_results(results.mean(skipna=False))])
    print()
    for baseline in LEARNERS[1:]:
        differences = (results["committee error"] - results[f"{baseline} error"]).dropna().round(6)
        speedups = list((results[f"{baseline} time"] / results["committee time"]).dropna())
        wins, losses = sum(differences < 0), sum(differences > 0)
        counts = f"{wins} wins, {sum(differences == 0)} ties, {losses} losses"
        speed = tables.format_speedups("Speed", speedups)
        worst = 100 * differences.max()
        print(f"- Against {baseline}: {counts}, worst {worst:+.2f} points. {speed}")
    shuffled = 100 * mean["shuffled bias"]
    print(f"- On shuffled labels, estimate minus majority-class error: {shuffled:+.2f} points.\n")
    differences = results["committee error"] - results["searched SVC error"]
    tables.print_target("mean error at most 9.1%", mean["committee error"] <= 0.091)
    tables.print_target(
        "more wins than losses, none by 3 points",
        sum(differences < 0) > sum(differences > 0) and differences.max() <= 0.03,
    )
    tables.print_target(
        "10× faster than the search",
        geometric_mean(results["searched SVC time"] / results["committee time"]) >= 10,
    )
    tables.print_target("log loss no worse", mean["log loss"] <= mean["baseline log loss"])
    tables.print_target(
        "estimate within 0.7 points", abs(mean["estimate"] - mean["committee error"]) <= 0.007
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--seed", type=int, default=1, help="the seed of the folds")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    # The search's worker processes start once, and that should not count against one set.
    create_svc_search(np.eye(6)).fit(np.eye(6), [0, 1] * 3)
    tables.print_header(
        ["set", *LEARNERS, "estimate", "time", "search time", "log loss", "search log loss"]
    )
    results = {}
    for name in arguments.sets or datasets.list_names("small"):
        results[name] = pd.Series(evaluate_dataset(name, arguments.seed))
        tables.print_row([name, *format_results(results[name])])
    print_summary(pd.DataFrame(results).T)


if __name__ == "__main__":
    main()
