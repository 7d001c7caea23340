"""The benchmarks' data sets, found through COMITE_DATA."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

MAX_SMALL_ROWS = 1500
MAX_TABLE_ROWS, MAX_TABLE_TRAINING_ROWS = 13_000, 8000

# The sets of the solver-speed table, each with the committee's softness.
SOLVER_SOFTNESS = {
    "letter": 0.1,
    "magic": 1.0,
    "shuttle": 0.3,
    "ijcnn1": 0.3,
    "cod-rna": 0.3,
    "electricity": 1.0,
    "adult": 1.0,
    "mnist": 0.1,
}


@dataclass
class Split:
    """Training and test rows, as raw frames or preprocessed matrices."""

    X: pd.DataFrame | np.ndarray
    y: np.ndarray
    X_test: pd.DataFrame | np.ndarray
    y_test: np.ndarray


def get_data_directory() -> Path:
    if "COMITE_DATA" not in os.environ:
        sys.exit("set COMITE_DATA to a directory with the subdirectories small, large and tables")
    return Path(os.environ["COMITE_DATA"])


def list_names(size: str) -> list[str]:
    """Return the names of the data sets in `small`, `large` or `tables`."""
    return sorted(path.name.split(".")[0] for path in (get_data_directory() / size).iterdir())


def read_csv(path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the features, and the last column's labels as integer codes."""
    table = pd.read_csv(path, na_values="?")
    return table.iloc[:, :-1], pd.factorize(table.iloc[:, -1], sort=True)[0]


def load_small(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Load a small data set, shuffled and truncated to MAX_SMALL_ROWS."""
    X, y = read_csv(get_data_directory() / "small" / f"{name}.csv")
    row_indices = np.random.RandomState(0).permutation(len(y))[:MAX_SMALL_ROWS]
    return X.iloc[row_indices].reset_index(drop=True), y[row_indices]


def load_large(name: str) -> Split:
    """Load a raw large data set, split 80/20 at random; mnist keeps its own split."""
    X, y = read_csv(get_data_directory() / "large" / f"{name}.csv.gz")
    row_indices = (
        np.arange(len(y)) if name == "mnist" else np.random.RandomState(0).permutation(len(y))
    )
    train, test = np.split(row_indices, [60_000 if name == "mnist" else len(y) * 4 // 5])
    return Split(X.iloc[train], y[train], X.iloc[test], y[test])


def load_table(name: str) -> Split:
    """Load a raw real table, shuffled, truncated to MAX_TABLE_ROWS and split 70/30."""
    X, y = read_csv(get_data_directory() / "tables" / f"{name}.csv.gz")
    row_indices = np.random.RandomState(0).permutation(len(y))[:MAX_TABLE_ROWS]
    train_count = min(int(0.7 * len(row_indices)), MAX_TABLE_TRAINING_ROWS)
    train, test = np.split(row_indices, [train_count])
    return Split(X.iloc[train], y[train], X.iloc[test], y[test])


def create_preprocessor() -> ColumnTransformer:
    """Create the baselines' preprocessor: imputation, standardization and one-hot encoding."""
    numeric = make_pipeline(SimpleImputer(), StandardScaler())
    categorical = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer(
        [
            ("numeric", numeric, make_column_selector(dtype_include="number")),
            ("categorical", categorical, make_column_selector(dtype_exclude="number")),
        ]
    )


def load_preprocessed(name: str, raw: Split | None = None) -> Split:
    """Load a large data set as float32 matrices; mnist is divided by 255, not standardized."""
    raw = raw or load_large(name)
    transform = (
        (lambda X: X / 255) if name == "mnist" else create_preprocessor().fit(raw.X).transform
    )
    X, X_test = (np.ascontiguousarray(transform(X), np.float32) for X in (raw.X, raw.X_test))
    return Split(X, raw.y, X_test, raw.y_test)


def compute_scale_gamma(X: np.ndarray) -> float:
    """Return the reciprocal of the sum of the column variances."""
    return float(1 / X.var(axis=0, dtype=np.float64).sum())
