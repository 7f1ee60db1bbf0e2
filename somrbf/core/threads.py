"""Share rows between threads, without changing any result."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from itertools import count
from threading import Event, Lock
from typing import Protocol, TypeVar

from threadpoolctl import ThreadpoolController

# Arithmetic operations that repay the start of a thread, and that keep Ctrl-C waiting for under a second.
_WORK_PER_CHUNK = 20_000_000
_NUMBERS_PER_CHUNK = 500_000
_limiting = Lock()
# Within `single_thread`, gives our loops' threads. BLAS's limit cannot where threadpoolctl sees no BLAS.
_allowance: ContextVar[Callable[[], int] | None] = ContextVar("allowance", default=None)

T = TypeVar("T")
R = TypeVar("R")


class Mapper(Protocol):
    def __call__(self, work: Callable[[T], R], items: Sequence[T], /) -> list[R]: ...


@cache
def _pools(kind: str) -> ThreadpoolController:
    # Only loaded libraries can be controlled.
    import_module({"blas": "scipy.linalg", "openmp": "sklearn.utils"}[kind])
    return ThreadpoolController().select(user_api=kind)


def _limit_of(kind: str) -> int:
    """The most threads that a library of this kind may use; 0 if threadpoolctl sees none."""
    return max((pool.num_threads or 0 for pool in _pools(kind).lib_controllers), default=0)


def thread_count() -> int:
    """As many threads as BLAS may use, so that `threadpool_limits` and OMP_NUM_THREADS govern us too.

    threadpoolctl cannot see Apple's Accelerate. OpenMP's limit obeys the same two, and so stands in.
    """
    if allowance := _allowance.get():
        return allowance()
    return _limit_of("blas") or _limit_of("openmp") or import_module("joblib").cpu_count()


@contextmanager
def single_thread(ours: Callable[[], int] = lambda: 1) -> Iterator[None]:
    """Hold BLAS and our own loops to one thread, which makes rounding the same on any core count.

    OpenBLAS has one limit for the process, which only the thread that set it can lift. MKL and OpenMP have
    one for each thread. So take it before starting threads, and again in each of them.
    `ours` may allow our loops more, which changes no result.
    """
    with _limiting:
        limit = _pools("blas").limit(limits=1) if _limit_of("blas") > 1 else nullcontext()
    token = _allowance.set(ours)
    try:
        with limit:
            yield
    finally:
        _allowance.reset(token)


class Cores:
    """Shares cores between serial jobs: one that runs beside idle cores may use them for our loops."""

    def __init__(self, count: int) -> None:
        self._count, self._jobs = count, set[object]()

    @contextmanager
    def job(self) -> Iterator[None]:
        self._jobs.add(job := object())
        try:
            with single_thread(lambda: max(1, self._count // len(self._jobs))):
                yield
        finally:
            self._jobs.remove(job)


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


def thread_map(work: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """The result for each item, in order. An error stops the rest. It neither loads nor limits BLAS."""
    helpers = min(threads, len(items)) - 1
    if helpers < 1:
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

    with ThreadPoolExecutor(helpers) as pool:
        others = [pool.submit(drain) for _ in range(helpers)]
        drain()
    for other in others:
        other.result()
    return [results[index] for index in range(len(items))]


@contextmanager
def thread_pool() -> Iterator[Mapper]:
    """Take the threads that BLAS may use, and give a map that spreads serial work over them instead."""
    threads = thread_count()

    def share(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        return thread_map(single_thread()(work), items, threads)

    with single_thread():
        yield share


def in_threads(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """The result for each item. Several items are shared between threads, and a lone one may use them all."""
    if len(items) < 2:
        return [work(item) for item in items]
    with thread_pool() as share:
        return share(work, items)


def over_rows(work: Callable[[slice], R], rows: int, work_per_row: int) -> list[R]:
    """Call `work` on slices that cover the rows, in threads if there is enough to do."""
    return in_threads(work, _slices(rows, _WORK_PER_CHUNK // max(1, work_per_row)))
