"""Share rows between threads, without changing any result."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import import_module
from itertools import count
from threading import Event, Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

# Arithmetic operations that repay the start of a thread, and that keep Ctrl-C waiting for under a second.
_WORK_PER_CHUNK = 20_000_000
_NUMBERS_PER_CHUNK = 500_000
_limiting = Lock()

T = TypeVar("T")
R = TypeVar("R")


@cache
def _pools(kind: str) -> ThreadpoolController:
    # Only loaded libraries can be controlled.
    import_module({"blas": "scipy.linalg", "openmp": "sklearn.utils"}[kind])
    return ThreadpoolController().select(user_api=kind)


def thread_count() -> int:
    """As many threads as BLAS may use, so that `threadpool_limits` and OMP_NUM_THREADS govern us too."""
    return max((pool.num_threads for pool in _pools("blas").lib_controllers), default=1)


def single_thread() -> AbstractContextManager[object]:
    """Hold BLAS to one thread, which makes its rounding the same on any core count.

    The limit is process-wide, and only the thread that set it can lift it. So take it before starting
    threads.
    """
    with _limiting:
        return _pools("blas").limit(limits=1) if thread_count() > 1 else nullcontext()


def single_openmp_thread() -> AbstractContextManager[object]:
    """Hold scikit-learn's own loops to one thread. OpenMP keeps this limit for each calling thread."""
    return _pools("openmp").limit(limits=1)


def _slices(rows: int, size: int) -> list[slice]:
    """Slices of at most `size` rows. They are of one length and even in number, so threads end together."""
    if rows <= size:
        return [slice(0, rows)] if rows else []
    parts = min(rows, 2 * math.ceil(rows / max(1, size) / 2))
    return [slice(part * rows // parts, (part + 1) * rows // parts) for part in range(parts)]


def row_chunks(rows: int, numbers_per_row: int) -> list[slice]:
    """Slices of the rows whose working arrays stay small."""
    return _slices(rows, _NUMBERS_PER_CHUNK // max(1, numbers_per_row))


def in_threads(work: Callable[[T], R], items: Sequence[T], threads: int | None = None) -> list[R]:
    """The result for each item. Meanwhile BLAS has one thread, so calls within the work stay serial."""
    if len(items) < 2 or (helpers := min(threads or thread_count(), len(items)) - 1) < 1:
        return [work(item) for item in items]
    turns, ended = count(), Event()
    results: dict[int, R] = {}

    # The caller works too. Waking it for each result would take a core from the others.
    def drain() -> None:
        try:
            while not ended.is_set() and (index := next(turns)) < len(items):
                results[index] = work(items[index])
        finally:
            ended.set()

    with single_thread(), ThreadPoolExecutor(helpers) as pool:
        others = [pool.submit(drain) for _ in range(helpers)]
        drain()
    for other in others:
        other.result()
    return [results[index] for index in range(len(items))]


def over_rows(work: Callable[[slice], R], rows: int, work_per_row: int) -> list[R]:
    """Call `work` on slices that cover the rows, in threads if there is enough to do."""
    return in_threads(work, _slices(rows, _WORK_PER_CHUNK // max(1, work_per_row)))
