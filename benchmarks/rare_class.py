"""A rare class: the recall on new rows that `threshold="recall=0.9"` achieves, for each learner."""

import argparse
import warnings

import numpy as np
import tables

import comite

ROW_COUNT, POSITIVE_COUNT, TEST_ROW_COUNT, COLUMN_COUNT = 20_000, 50, 3000, 6
MIN_RECALL, MAX_RECALL = 0.87, 0.95

LEARNERS = {
    "committee": comite.CommitteeClassifier,
    "kernel-perceptron": comite.KernelPerceptron,
    "perceptron": comite.Perceptron,
    "mlp": comite.MLPClassifier,
    "adaboost": comite.AdaBoostClassifier,
    "svm": comite.SVC,
    "boosted-trees": comite.BoostedTreesClassifier,
}


def make_rows(row_count: int, positive_count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Generate two Gaussian classes whose means differ by 1 in each column."""
    rng = np.random.default_rng(seed)
    y = (rng.permutation(row_count) < positive_count).astype(int)
    return rng.normal(size=(row_count, COLUMN_COUNT)) + y[:, None], y


def measure_recall(learner: str, seed: int) -> tuple[float, bool]:
    """Return the recall on new positives, and whether a warning gave its interval."""
    model = LEARNERS[learner](threshold="recall=0.9", random_state=seed)
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always")
        model.fit(*make_rows(ROW_COUNT, POSITIVE_COUNT, 2 * seed))
    positives, _ = make_rows(TEST_ROW_COUNT, TEST_ROW_COUNT, 2 * seed + 1)
    has_warning = any("interval" in str(record.message) for record in records)
    return model.predict(positives).mean(), has_warning


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    arguments = parser.parse_args()
    tables.print_header(["learner", "mean recall", "minimum", "maximum", "warnings"])
    means = []
    for learner in arguments.learners:
        results = [measure_recall(learner, seed) for seed in range(arguments.seeds)]
        recalls, has_warning = np.array(results).T
        means.append(recalls.mean())
        statistics = (f"{value:.3f}" for value in (recalls.mean(), recalls.min(), recalls.max()))
        tables.print_row([learner, *statistics, int(has_warning.sum())])
    print()
    tables.print_target(
        f"every learner's mean recall is from {MIN_RECALL} to {MAX_RECALL}",
        all(MIN_RECALL <= mean <= MAX_RECALL for mean in means),
    )


if __name__ == "__main__":
    main()
