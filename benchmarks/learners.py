"""The perceptron, MLP, AdaBoost and SVM versus scikit-learn's classes, with the same parameters."""

import argparse
import warnings
from collections.abc import Iterator
from statistics import geometric_mean, mean
from typing import Any

import datasets
import numpy as np
import scipy.sparse
import tables
from sklearn import ensemble, linear_model, neural_network, svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold, cross_val_score

import comite

ESTIMATOR_PAIRS: dict[str, tuple[Any, Any]] = {
    "perceptron": (comite.Perceptron, linear_model.Perceptron),
    "mlp": (comite.MLPClassifier, neural_network.MLPClassifier),
    "adaboost": (comite.AdaBoostClassifier, ensemble.AdaBoostClassifier),
    "svm": (comite.SVC, svm.SVC),
}

# Equal epoch counts, so that the stopping criterion does not affect the times.
TIMING_PARAMS: dict[str, dict[str, Any]] = {
    "perceptron": {"max_iter": 10, "tol": None},
    "mlp": {"max_iter": 10},
    "adaboost": {},
    "svm": {"cache_size": 2000},
}

# A perceptron's error varies by several percentage points between seeds.
SEED_COUNTS = {"perceptron": 10, "mlp": 1, "adaboost": 1}


def load_small_matrix(name: str) -> tuple[np.ndarray, np.ndarray]:
    X, y = datasets.load_small(name)
    return np.ascontiguousarray(datasets.create_preprocessor().fit_transform(X), np.float64), y


def compare_accuracy(learners: list[str], dataset_names: list[str]) -> None:
    """Print the mean error over the small sets, with default parameters and the same 5 folds."""
    data = [load_small_matrix(name) for name in dataset_names or datasets.list_names("small")]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    tables.print_header(["learner", "scikit-learn's error", "error"])
    for learner in (learner for learner in learners if learner in SEED_COUNTS):
        error, baseline_error = (
            mean(
                1 - cross_val_score(estimator_class(random_state=seed), X, y, cv=folds).mean()
                for X, y in data
                for seed in range(SEED_COUNTS[learner])
            )
            for estimator_class in ESTIMATOR_PAIRS[learner]
        )
        tables.print_row([learner, *map(tables.format_percent, [baseline_error, error])])


def compute_dual_objective(model: Any, gamma: float) -> float:
    """Return the dual objective, summed over the class pairs."""
    offsets = np.cumsum([0, *model.n_support_])
    coefficients, total = model.dual_coef_, 0.0
    for first, second in zip(*np.triu_indices(len(offsets) - 1, 1), strict=True):
        rows_a, rows_b = (np.arange(*offsets[index : index + 2]) for index in (first, second))
        signed = np.concatenate([coefficients[second - 1, rows_a], coefficients[first, rows_b]])
        kernel = rbf_kernel(model.support_vectors_[np.concatenate([rows_a, rows_b])], gamma=gamma)
        total += np.abs(signed).sum() - signed @ kernel @ signed / 2
    return float(total)


def compare_solutions(learners: list[str], dataset_names: list[str]) -> None:
    """Compare the SVM's test predictions and dual objective with scikit-learn's."""
    agreements, differences = [], []
    for name in dataset_names or datasets.list_names("small"):
        X, y = load_small_matrix(name)
        train_size = len(y) * 2 // 3
        X_train, y_train, X_test = X[:train_size], y[:train_size], X[train_size:]
        gamma = 1 / (X.shape[1] * X_train.var())
        for C in (1, 100):
            models = [cls(C=C).fit(X_train, y_train) for cls in ESTIMATOR_PAIRS["svm"]]
            agreements.append(np.mean(np.equal(*(model.predict(X_test) for model in models))))
            objective, expected = (compute_dual_objective(model, gamma) for model in models)
            differences.append(abs(objective / expected - 1))
    print(f"\nMinimum agreement {tables.format_percent(min(agreements))};", end=" ")
    print(f"maximum relative difference {max(differences):.1e}.\n")
    tables.print_target("99.5% of predictions on every set", min(agreements) >= 0.995)
    tables.print_target("the dual objective within 0.1%", max(differences) <= 1e-3)


def load_speed_cases(
    dataset_names: list[str],
) -> Iterator[tuple[str, datasets.Split, np.ndarray | None]]:
    for name in dataset_names or ["wdbc", "digits", "magic", "letter", "w8a"]:
        if name in datasets.list_names("small"):
            X, y = load_small_matrix(name)
            yield name, datasets.Split(X, y, X, y), None
        elif name == "w8a":
            raw = datasets.load_large(name)
            X, X_test = (scipy.sparse.csr_matrix(np.asarray(X, float)) for X in (raw.X, raw.X_test))
            yield "w8a, sparse", datasets.Split(X, raw.y, X_test, raw.y_test), None
        else:
            data = datasets.load_preprocessed(name)
            weights = np.random.RandomState(0).uniform(0.5, 2, len(data.y))
            yield (f"{name}, weighted", data, weights) if name == "magic" else (name, data, None)


def measure_calls(
    model: Any, data: datasets.Split, weights: Any, names: list[str]
) -> dict[str, tables.Timing]:
    has_probabilities = hasattr(model, "n_estimators") or hasattr(model, "activation")
    score_method = "predict_proba" if has_probabilities else "decision_function"
    row = data.X_test[:1]
    calls = {
        "fit": lambda: model.fit(data.X, data.y, sample_weight=weights),
        "predict": lambda: model.predict(data.X_test),
        "scores": lambda: getattr(model, score_method)(data.X_test),
        "one row": lambda: [model.predict(row) for _ in range(20)],
    }
    return {name: tables.measure_best_time(calls[name]) for name in names}


def compare_speed(learners: list[str], dataset_names: list[str]) -> None:
    """Print the speedup of each call over scikit-learn."""
    names = ["fit", "predict", "scores", "one row"]
    tables.print_header(["learner", "set", "baseline fit", "fit", "ratio", *names[1:]])
    for name, data, weights in load_speed_cases(dataset_names):
        for learner in learners:
            timings, baseline = (
                measure_calls(estimator_class(**TIMING_PARAMS[learner]), data, weights, names)
                for estimator_class in ESTIMATOR_PAIRS[learner]
            )
            times = [tables.format_seconds(each["fit"].seconds) for each in (baseline, timings)]
            speedups = [f"{baseline[call].seconds / timings[call].seconds:.1f}×" for call in names]
            tables.print_row([learner, name, *times, *speedups])


def compare_solver(learners: list[str], dataset_names: list[str]) -> None:
    """Compare the SVM with scikit-learn-intelex's on the solver-speed sets."""
    import sklearnex.svm

    tables.print_header(["set", "intelex fit", "fit", "ratio", "predict ratio", "same predictions"])
    fit_speedups = []
    for name in dataset_names or datasets.SOLVER_SOFTNESS:
        data = datasets.load_preprocessed(name)
        params = {"C": 3, "gamma": datasets.compute_scale_gamma(data.X), "cache_size": 2000}
        timings, baseline = (
            measure_calls(estimator_class(**params), data, None, ["fit", "predict"])
            for estimator_class in (comite.SVC, sklearnex.svm.SVC)
        )
        speedups = {call: baseline[call].seconds / timings[call].seconds for call in timings}
        fit_speedups.append(speedups["fit"])
        times = [tables.format_seconds(each["fit"].seconds) for each in (baseline, timings)]
        ratios = [f"{speedup:.1f}×" for speedup in speedups.values()]
        matches = timings["predict"].result == baseline["predict"].result
        tables.print_row([name, *times, *ratios, tables.format_percent(np.mean(matches))])
    print(f"\n{tables.format_speedups('Fit', fit_speedups)}\n")
    tables.print_target("faster than intelex", geometric_mean(fit_speedups) > 1)


def main() -> None:
    benchmarks = {
        "agreement": compare_solutions,
        "accuracy": compare_accuracy,
        "speed": compare_speed,
        "solver": compare_solver,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=benchmarks, help="one table")
    parser.add_argument(
        "--learners", nargs="+", choices=ESTIMATOR_PAIRS, default=list(ESTIMATOR_PAIRS)
    )
    parser.add_argument("--sets", nargs="+", default=[], help="with --only, these sets alone")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in [arguments.only] if arguments.only else benchmarks:
        benchmarks[name](arguments.learners, arguments.sets)


if __name__ == "__main__":
    main()
