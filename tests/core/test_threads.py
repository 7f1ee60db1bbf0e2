import subprocess
import sys
import threading
import time

import joblib
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from somrbf.core import threads
from somrbf.core.threads import (
    Cores,
    in_threads,
    over_rows,
    single_thread,
    thread_count,
    thread_map,
    thread_pool,
)


def test_results_keep_their_order_across_threads():
    meeting = threading.Barrier(3, timeout=30)

    def work(item):
        meeting.wait()
        return item**2

    assert thread_map(work, range(9), threads=3) == [item**2 for item in range(9)]


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_in_any_thread_is_raised_and_stops_the_rest(in_caller):
    caller, started = threading.current_thread(), []

    def work(item):
        started.append(item)
        if (threading.current_thread() is caller) == in_caller:
            raise IndexError(item)
        time.sleep(0.01)

    with pytest.raises(IndexError):
        thread_map(work, range(5000), threads=2)
    assert len(started) < 5000


@pytest.mark.parametrize("rows", [0, 1, 2, 3, 7, 1000])
@pytest.mark.parametrize("work_per_row", [0, 10**5, 10**7, 10**12])
def test_slices_cover_each_row_once(rows, work_per_row):
    parts = over_rows(lambda chunk: range(rows)[chunk], rows, work_per_row)
    assert all(parts)
    assert [row for part in parts for row in part] == list(range(rows))


def test_the_plain_map_loads_no_scipy():
    code = "from somrbf.core.threads import thread_map; thread_map(abs, [1, 2], 2); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", f"import sys; {code}"], text=True).split()
    assert "threadpoolctl" in loaded and "scipy" not in loaded


def in_three_threads(read):
    meeting = threading.Barrier(3, timeout=30)

    def work(_):
        meeting.wait()
        return read()

    return in_threads(work, range(3))


def test_a_pool_keeps_a_lone_item_serial_and_gives_the_threads_back():
    with threadpool_limits(3):
        assert in_threads(lambda _: thread_count(), [0]) == [3]
        with thread_pool() as share:
            assert share(lambda _: thread_count(), [0]) == [1]
        assert thread_count() == 3


@pytest.fixture
def openmp():
    if not (pools := threads._pools("openmp")).lib_controllers:
        pytest.skip("scikit-learn was built without OpenMP")
    return pools


@pytest.fixture
def nothing():
    return ThreadpoolController().select(user_api=[])


def test_a_limit_that_each_thread_keeps_is_set_in_every_thread(openmp, monkeypatch):
    """OpenMP stands in for MKL. A new thread starts with a limit of all the cores."""
    monkeypatch.setattr(threads, "_pools", lambda kind: openmp)
    with openmp.limit(limits=3):
        assert in_three_threads(lambda: openmp.lib_controllers[0].num_threads) == [1, 1, 1]


def test_without_a_blas_to_see_openmp_gives_the_count_and_work_starts_no_more(openmp, nothing, monkeypatch):
    monkeypatch.setattr(threads, "_pools", {"blas": nothing, "openmp": openmp}.get)
    with threadpool_limits(3):
        assert thread_count() == 3
        assert in_three_threads(thread_count) == [1, 1, 1]
        with single_thread():
            assert thread_count() == 1


def test_with_no_library_to_ask_every_core_is_used(nothing, monkeypatch):
    monkeypatch.setattr(threads, "_pools", lambda kind: nothing)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 7)
    assert thread_count() == 7


def test_a_job_takes_the_cores_that_others_leave_idle_but_blas_does_not():
    cores = Cores(4)
    with threadpool_limits(3), cores.job():
        assert thread_count() == 4
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {1}
        assert in_threads(lambda _: thread_count(), [0, 1]) == [1, 1]
        with cores.job():
            assert thread_count() == 2
        assert thread_count() == 4
