"""A Dask fit versus a local fit, on workers whose memory is smaller than the data.

python benchmarks/dask_fit.py [--rows 2000000] [--columns 40] [--memory 500MB]
"""

import argparse
import time

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

from comite import CommitteeClassifier
from comite.dask import DaskCommitteeClassifier

BLOCK_ROWS = 25_000
CLUSTER_COUNT = 2000


def make_block(seed: int, column_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Generate Gaussian clusters of one class each, with 5% label noise."""
    shared_rng, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    centers = shared_rng.normal(size=(CLUSTER_COUNT, column_count))
    classes = shared_rng.integers(0, 2, CLUSTER_COUNT)
    clusters = rng.integers(0, CLUSTER_COUNT, BLOCK_ROWS)
    X = centers[clusters] + 0.8 * rng.normal(size=(BLOCK_ROWS, column_count))
    return X, classes[clusters] ^ (rng.random(BLOCK_ROWS) < 0.05)


def make_dask_arrays(seeds: range, column_count: int) -> tuple[da.Array, da.Array]:
    blocks = [dask.delayed(make_block, nout=2)(seed, column_count) for seed in seeds]
    X = da.concatenate([da.from_delayed(X, (BLOCK_ROWS, column_count), float) for X, _ in blocks])
    return X, da.concatenate([da.from_delayed(y, (BLOCK_ROWS,), int) for _, y in blocks])


def print_fit_result(name: str, model: CommitteeClassifier, train: tuple, test: tuple) -> None:
    start = time.perf_counter()
    model.fit(*train)
    seconds, error = time.perf_counter() - start, 1 - model.score(*test)
    print(f"{name}: {seconds:.1f} s, error {error:.2%}, estimate {model.held_out_error_:.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--columns", type=int, default=40)
    parser.add_argument("--memory", default="500MB", help="each worker's limit")
    options = parser.parse_args()
    block_count = options.rows // BLOCK_ROWS
    train = make_dask_arrays(range(block_count), options.columns)
    test = dask.compute(*make_dask_arrays(range(block_count, block_count + 4), options.columns))
    X, _ = train
    print(f"{X.nbytes / 1e6:.0f} MB of rows, and two workers of {options.memory}")
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": options.memory}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **workers) as cluster,
        Client(cluster) as client,
    ):
        initial_workers = set(client.nthreads())
        print_fit_result("Dask", DaskCommitteeClassifier(), train, test)
        print(f"workers lost: {len(initial_workers - set(client.nthreads()))}", flush=True)
    print_fit_result("local", CommitteeClassifier(), dask.compute(*train), test)


if __name__ == "__main__":
    main()
