import threading
from operator import add, truediv

import pytest
from threadpoolctl import threadpool_limits

from somrbf.core.plans import Call, Wait, compute, run_in_threads
from somrbf.core.threads import thread_count


def test_a_plan_is_sent_its_results_in_order_and_ends_in_its_own():
    def plan():
        sums = yield from compute("stage", "add", add, [(1, 2), (3, 4)])
        assert (yield []) == []
        references = yield [Call("stage", "divide", truediv, tuple(sums))]
        return sums, (yield Wait(references))

    assert run_in_threads(plan()) == ([3, 7], [3 / 7])


def test_the_calls_of_a_round_run_side_by_side_with_one_thread_each():
    meeting = threading.Barrier(3, timeout=30)

    def meet():
        meeting.wait()
        return thread_count()

    def plan():
        return thread_count(), (yield from compute("stage", "meet", meet, [()] * 3))

    with threadpool_limits(3):
        assert run_in_threads(plan()) == (1, [1, 1, 1])


def test_a_failed_call_ends_the_plan_and_gives_the_threads_back():
    with threadpool_limits(3):
        with pytest.raises(ZeroDivisionError):
            run_in_threads(compute("stage", "divide", truediv, [(1, 1), (1, 0)]))
        assert thread_count() == 3
