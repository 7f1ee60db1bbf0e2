"""Share rows between threads, without changing any result."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# Arithmetic operations that repay the start of a thread, and that keep Ctrl-C waiting for under a second.
_WORK_PER_CHUNK = 20_000_000

_lock = threading.Lock()
_limit = ExitStack()
_limit_holders = 0


@cache
def _libraries() -> ThreadpoolController:
    # Only loaded libraries can be controlled; this brings scipy's BLAS and scikit-learn's OpenMP.
    import sklearn.utils  # noqa: F401

    return ThreadpoolController()


def thread_count() -> int:
    """As many threads as BLAS may use, so that `threadpool_limits` and OMP_NUM_THREADS govern us too."""
    return min((pool["num_threads"] for pool in _libraries().select(user_api="blas").info()), default=1)


@contextmanager
def single_thread() -> Iterator[None]:
    """Hold BLAS to one thread, which makes its rounding the same on any core count.

    The limit is process-wide, so it is lifted only when the last thread that asked for it leaves.
    """
    global _limit_holders
    with _lock:
        if _limit_holders == 0:
            _limit.enter_context(_libraries().select(user_api="blas").limit(limits=1))
        _limit_holders += 1
    try:
        yield
    finally:
        with _lock:
            _limit_holders -= 1
            if _limit_holders == 0:
                _limit.close()


def single_openmp_thread() -> AbstractContextManager[object]:
    """Hold scikit-learn's own loops to one thread. OpenMP keeps this limit for each calling thread."""
    return _libraries().select(user_api="openmp").limit(limits=1)


def over_rows(work: Callable[[slice], object], rows: int, work_per_row: int) -> None:
    """Call `work` on slices that cover the rows, in threads if there is enough to do."""
    size = max(1, _WORK_PER_CHUNK // max(1, work_per_row))
    chunks = [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
    if len(chunks) > 1 and (threads := thread_count()) > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, chunks))
    else:
        for chunk in chunks:
            work(chunk)
