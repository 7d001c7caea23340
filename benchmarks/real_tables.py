"""Real tables with default parameters: log loss, error and CPU time versus gradient boosting."""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import datasets
import numpy as np
import pandas as pd
import tables

import comite

MIN_PROBABILITY = 1e-6
MAX_LOSS_RATIO, MAX_TABLE_LOSS_RATIO, MIN_ERROR_REDUCTION, MIN_SPEEDUP = 0.94, 1.15, 0.004, 5
MIN_WIN_COUNT, TABLE_COUNT = 30, 41

VARIANTS: dict[str, Callable[[], Any]] = {
    "default": comite.CommitteeClassifier,
    "no-boosting": lambda: comite.CommitteeClassifier(boosting=False),
    "no-metric": lambda: comite.CommitteeClassifier(metric_learning=False),
    "plain": lambda: comite.CommitteeClassifier(metric_learning=False, boosting=False),
    "boosted-trees": lambda: comite.BoostedTreesClassifier(),
}
MAX_VARIANT_LOSS_RATIOS = {"default": MAX_LOSS_RATIO, "no-boosting": 0.98, "boosted-trees": 1.02}


class Result(NamedTuple):
    log_loss: float
    error: float
    cpu_seconds: float


def evaluate_model(model: Any, data: datasets.Split) -> Result:
    """Time the fit on all threads, and score the test rows."""
    start = time.process_time()
    model.fit(data.X, data.y)
    cpu_seconds = time.process_time() - start
    # A class without training rows has probability 0.
    probabilities = np.zeros((len(data.y_test), max(data.y.max(), data.y_test.max()) + 1))
    probabilities[:, np.asarray(model.classes_, int)] = model.predict_proba(data.X_test)
    true_probabilities = probabilities[np.arange(len(data.y_test)), data.y_test]
    log_loss = -np.log(true_probabilities.clip(MIN_PROBABILITY)).mean()
    return Result(log_loss, np.mean(probabilities.argmax(axis=1) != data.y_test), cpu_seconds)


def list_text_columns(X: pd.DataFrame) -> list[str]:
    return list(X.select_dtypes(exclude=["number", "bool"]))


def convert_text_columns(
    data: datasets.Split, convert: Callable[[pd.Series], pd.Series]
) -> datasets.Split:
    X, X_test = (
        X.assign(**{name: convert(X[name]) for name in list_text_columns(X)})
        for X in (data.X, data.X_test)
    )
    return datasets.Split(X, data.y, X_test, data.y_test)


def evaluate_catboost(data: datasets.Split) -> Result:
    from catboost import CatBoostClassifier

    text_columns = list_text_columns(data.X)
    model = CatBoostClassifier(cat_features=text_columns, verbose=0, allow_writing_files=False)
    data = convert_text_columns(data, lambda column: column.fillna("?").astype(str))
    return evaluate_model(model, data)


def evaluate_lightgbm(data: datasets.Split) -> Result:
    from lightgbm import LGBMClassifier

    data = convert_text_columns(data, lambda column: column.astype("category"))
    # LightGBM rejects column names that contain JSON punctuation.
    data.X.columns = data.X_test.columns = [f"x{index}" for index in range(data.X.shape[1])]
    return evaluate_model(LGBMClassifier(verbose=-1), data)


PEERS = {"catboost": evaluate_catboost, "lightgbm": evaluate_lightgbm}


def get_reference_result(row: pd.Series, peer: str) -> Result:
    log_loss, error_percent, cpu_seconds = (row[f"{peer}_{field}"] for field in Result._fields)
    return Result(log_loss, error_percent / 100, cpu_seconds)


def format_result(result: Result) -> list[str]:
    error, seconds = tables.format_percent(result.error), tables.format_seconds(result.cpu_seconds)
    return [f"{result.log_loss:.4f}", error, seconds]


def print_summary(results: dict[str, pd.DataFrame]) -> None:
    """`results` has a frame for each learner, with a row for each table."""
    baseline = results["catboost"]
    ratio_names = ["log loss / catboost's (geometric mean)", "median", "worst"]
    tables.print_header(["learner", *ratio_names, "wins", "mean error", "speedup"])
    targets = []
    for name, frame in results.items():
        ratios = frame.log_loss / baseline.log_loss
        mean_ratio, win_count = geometric_mean(ratios), sum(ratios < 1)
        speedup = geometric_mean(baseline.cpu_seconds / frame.cpu_seconds)
        statistics = [f"{value:.3f}" for value in (mean_ratio, ratios.median(), ratios.max())]
        wins, error = f"{win_count} of {len(ratios)}", tables.format_percent(frame.error.mean())
        tables.print_row([name, *statistics, wins, error, f"{speedup:.1f}×"])
        if limit := MAX_VARIANT_LOSS_RATIOS.get(name):
            targets.append((f"{name}: log loss at most {limit} of CatBoost's", mean_ratio <= limit))
        if name == "default":
            targets += [
                (
                    f"default: wins at least {MIN_WIN_COUNT} of every {TABLE_COUNT} tables",
                    win_count * TABLE_COUNT >= MIN_WIN_COUNT * len(ratios),
                ),
                (
                    f"default: no log loss above {MAX_TABLE_LOSS_RATIO} of CatBoost's",
                    ratios.max() <= MAX_TABLE_LOSS_RATIO,
                ),
                (
                    f"default: mean error {100 * MIN_ERROR_REDUCTION:g} points below CatBoost's",
                    frame.error.mean() <= baseline.error.mean() - MIN_ERROR_REDUCTION,
                ),
                (f"default: {MIN_SPEEDUP}× less CPU time than CatBoost", speedup >= MIN_SPEEDUP),
            ]
    print()
    for claim, is_met in targets:
        tables.print_target(claim, is_met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="names in tables/; all by default")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=["default"])
    parser.add_argument(
        "--reference",
        type=Path,
        metavar="FILE",
        help="a TSV file that replaces running the peers, with the columns table, PEER_log_loss, "
        "PEER_error (in percent) and PEER_cpu_seconds",
    )
    arguments = parser.parse_args()
    reference = arguments.reference and pd.read_csv(arguments.reference, sep="\t", index_col=0)
    warnings.simplefilter("ignore", UserWarning)
    results: dict[str, list[Result]] = {name: [] for name in [*arguments.variants, *PEERS]}
    columns = [column for name in results for column in (f"{name} log loss", "error", "CPU")]
    tables.print_header(["table", *columns])
    for table in arguments.tables or datasets.list_names("tables"):
        data = datasets.load_table(table)
        for name, rows in results.items():
            if name in VARIANTS:
                rows.append(evaluate_model(VARIANTS[name](), data))
            elif reference is None:
                rows.append(PEERS[name](data))
            else:
                rows.append(get_reference_result(reference.loc[table], name))
        values = [value for rows in results.values() for value in format_result(rows[-1])]
        tables.print_row([table, *values])
    print_summary({name: pd.DataFrame(rows) for name, rows in results.items()})


if __name__ == "__main__":
    main()
