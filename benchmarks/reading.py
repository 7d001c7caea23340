"""Reading speed and memory versus pandas, on generated CSV files of 20 MB and 200 MB.

    python benchmarks/reading.py [DIRECTORY]

Each read runs in a process of its own, and the best of five counts. Times exclude startup and
imports. Memory is the peak of the whole process. The table's size is 8 bytes for each number and
4 for each category. The files stay in DIRECTORY, if specified, for the next run.
"""

import itertools
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PANDAS_SCRIPT = """
import sys, time, pandas
start = time.perf_counter()
rows = len(pandas.read_csv(sys.argv[1]))
print(f"{time.perf_counter() - start} s, {rows} rows")
"""
BLOCK_FIELDS = 400_000
TOWNS = [f"town {n}" for n in range(200)] + ['"Faro, Algarve"', ""]
ADDRESSES = [f"São João {n}" for n in range(5000)]

# A field generator for each column type.
FIELD_GENERATORS: dict[str, Callable[[random.Random], str]] = {
    "decimal": lambda rng: f"{rng.gauss(0, 50):.6f}",
    "double": lambda rng: repr(rng.gauss(0, 1)),
    "integer": lambda rng: str(1 + int(rng.expovariate(0.05))),
    "date": lambda rng: str(date(2015, 1, 1) + timedelta(rng.randrange(3000))),
    "town": lambda rng: rng.choice(TOWNS),
    "address": lambda rng: rng.choice(ADDRESSES),
    "quoted": lambda rng: f'"level {rng.randrange(20)}"',
    "label": lambda rng: rng.choice(["yes", "no"]),
}
STRING_KINDS = ("town", "address", "quoted", "label")

# Each file's columns before its label, and its line terminator.
FILES = {
    "numbers": ({"decimal": 20}, "\n"),
    "doubles": ({"double": 20}, "\n"),
    "wide": ({"integer": 800}, "\n"),
    "mixed": ({"decimal": 6, "integer": 6, "town": 8}, "\n"),
    "quoted": ({"decimal": 6, "integer": 6, "quoted": 8}, "\n"),
    "office": ({"date": 2, "address": 2, "town": 2, "decimal": 3, "integer": 3}, "\r\n"),
}


def write_csv(path: Path, kinds: list[str], terminator: str, megabytes: int) -> None:
    rng = random.Random(0)
    rows = [
        (",".join(FIELD_GENERATORS[kind](rng) for kind in kinds) + terminator).encode()
        for _ in range(BLOCK_FIELDS // len(kinds))
    ]
    with path.open("wb") as file:
        header = "".join(f"c{n}," for n in range(len(kinds) - 1)) + "class" + terminator
        size = file.write(header.encode())
        for row in itertools.cycle(rows):
            if size >= megabytes * 1e6:
                return
            size += file.write(row)


class Measurement(NamedTuple):
    seconds: float
    row_count: int
    peak_megabytes: float


def measure_command(command: list[str]) -> Measurement:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        seconds, _, row_count, *_ = process.stdout.read().split()
        *_, usage = os.wait4(process.pid, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measurement(float(seconds), int(row_count), peak / 1e6)


def print_results(directory: Path) -> None:
    print(
        "| file | MB | Comite s | pandas s | ratio | table MB | Comite peak MB | pandas peak MB |"
    )
    print("| --- |" + " ---: |" * 7)
    for name, (counts, terminator) in FILES.items():
        kinds = [kind for kind, count in counts.items() for _ in range(count)] + ["label"]
        for megabytes in (20, 200):
            path = directory / f"{name}-{megabytes}.csv"
            if not path.exists():
                write_csv(path, kinds, terminator, megabytes)
            comite, pandas = (
                min(measure_command([*command, str(path)]) for _ in range(5))
                for command in (
                    [str(ROOT / "target/release/examples/read")],
                    [sys.executable, "-c", PANDAS_SCRIPT],
                )
            )
            assert comite.row_count == pandas.row_count, "the row counts differ"
            table_megabytes = (
                comite.row_count * sum(4 if kind in STRING_KINDS else 8 for kind in kinds) / 1e6
            )
            print(
                f"| {name} | {megabytes} | {comite.seconds:.3f} | {pandas.seconds:.3f} "
                f"| {pandas.seconds / comite.seconds:.1f} | {table_megabytes:.0f} "
                f"| {comite.peak_megabytes:.0f} | {pandas.peak_megabytes:.0f} |",
                flush=True,
            )


def main() -> None:
    build = ["cargo", "build", "--quiet", "--release", "-p", "comite-io", "--example", "read"]
    subprocess.run(build, cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        print_results(Path(sys.argv[1] if len(sys.argv) > 1 else temporary_directory))


if __name__ == "__main__":
    main()
