import threading
import time

import pytest

from somrbf.core.threads import in_threads, over_rows


def test_results_keep_their_order_across_threads():
    meeting = threading.Barrier(3, timeout=30)

    def work(item):
        meeting.wait()
        return item**2

    assert in_threads(work, range(9), threads=3) == [item**2 for item in range(9)]


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_in_any_thread_is_raised_and_stops_the_rest(in_caller):
    caller, started = threading.current_thread(), []

    def work(item):
        started.append(item)
        if (threading.current_thread() is caller) == in_caller:
            raise IndexError(item)
        time.sleep(0.01)

    with pytest.raises(IndexError):
        in_threads(work, range(5000), threads=2)
    assert len(started) < 5000


@pytest.mark.parametrize("rows", [0, 1, 2, 3, 7, 1000])
@pytest.mark.parametrize("work_per_row", [0, 10**5, 10**7, 10**12])
def test_slices_cover_each_row_once(rows, work_per_row):
    parts = over_rows(lambda chunk: range(rows)[chunk], rows, work_per_row)
    assert all(parts)
    assert [row for part in parts for row in part] == list(range(rows))
