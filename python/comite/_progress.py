"""A progress bar for terminals and notebooks."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

BAR_WIDTH = 24
LINE_WIDTH = 79
REFRESH_INTERVAL_SECONDS = 0.25


@contextmanager
def show_progress(title: str, verbose: object) -> Iterator[Callable[[float, str], None] | None]:
    """Yield a callback that takes the completed fraction and the stage; None unless `verbose`."""
    if not verbose:
        yield None
        return
    start_time = next_refresh_time = time.monotonic()

    def update_progress(fraction: float, stage: str) -> None:
        nonlocal next_refresh_time
        now = time.monotonic()
        if now >= next_refresh_time:
            next_refresh_time = now + REFRESH_INTERVAL_SECONDS
            if fraction > 0.05:
                stage += f", about {(now - start_time) * (1 - fraction) / fraction:.0f} s left"
            _draw_bar(title, fraction, stage)

    try:
        yield update_progress
        _draw_bar(title, 1.0, f"done in {time.monotonic() - start_time:.2f} s")
    finally:
        print(file=sys.stderr, flush=True)


def _draw_bar(title: str, fraction: float, status: str) -> None:
    bar = ("#" * round(fraction * BAR_WIDTH)).ljust(BAR_WIDTH, ".")
    line = f"{title} [{bar}] {fraction:4.0%} {status}"
    # Padding overwrites a longer line; some notebooks do not support the erase-line escape code.
    print("\r" + line[:LINE_WIDTH].ljust(LINE_WIDTH), end="", file=sys.stderr, flush=True)
