"""Share rows between threads, without changing any result."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import import_module
from threading import Lock

from threadpoolctl import ThreadpoolController

# Arithmetic operations that repay the start of a thread, and that keep Ctrl-C waiting for under a second.
_WORK_PER_CHUNK = 20_000_000
_NUMBERS_PER_CHUNK = 500_000
_limiting = Lock()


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
    size = max(1, size)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def row_chunks(rows: int, numbers_per_row: int) -> list[slice]:
    """Slices of the rows whose working arrays stay small."""
    return _slices(rows, _NUMBERS_PER_CHUNK // max(1, numbers_per_row))


def over_chunks(work: Callable[[slice], object], chunks: list[slice]) -> None:
    if len(chunks) > 1 and (threads := thread_count()) > 1:
        with single_thread(), ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, chunks))
    else:
        for chunk in chunks:
            work(chunk)


def over_rows(work: Callable[[slice], object], rows: int, work_per_row: int) -> None:
    """Call `work` on slices that cover the rows, in threads if there is enough to do."""
    over_chunks(work, _slices(rows, _WORK_PER_CHUNK // max(1, work_per_row)))
