"""The course report's two runs on tic-tac-toe boards, through the command line."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tables

TRAIN_ROWS = 319
SEED_COUNT = 20
RUNS = {
    "perceptron": "perceptron:initial_weights=1,eta0=0.2,max_iter=10000,tol=none",
    "network": "mlp:hidden_layer_sizes=9,activation=tanh,loss=squared_error,solver=sgd,"
    "batch_size=1,learning_rate_init=0.01,momentum=0,alpha=0,initial_weights=0x1,max_iter=20",
}
SHARED_PARAMS = "shuffle=false,scaling=none,calibrate=false"
CODINGS = ["x=1,o=-1,b=0", "x=1,o=0,b=-1", "x=2,o=0,b=1", "x=1,o=2,b=0", "x=1,o=0,b=0"]


def build_arguments(run: str, coding: str) -> list[str]:
    data = ["example:tic-tac-toe", "--code", coding, "--train-rows", str(TRAIN_ROWS)]
    return ["train", *data, "-l", f"{RUNS[run]},{SHARED_PARAMS}"]


def measure_errors(run: str, coding: str, seed: int) -> tuple[float, float]:
    """Return the training error and the test error."""
    with tempfile.TemporaryDirectory() as directory:
        flags = ["--seed", str(seed), "--json", "--quiet", "-o", Path(directory, "boards.comite")]
        command = [sys.executable, "-m", "comite", *build_arguments(run, coding), *flags]
        summary = json.loads(subprocess.check_output(command))
    return summary["training_error"], summary["test"]["error"]


def format_median_and_range(values: np.ndarray) -> str:
    minimum, median, maximum = 100 * np.quantile(values, [0, 0.5, 1])
    return f"{median:.1f}% ({minimum:.1f} to {maximum:.1f})"


def build_sections() -> dict[str, object]:
    results = {
        (run, coding): np.array([measure_errors(run, coding, seed) for seed in range(SEED_COUNT)])
        for run in RUNS
        for coding in CODINGS
    }
    splits = ["training", "other boards"]
    first_seed_rows = (
        [run, *map(tables.format_percent, results[run, CODINGS[0]][0])] for run in RUNS
    )
    rows = (
        [
            f"`{coding}`",
            *(format_median_and_range(values) for run in RUNS for values in results[run, coding].T),
        ]
        for coding in CODINGS
    )
    return {
        "commands": "\n".join(
            " ".join(["comite", *build_arguments(run, CODINGS[0])]) for run in RUNS
        ),
        "first": tables.format_table(["run", *splits], first_seed_rows),
        "samples": SEED_COUNT,
        "codings": tables.format_table(
            ["coding", *(f"{r}, {k}" for r in RUNS for k in splits)], rows
        ),
    }
