"""The thread limit that `threadpoolctl.threadpool_limits` sets. The Rust binding reads it."""

import functools
from typing import Any

from threadpoolctl import ThreadpoolController


def get_openmp_limit() -> int | None:
    """Return the limit of scikit-learn's OpenMP runtime; None if it has none."""
    return min((runtime.num_threads for runtime in _find_openmp_runtimes()), default=None)


@functools.cache
def _find_openmp_runtimes() -> list[Any]:
    """Cached, because scanning the loaded libraries takes longer than a small fit."""
    return ThreadpoolController().select(user_api="openmp").lib_controllers
