"""The CLI's metrics against scikit-learn, and its significance tests against SciPy."""

import io
import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.datasets import make_classification

LEARNERS = [f"committee:kernel=rbf,gamma={gamma},softness=1" for gamma in (0.01, 0.3, 30)]


def write_dataset(path, row_count, class_count=2, seed=0):
    X, y = make_classification(
        row_count, 5, n_informative=3, n_classes=class_count, flip_y=0.2, random_state=seed
    )
    # Rounding produces tied scores.
    frame = pd.DataFrame(X.round(), columns=list("abcde"))
    frame["w"] = np.random.default_rng(seed).uniform(0, 3, row_count).round(2)
    frame["class"] = y
    frame.to_csv(path, index=False)
    return frame


def adjust_holm(p_values):
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]


@pytest.mark.parametrize(
    ("class_count", "flags"), [(2, []), (2, ["--positive", 0, "--threshold", 0.3]), (4, [])]
)
def test_metrics_agree_with_scikit_learn(run_cli, tmp_path, class_count, flags):
    frame = write_dataset(tmp_path / "data.csv", 600, class_count)
    frame[:200].to_csv(tmp_path / "train.csv", index=False)
    run_cli("train", "train.csv", "--ignore", "w", "-o", "m", *flags)
    output = pd.read_csv(io.StringIO(run_cli("predict", "m", "data.csv", "--proba")))
    actual = json.loads(run_cli("evaluate", "m", "data.csv", "--weight=w", "--json"))

    y, predicted, proba = frame["class"], output["prediction"], output.iloc[:, 1:].to_numpy()
    weight_kwargs = {"sample_weight": frame["w"]}
    scored_classes = [int(actual["positive"])] if class_count == 2 else range(class_count)

    def average_one_vs_rest(score):
        return np.mean(
            [score(y == label, proba[:, label], **weight_kwargs) for label in scored_classes]
        )

    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        y, predicted, **weight_kwargs
    )
    expected = {
        "error": 1 - metrics.accuracy_score(y, predicted, **weight_kwargs),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted, **weight_kwargs),
        "log_loss": metrics.log_loss(y, proba, **weight_kwargs),
        "auc": average_one_vs_rest(metrics.roc_auc_score),
        "average_precision": average_one_vs_rest(metrics.average_precision_score),
        "f1": f1[list(scored_classes)].mean(),
        "mcc": metrics.matthews_corrcoef(y, predicted, **weight_kwargs),
    }
    assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=1e-9)
    assert np.allclose(actual["confusion"], metrics.confusion_matrix(y, predicted, **weight_kwargs))
    assert [entry["precision"] for entry in actual["per_class"]] == pytest.approx(precision)
    assert [entry["recall"] for entry in actual["per_class"]] == pytest.approx(recall)


# These cover Wilcoxon's exact test with and without ties, and its normal approximation.
@pytest.mark.parametrize(
    ("dataset_count", "row_count", "metric"),
    [(7, 30, "error"), (20, 30, "error"), (20, 60, "log_loss"), (55, 30, "log_loss")],
)
def test_significance_agrees_with_scipy(run_cli, tmp_path, dataset_count, row_count, metric):
    names = [f"{seed}.csv" for seed in range(dataset_count)]
    for seed, name in enumerate(names):
        write_dataset(tmp_path / name, row_count, seed=seed)
    flags = [f"-l{learner}" for learner in LEARNERS] + ["--folds=3", "--repeats=2", "--json"]
    actual = json.loads(run_cli("compare", *names, *flags, "--metric", metric))
    folds = np.array([[fold[metric] for fold in entry["folds"]] for entry in actual["results"]])
    folds = folds.reshape(dataset_count, len(LEARNERS), 6)
    pairs = list(itertools.combinations(range(len(LEARNERS)), 2))

    def assert_p_values(test, data, expected):
        entries = [
            entry for entry in actual["tests"] if (entry["test"], entry["data"]) == (test, data)
        ]
        assert [entry["p_value"] for entry in entries] == pytest.approx(expected, rel=1e-7)
        if test != "friedman":
            assert [entry["p_holm"] for entry in entries] == pytest.approx(
                adjust_holm(expected), rel=1e-7
            )

    def compute_corrected_t(differences):
        if not differences.any():
            return 1
        # With three folds, a fold tests half as many rows as it trains on.
        statistic = stats.ttest_1samp(differences, 0).statistic
        return 2 * stats.t.sf(abs(statistic) / np.sqrt(1 + 6 / 2), 5)

    for name, scores in zip(names, folds, strict=True):
        assert_p_values(
            "corrected_t", name, [compute_corrected_t(scores[a] - scores[b]) for a, b in pairs]
        )
    means = folds.mean(axis=2).round(12)
    differences = [(means[:, a] - means[:, b]).round(12) for a, b in pairs]
    assert_p_values(
        "wilcoxon", None, [stats.wilcoxon(difference).pvalue for difference in differences]
    )
    assert_p_values("friedman", None, [stats.friedmanchisquare(*means.T).pvalue])
    ranks = stats.rankdata(means, axis=1).mean(axis=0)
    assert [entry["mean_rank"] for entry in actual["ranks"]] == pytest.approx(ranks)
    deviations = folds.std(axis=2, ddof=1).ravel()
    assert [entry[f"{metric}_sd"] for entry in actual["results"]] == pytest.approx(deviations)
