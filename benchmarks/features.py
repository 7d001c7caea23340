"""Each feature of the committee versus its scikit-learn counterpart, on generated data."""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import scipy.sparse
import tables
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.inspection import permutation_importance
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import comite
from comite import CommitteeClassifier, KernelPerceptron

FIXED_PARAMS = {
    "kernel": "rbf",
    "gamma": "scale",
    "softness": 0.3,
    "scaling": "standard",
    "calibrate": False,
}
FIXED_SPEC = "committee:" + ",".join(f"{key}={value}" for key, value in FIXED_PARAMS.items())

BINARY = Path(__file__).parents[1] / "target/release/comite"

# A feature's name, the Comite call, and the baseline call.
Case = tuple[str, Callable[[], object], Callable[[], object]]


def make_dataset(row_count: int, class_count: int = 2) -> tuple[np.ndarray, np.ndarray]:
    X, y = make_classification(
        row_count, 20, n_informative=12, n_classes=class_count, flip_y=0.05, random_state=0
    )
    return StandardScaler().fit_transform(X), y


def create_committee(**overrides: object) -> CommitteeClassifier:
    return CommitteeClassifier(**FIXED_PARAMS | overrides)


def create_svc(**overrides: object) -> SVC:
    return SVC(cache_size=2000, **overrides)


def list_cases(
    name: str,
    model: BaseEstimator,
    baseline: BaseEstimator,
    X: object,
    y: np.ndarray,
    method: str = "predict",
) -> Iterator[Case]:
    yield f"{name}: fit", lambda: model.fit(X, y), lambda: baseline.fit(X, y)
    yield (
        f"{name}: {method}",
        lambda: getattr(model, method)(X[:2000]),
        lambda: getattr(baseline, method)(X[:2000]),
    )


def list_training_cases(row_count: int) -> Iterator[Case]:
    X, y = make_dataset(row_count)
    for kernel in ["rbf", "laplace", "poly", "linear"]:
        baseline = create_svc(kernel=kernel.replace("laplace", "rbf"), coef0=1)
        yield from list_cases(kernel, create_committee(kernel=kernel), baseline, X, y)
    for combine in ["vote", "weighted-vote"]:
        yield from list_cases(combine, create_committee(combine=combine), create_svc(), X, y)
    yield from list_cases("one perceptron", KernelPerceptron(**FIXED_PARAMS), create_svc(), X, y)
    calibrated = CalibratedClassifierCV(create_svc(), ensemble=False)
    yield from list_cases(
        "probabilities", create_committee(calibrate=True), calibrated, X, y, "predict_proba"
    )
    yield from list_cases(
        "50 classes", create_committee(), create_svc(), *make_dataset(row_count, 50)
    )
    weights = np.random.default_rng(0).lognormal(size=row_count)
    yield (
        "weights: fit",
        lambda: create_committee().fit(X, y, weights),
        lambda: create_svc().fit(X, y, weights),
    )


def list_input_cases(row_count: int) -> Iterator[Case]:
    X, y = make_dataset(row_count)
    frame = pd.DataFrame(X).add_prefix("c")
    for name in frame.columns[:10]:
        frame[name] = [f"level {level}" for level in (2 * frame[name]).round().astype(int)]
    yield from list_cases(
        "text columns",
        create_committee(),
        make_pipeline(datasets.create_preprocessor(), create_svc()),
        frame,
        y,
    )
    bins = (20 * X).astype(int) % 200 + 200 * np.arange(20)
    sparse = scipy.sparse.csr_matrix((np.ones(X.size), bins.ravel(), 20 * np.arange(row_count + 1)))
    yield from list_cases("sparse", create_committee(scaling="none"), create_svc(), sparse, y)


def save_atomically(model: BaseEstimator, path: Path) -> None:
    """Save with Comite's durability: a crash leaves either the old file or the new one."""
    temporary_path = path.with_suffix(".tmp")
    with temporary_path.open("wb") as file:
        pickle.dump(model, file)
        file.flush()
        os.fsync(file.fileno())
    temporary_path.replace(path)
    descriptor = os.open(path.parent, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def list_model_cases(row_count: int, directory: Path) -> Iterator[Case]:
    X, y = make_dataset(row_count)
    model, baseline = create_committee().fit(X, y), create_svc().fit(X, y)
    yield "one row", lambda: model.predict(X[:1]), lambda: baseline.predict(X[:1])
    yield (
        "pickle and unpickle",
        lambda: pickle.loads(pickle.dumps(model)),
        lambda: pickle.loads(pickle.dumps(baseline)),
    )
    model_path, pickle_path = directory / "model.comite", directory / "model.pickle"
    yield (
        "save",
        lambda: model.save(model_path),
        lambda: pickle_path.write_bytes(pickle.dumps(baseline)),
    )
    yield (
        "save, versus a synced pickle",
        lambda: model.save(model_path),
        lambda: save_atomically(baseline, pickle_path),
    )
    yield "load", lambda: comite.load(model_path), lambda: pickle.loads(pickle_path.read_bytes())


def list_cli_cases(
    row_count: int, directory: Path, program: list[str], name: str
) -> Iterator[Case]:
    """Compare a CLI process, startup included, with calls in a running process."""
    X, y = make_dataset(row_count)
    data, model_path = directory / "data.csv", directory / "data.comite"
    baseline = make_pipeline(StandardScaler(), create_svc())
    pd.DataFrame(X).add_prefix("c").assign(label=y).to_csv(data, index=False)

    def create_cli_call(*arguments: object) -> Callable[[], object]:
        command = [*program, *map(str, arguments)]
        return lambda: subprocess.run(command, check=True, capture_output=True)

    def compute_importance() -> object:
        X, y = datasets.read_csv(data)
        return permutation_importance(baseline, X[:1000], y[:1000], n_repeats=1)

    yield (
        f"{name} train",
        create_cli_call("train", data, "-l", FIXED_SPEC, "-o", model_path),
        lambda: baseline.fit(*datasets.read_csv(data)),
    )
    yield (
        f"{name} predict",
        create_cli_call("predict", model_path, data),
        lambda: baseline.predict(datasets.read_csv(data)[0]),
    )
    yield (
        f"{name} evaluate --report",
        create_cli_call("evaluate", model_path, data, "--report", directory / "r.html"),
        compute_importance,
    )
    compare = create_cli_call("compare", data, "-l", FIXED_SPEC, "--folds", 4)
    yield (
        f"{name} compare",
        compare,
        lambda: cross_validate(clone(baseline), *datasets.read_csv(data), cv=4, n_jobs=-1),
    )


def measure_cases(row_count: int) -> dict[str, tuple[float, float]]:
    results = {}
    with tempfile.TemporaryDirectory() as name:
        for group in [
            list_training_cases(row_count),
            list_input_cases(row_count),
            list_model_cases(row_count, Path(name)),
            list_cli_cases(
                row_count, Path(name), [sys.executable, "-m", "comite"], "python -m comite"
            ),
            list_cli_cases(row_count, Path(name), [str(BINARY)], "comite"),
        ]:
            for feature, call, baseline_call in group:
                seconds = tables.measure_best_time(call).seconds
                results[feature] = (
                    seconds,
                    tables.measure_best_time(baseline_call).seconds / seconds,
                )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[500, 15_000])
    row_counts = parser.parse_args().rows
    subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=BINARY.parents[2], check=True)
    warnings.filterwarnings("ignore", module="sklearn")
    results = [measure_cases(row_count) for row_count in row_counts]
    columns = [name for count in row_counts for name in [f"{count:,} rows", "times faster"]]
    tables.print_header(["feature", *columns])
    for feature in results[0]:
        row = [feature]
        for seconds, speedup in (result[feature] for result in results):
            row += [tables.format_seconds(seconds), f"{speedup:.1f}×"]
        tables.print_row(row)


if __name__ == "__main__":
    main()
