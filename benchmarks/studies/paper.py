"""The paper's claims, tested on two-class sets that are not linearly separable."""

import warnings
from collections.abc import Iterator

import datasets
import numpy as np
import pandas as pd
import tables
from joblib import Parallel, delayed
from scipy.optimize import linprog
from scipy.stats import wilcoxon
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedKFold

from comite import SVC, AdaBoostClassifier, CommitteeClassifier, KernelPerceptron

FOLDS = 10
# Bounds the cost of a hard margin on noisy data, and of an infeasible min_distance.
MAX_EPOCHS = 300
SWEPT_REPEATS = 3
GAMMA_FACTORS = [1 / 16, 1 / 4, 1, 4, 16]
# Each boundary's softness, and the SVM's C.
BOUNDARIES = {"hard": (0.0, 1000.0), "soft": (0.3, 3.0)}
# The committee with the rule is measured again with each of these values.
SWEEPS = {"min_distance": [0, 0.05, 0.1, 0.2, 0.4, 0.8], "n_members": [1, 2, 5, 10, 20, 40]}
# Each claim, the learner that should have the lower error, and the baseline.
CLAIMS = [
    ("Balancing helps", "balanced", "perceptron"),
    ("The committee beats its base learner", "mean", "balanced"),
    ("The distance rule helps", "mean", "no rule"),
    ("The mean beats a vote", "mean", "vote"),
    ("The mean beats a weighted vote", "mean", "weighted vote"),
    ("The committee beats AdaBoost", "mean", "AdaBoost"),
    ("The committee beats the SVM", "mean", "SVM"),
]


def is_linearly_separable(X: np.ndarray, y: np.ndarray) -> bool:
    """Return whether some hyperplane has y (w·x + b) ≥ 1 on every row."""
    signed = (2.0 * y[:, None] - 1) * np.column_stack([X, np.ones(len(y))])
    return bool(linprog(0 * signed[0], -signed, -np.ones(len(y)), bounds=(None, None)).success)


def load_inseparable_sets() -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    for name in datasets.list_names("small"):
        X, y = datasets.load_small(name)
        if y.max() != 1 or X.shape[1] >= len(y):
            continue
        if not is_linearly_separable(datasets.create_preprocessor().fit_transform(X), y):
            yield name, X, y


def create_learners(boundary: str, gamma: float, seed: int) -> dict[str, BaseEstimator]:
    softness, C = BOUNDARIES[boundary]
    base = {"kernel": "rbf", "gamma": gamma, "softness": softness, "calibrate": False}
    base |= {"random_state": seed, "n_jobs": 1}
    member = base | {"max_epochs": MAX_EPOCHS}
    return {
        "perceptron": KernelPerceptron(**member),
        "balanced": KernelPerceptron(**member, balance=True),
        "no rule": CommitteeClassifier(**member, min_distance=0),
        "mean": CommitteeClassifier(**member),
        "vote": CommitteeClassifier(**member, combine="vote"),
        "weighted vote": CommitteeClassifier(**member, combine="weighted-vote"),
        "AdaBoost": AdaBoostClassifier(**base, base="kernel-perceptron", n_estimators=10),
        "SVM": SVC(C=C, gamma=gamma, n_jobs=1),
    }


def measure_error(model: BaseEstimator, fold: datasets.Split) -> float:
    return float(np.mean(model.fit(fold.X, fold.y).predict(fold.X_test) != fold.y_test))


def preprocess_folds(X: pd.DataFrame, y: np.ndarray, seed: int) -> Iterator[datasets.Split]:
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(X, y):
        transform = datasets.create_preprocessor().fit(X.iloc[train]).transform
        yield datasets.Split(transform(X.iloc[train]), y[train], transform(X.iloc[test]), y[test])


def run_repeat(name: str, X: pd.DataFrame, y: np.ndarray, seed: int) -> list[dict[str, object]]:
    """Return a record for each boundary, fold and learner, and for each swept value."""
    # Convergence warnings and infeasible values of min_distance are expected in this study.
    warnings.simplefilter("ignore")
    folds, records = list(preprocess_folds(X, y, seed)), []
    gammas = np.outer([datasets.compute_scale_gamma(fold.X) for fold in folds], GAMMA_FACTORS)
    for boundary in BOUNDARIES:
        errors = np.array(
            [
                [
                    [measure_error(m, fold) for m in create_learners(boundary, g, seed).values()]
                    for g in fold_gammas
                ]
                for fold, fold_gammas in zip(folds, gammas, strict=True)
            ]
        )
        # Each fold's gamma is selected on the other folds' errors.
        gamma_indices = (errors.sum(axis=0) - errors).argmin(axis=1)
        keys = {"set": name, "boundary": boundary}
        for fold_index, fold in enumerate(folds):
            for column, learner in enumerate(create_learners(boundary, 1, seed)):
                gamma_index = gamma_indices[fold_index, column]
                error = errors[fold_index, gamma_index, column]
                records.append(keys | {"learner": learner, "error": error})
                if learner == "mean" and seed < SWEPT_REPEATS:
                    sweep = sweep_params(boundary, gammas[fold_index, gamma_index], seed, fold)
                    records += [keys | record for record in sweep]
    return records


def sweep_params(
    boundary: str, gamma: float, seed: int, fold: datasets.Split
) -> Iterator[dict[str, object]]:
    for key, values in SWEEPS.items():
        for value in values:
            model = create_learners(boundary, gamma, seed)["mean"].set_params(**{key: value})
            record = {"sweep": key, "value": value, "error": measure_error(model, fold)}
            yield record | {"member_count": model.committees_[0].n_members}


def run_study(repeats: int) -> pd.DataFrame:
    tasks = (
        delayed(run_repeat)(*data, seed)
        for data in load_inseparable_sets()
        for seed in range(repeats)
    )
    results = Parallel(n_jobs=-1, verbose=5)(tasks)
    return pd.DataFrame([record for records in results for record in records])


def pivot_errors(records: pd.DataFrame, boundary: str) -> pd.DataFrame:
    subset = records[records["boundary"] == boundary]
    return 100 * subset.pivot_table("error", "set", "learner", sort=False)


def format_error_table(records: pd.DataFrame, boundary: str) -> str:
    errors = pivot_errors(records, boundary)
    errors.loc["**mean**"] = errors.mean()
    rows = ([name, *(f"{value:.1f}" for value in row)] for name, row in errors.iterrows())
    return tables.format_table(["set", *errors.columns], rows)


def format_test_result(gains: pd.Series) -> str:
    p = wilcoxon(gains).pvalue
    finding = "not shown" if p >= 0.05 else "holds" if gains.median() > 0 else "the reverse holds"
    counts = f"{sum(gains > 0)} wins, {sum(gains < 0)} losses"
    return f"**{finding}**: {gains.mean():+.2f} points, {counts}, p = {p:.2g}"


def format_claim_table(records: pd.DataFrame) -> str:
    errors = [pivot_errors(records, boundary) for boundary in BOUNDARIES]
    rows = (
        [claim, *(format_test_result((each[baseline] - each[winner]).round(6)) for each in errors)]
        for claim, winner, baseline in CLAIMS
    )
    return tables.format_table(["claim", *(f"{name} boundary" for name in BOUNDARIES)], rows)


def format_sweep_table(records: pd.DataFrame, key: str) -> str:
    groups = records[records["sweep"] == key].groupby(["boundary", "value"])
    means = groups[["error", "member_count"]].mean()
    rows = []
    for boundary in BOUNDARIES:
        subset = means.loc[boundary]
        rows.append([f"error, {boundary}", *map(tables.format_percent, subset["error"])])
        if key == "min_distance":
            rows.append(
                [f"members selected, {boundary}", *(f"{n:.1f}" for n in subset["member_count"])]
            )
    return tables.format_table([f"`{key}`", *SWEEPS[key]], rows)


def build_sections(repeats: int) -> dict[str, object]:
    records = run_study(repeats)
    return {
        "sets": records["set"].nunique(),
        "repeats": repeats,
        "swept_repeats": min(repeats, SWEPT_REPEATS),
        "epochs": MAX_EPOCHS,
        "claims": format_claim_table(records),
        **{boundary: format_error_table(records, boundary) for boundary in BOUNDARIES},
        **{key: format_sweep_table(records, key) for key in SWEEPS},
    }
