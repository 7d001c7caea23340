"""Timing, and the Markdown tables that the benchmarks print."""

import math
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

# Short calls are repeated for this long, for Comite and the baseline alike; the minimum counts.
REPEAT_SECONDS = 1.0
MAX_REPEATS = 5


class Timing(NamedTuple):
    result: Any
    seconds: float


def measure_time(call: Callable[[], object]) -> Timing:
    start = time.perf_counter()
    result = call()
    return Timing(result, time.perf_counter() - start)


def measure_best_time(call: Callable[[], object]) -> Timing:
    result, seconds = measure_time(call)
    times = [seconds]
    while sum(times) < REPEAT_SECONDS and len(times) < MAX_REPEATS:
        times.append(measure_time(call).seconds)
    return Timing(result, min(times))


def _format_row(values: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, values)) + " |"


def format_table(names: Sequence[object], rows: Iterable[Iterable[object]]) -> str:
    return "\n".join(map(_format_row, [names, ["---"] * len(names), *rows]))


def print_header(names: Sequence[str]) -> None:
    """Start a table whose rows are printed as they are measured."""
    print("\n" + format_table(names, []))


def print_row(values: Iterable[object]) -> None:
    print(_format_row(values), flush=True)


def format_seconds(value: float) -> str:
    return f"{value:.3g} s"


def format_percent(fraction: float) -> str:
    return "n/a" if math.isnan(fraction) else f"{100 * fraction:.2f}%"


def format_speedups(name: str, values: Sequence[float]) -> str:
    mean = statistics.geometric_mean(values)
    return f"{name}: {mean:.1f}× (geometric mean), minimum {min(values):.1f}×."


def print_target(claim: str, met: bool) -> None:
    print(f"- {'met' if met else 'MISSED'}: {claim}")
