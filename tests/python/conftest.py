import functools
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_moons


@pytest.fixture
def moons():
    return make_moons(300, noise=0.2, random_state=0)


@pytest.fixture
def mixed_frame():
    """A frame with every column type, whose label depends on a numeric and a string column."""
    import pandas as pd

    rng = np.random.default_rng(0)
    row_count = 240
    price = rng.normal(size=row_count).round(3)
    color = rng.choice(["red", "green", "blue"], row_count)
    frame = pd.DataFrame(
        {
            "price": price,
            "color": color,
            "size": pd.Categorical(rng.choice(["S", "M", "L"], row_count)),
            "member": rng.random(row_count) < 0.5,
            "visits": pd.array(rng.integers(0, 9, row_count), dtype="Int64"),
        }
    )
    frame.loc[::17, "visits"] = pd.NA
    frame.loc[::23, "size"] = np.nan
    return frame, pd.Series(np.where((price > 0) ^ (color == "red"), "buy", "pass"), name="target")


@pytest.fixture
def run_python(tmp_path):
    """A function that runs a new interpreter in a temporary directory and returns its stdout."""

    def run_interpreter(*arguments, **options):
        process = subprocess.run(
            [sys.executable, *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            timeout=300,
            **options,
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run_interpreter


@pytest.fixture
def run_cli(run_python):
    return functools.partial(run_python, "-m", "comite")
