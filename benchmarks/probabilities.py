"""The default model's probabilities: a rare class, random labels, and linear data."""

import datasets
import numpy as np
import pandas as pd
import tables
from scipy.special import expit
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss, roc_auc_score

from comite import CommitteeClassifier

TRAINING_ROW_COUNT = 20_000
SEED_COUNT = 8


def evaluate_tails() -> None:
    """Compare each decile's predicted and observed rate on the rest of give_me_some_credit."""
    X, y = datasets.read_csv(
        datasets.get_data_directory() / "tables" / "give_me_some_credit.csv.gz"
    )
    train, test = np.split(np.random.RandomState(0).permutation(len(y)), [TRAINING_ROW_COUNT])
    aucs, miss_count = [], 0
    tables.print_header(["seed", "AUC", "predicted and observed percent, by decile"])
    for seed in range(SEED_COUNT):
        model = CommitteeClassifier(random_state=seed).fit(X.iloc[train], y[train])
        predicted = model.predict_proba(X.iloc[test])[:, 1]
        aucs.append(roc_auc_score(y[test], predicted))
        deciles = np.array_split(np.argsort(predicted), 10)
        rates = np.array([[predicted[rows].mean(), y[test][rows].mean()] for rows in deciles])
        sampling_error = 2 * np.sqrt(rates[:, 1] * (1 - rates[:, 1]) / len(deciles[0]))
        tolerance = np.maximum(sampling_error, rates[:, 1] / 4)
        miss_count += int(np.sum(np.abs(rates[:, 0] - rates[:, 1]) > tolerance))
        pairs = ", ".join(f"{100 * rate:.2f}/{100 * observed:.2f}" for rate, observed in rates)
        tables.print_row([seed, f"{aucs[-1]:.4f}", pairs])
    print(f"\n{miss_count} of {10 * SEED_COUNT} deciles are outside the tolerance.\n")
    tables.print_target("each decile within two standard errors or a quarter", miss_count == 0)
    tables.print_target("AUC varies by under 0.005", max(aucs) - min(aucs) < 0.005)


def evaluate_random_labels() -> None:
    """Fit 400 rows of 150 columns and a 150-valued category, none of which tells the label."""
    estimates, baselines, losses = [], [], []
    for seed in range(2 * SEED_COUNT):
        generator = np.random.default_rng(seed)
        X = pd.DataFrame(generator.normal(size=(2400, 150))).add_prefix("x")
        X["category"] = pd.Categorical([f"c{code}" for code in generator.integers(150, size=2400)])
        y = generator.integers(2, size=2400)
        model = CommitteeClassifier().fit(X[:400], y[:400])
        estimates.append(model.held_out_error_)
        baselines.append(1 - np.bincount(y[:400]).max() / 400)
        losses.append(log_loss(y[400:], model.predict_proba(X[400:])))
    print(
        f"\nRandom labels: estimate {np.mean(estimates):.1%} ({min(estimates):.1%} at least), "
        f"majority-class error {np.mean(baselines):.1%}, "
        f"log loss {np.mean(losses):.4f} ({max(losses):.4f} at most); chance is {np.log(2):.4f}.\n"
    )
    tables.print_target(
        "mean estimate within a point of the majority-class error",
        np.mean(estimates) > np.mean(baselines) - 0.01,
    )
    tables.print_target("mean log loss within 1% of chance", np.mean(losses) < 1.01 * np.log(2))


def evaluate_linear_data() -> None:
    """Measure what the linear committee adds where the true log odds are linear."""
    losses = []
    for seed in range(SEED_COUNT):
        generator = np.random.default_rng(seed)
        X = generator.normal(size=(23_000, 40))
        y = generator.random(len(X)) < expit(X @ generator.normal(scale=0.4, size=40) - 1)
        default = CommitteeClassifier().fit(X[:3000], y[:3000])
        # Specifying combine excludes the linear committee.
        without_linear = CommitteeClassifier(combine="mean", metric_learning=True, boosting=True)
        models = [default, without_linear, LogisticRegressionCV()]
        for model in models[1:]:
            model.fit(X[:3000], y[:3000])
        losses.append([log_loss(y[3000:], model.predict_proba(X[3000:])) for model in models])
    names = ["default", "without the linear committee", "logistic regression"]
    tables.print_header(names)
    tables.print_row(f"{loss:.4f}" for loss in np.mean(losses, axis=0))


if __name__ == "__main__":
    evaluate_tails()
    evaluate_random_labels()
    evaluate_linear_data()
