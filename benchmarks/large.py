"""Large raw tables with default parameters: the full fit versus one untuned SVC fit."""

import argparse

import datasets
import numpy as np
import sklearn.svm
import sklearnex.svm
import tables
from accuracy import create_svc_search
from sklearn.metrics import balanced_accuracy_score, recall_score

from comite import CommitteeClassifier

# If the baseline takes under FAST_BASELINE_SECONDS, the fit may take MAX_SLOWDOWN times as long.
FAST_BASELINE_SECONDS, MAX_SLOWDOWN = 2, 5


def evaluate_dataset(name: str) -> bool:
    """Print a data set's results, and return whether it meets the targets."""
    raw = datasets.load_large(name)
    data = datasets.load_preprocessed(name, raw)
    # scikit-learn needs minutes for mnist, so scikit-learn-intelex is the baseline there.
    baseline = (sklearnex.svm if name == "mnist" else sklearn.svm).SVC(cache_size=2000)
    _, baseline_seconds = tables.measure_time(lambda: baseline.fit(data.X, data.y))
    baseline_error = np.mean(baseline.predict(data.X_test) != data.y_test)
    model, fit_seconds = tables.measure_time(lambda: CommitteeClassifier().fit(raw.X, raw.y))
    error = unpartitioned_error = np.mean(model.predict(raw.X_test) != raw.y_test)
    if model.best_params_["cell_size"]:
        unpartitioned = CommitteeClassifier(cell_size=0).fit(raw.X, raw.y)
        unpartitioned_error = np.mean(unpartitioned.predict(raw.X_test) != raw.y_test)
    errors = map(tables.format_percent, [baseline_error, error, model.held_out_error_])
    partitioning = "no"
    if model.best_params_["cell_size"]:
        partitioning = f"yes; {tables.format_percent(unpartitioned_error)} without"
    times = map(tables.format_seconds, [baseline_seconds, fit_seconds])
    tables.print_row([name, len(raw.y), *times, *errors, partitioning])
    max_slowdown = MAX_SLOWDOWN if baseline_seconds < FAST_BASELINE_SECONDS else 1
    is_fast_enough = fit_seconds < baseline_seconds * max_slowdown
    return bool(is_fast_enough and error <= min(baseline_error, unpartitioned_error) + 0.002)


def evaluate_imbalanced() -> None:
    """Evaluate class weights and a threshold on a set with 2% positives."""
    raw = datasets.load_large("mammography")
    data = datasets.load_preprocessed("mammography", raw)
    baseline = create_svc_search(data.X, class_weight="balanced")
    baseline.set_params(scoring="balanced_accuracy").fit(data.X, data.y)
    baseline_score = balanced_accuracy_score(raw.y_test, baseline.predict(data.X_test))
    model = CommitteeClassifier(class_weight="balanced").fit(raw.X, raw.y)
    score = balanced_accuracy_score(raw.y_test, model.predict(raw.X_test))
    print(f"\nBalanced accuracy on mammography: {score:.2%}; searched SVC {baseline_score:.2%}.")
    model = CommitteeClassifier(threshold="recall=0.9").fit(raw.X, raw.y)
    recall, positive_count = recall_score(raw.y_test, model.predict(raw.X_test)), raw.y_test.sum()
    print(f"A threshold for 90% recall finds {recall:.2%} of {positive_count} test positives.\n")
    tables.print_target("balanced accuracy within 2 points", score >= baseline_score - 0.02)
    tables.print_target(
        "recall within two standard errors",
        abs(recall - 0.9) <= 2 * np.sqrt(0.9 * 0.1 / positive_count),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*")
    names = parser.parse_args().sets or datasets.list_names("large")
    tables.print_header(
        ["set", "rows", "SVC fit", "full fit", "SVC error", "error", "estimate", "partitions"]
    )
    missed = [name for name in names if not evaluate_dataset(name)]
    if "mammography" in names:
        evaluate_imbalanced()
    tables.print_target(f"time and error on every set {' '.join(missed)}".strip(), not missed)


if __name__ == "__main__":
    main()
