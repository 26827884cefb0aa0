import threading

import numpy as np
import pytest

from gvpnet.kernels.threads import call_threads, map_threads, sum_threads


@pytest.mark.parametrize("n_jobs", [1, 2, 3, 7])
def test_nested_calls_keep_their_order_and_the_thread_limit(n_jobs):
    slots = threading.Semaphore(n_jobs)

    def inner(value):
        assert slots.acquire(blocking=False)
        np.sort(np.arange(20_000.0))
        slots.release()
        return np.array([value])

    sums = map_threads(lambda end: sum_threads(inner, range(end), n_jobs), [40, 1, 3], n_jobs)
    assert np.ravel(sums).tolist() == [780, 0, 3]


def test_a_nested_call_takes_up_idle_threads():
    meeting = threading.Barrier(2, timeout=30)
    jobs = [lambda: map_threads(lambda _: meeting.wait(), range(2), 3), list]
    assert sorted(call_threads(jobs, 3)[0]) == [0, 1]
