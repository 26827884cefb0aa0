import threading
from concurrent.futures import CancelledError
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest

from gvpnet.kernels.team import ahead, teamwork
from gvpnet.kernels.threads import call_threads, map_threads, sum_threads, take_turns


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


def test_a_thread_that_has_finished_its_item_helps_with_another():
    meeting, both_started = threading.Barrier(2, timeout=30), threading.Barrier(2, timeout=30)

    def member(is_slow):
        both_started.wait()
        return map_threads(lambda _: meeting.wait(), range(2), 2) if is_slow else []

    for order in [True, False], [False, True]:
        assert sorted(max(map_threads(member, order, 2), key=len)) == [0, 1]


def test_the_first_items_error_is_raised_even_if_it_comes_last():
    second_failed = threading.Event()

    def fail(item):
        if item == 0:
            assert second_failed.wait(30)
        second_failed.set()
        raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match="item 0"):
        map_threads(fail, range(2), 2)


def test_an_interrupt_waits_for_nobody_and_the_helpers_give_up():
    started, interrupted, endings = threading.Event(), threading.Event(), []

    def work(_):
        if threading.current_thread() is threading.main_thread():
            assert started.wait(30)
            raise KeyboardInterrupt
        endings.append(threading.current_thread())
        started.set()
        assert interrupted.wait(30)
        try:
            map_threads(endings.append, range(5), 2)
        except CancelledError:
            endings.append("cancelled")

    with pytest.raises(KeyboardInterrupt):
        map_threads(work, range(9), 2)
    interrupted.set()
    endings[0].join(30)
    assert endings[1:] == ["cancelled"]
    assert not endings[0].is_alive()


def test_calls_within_teamwork_share_their_threads():
    meeting = threading.Barrier(2, timeout=30)

    def who(_):
        meeting.wait()
        return threading.current_thread()

    with teamwork(2):
        assert len({thread for _ in range(5) for thread in map_threads(who, range(2), 8)}) == 2


def test_helpers_follow_the_callers_floating_point_settings():
    meeting = threading.Barrier(2, timeout=30)

    def setting(_):
        meeting.wait()
        return np.geterr()["over"]

    with np.errstate(over="raise"):
        assert map_threads(setting, range(2), 2) == ["raise", "raise"]


@pytest.mark.parametrize("n_jobs", [1, 2, 7])
def test_chains_that_take_turns_each_run_whole_and_in_order(n_jobs):
    lengths, logs = [3, 0, 40, 1, 8], [[] for _ in range(5)]

    def job(log, step):
        before = len(log)
        map_threads(np.sort, [np.arange(20_000.0)] * 2, n_jobs)
        log.append((before, step))

    pairs = zip(logs, lengths, strict=True)
    take_turns([[partial(job, log, step) for step in range(n)] for log, n in pairs], n_jobs)
    assert logs == [[(step, step) for step in range(n)] for n in lengths]


def test_chains_rotate_so_that_none_is_left_for_last():
    order = []
    take_turns([[partial(order.append, name)] * 2 for name in "abc"], 1)
    assert "".join(order) == "abcabc"


def test_chains_run_side_by_side():
    meeting, arrivals = threading.Barrier(2, timeout=30), []
    take_turns([[lambda: arrivals.append(meeting.wait())] * 3] * 2, 2)
    assert sorted(arrivals) == [0, 0, 0, 1, 1, 1]


def test_an_interrupt_ends_the_other_chains_at_their_next_turn():
    started, interrupted, helpers = threading.Event(), threading.Event(), []

    def job():
        if threading.current_thread() is threading.main_thread():
            assert started.wait(30)
            raise KeyboardInterrupt
        helpers.append(threading.current_thread())
        started.set()
        assert interrupted.wait(30)

    with pytest.raises(KeyboardInterrupt):
        take_turns([[job] * 5] * 3, 2)
    interrupted.set()
    helpers[0].join(30)
    assert len(helpers) == 1


def test_an_idle_thread_starts_a_spare_job():
    started = threading.Event()

    def job():
        started.set()
        return threading.current_thread()

    with teamwork(2):
        fetch = ahead(job)
        assert started.wait(30)
        assert fetch() is not threading.current_thread()


@pytest.mark.parametrize("team", [nullcontext, partial(teamwork, 1)])
def test_with_no_other_thread_a_spare_job_runs_only_when_fetched(team):
    log = []
    with team():
        fetch = ahead(lambda: log.append("wanted") or 7)
        ahead(lambda: log.append("unwanted"))
        log.append("before")
        assert fetch() == 7
    assert log == ["before", "wanted"]


def test_a_spare_jobs_error_waits_for_the_fetch():
    with teamwork(2):
        fetch = ahead(lambda: 1 / 0)
        assert map_threads(abs, [-1, -2], 2) == [1, 2]
        with pytest.raises(ZeroDivisionError):
            fetch()


def test_a_spare_job_makes_way_for_other_work():
    started, offered, meeting = (
        threading.Event(),
        threading.Event(),
        threading.Barrier(2, timeout=30),
    )
    log = []

    def spare():
        started.set()
        assert offered.wait(30)
        map_threads(log.append, ["spare"] * 2, 2)

    def urgent(_):
        log.append("urgent")
        offered.set()
        meeting.wait()

    with teamwork(2):
        fetch = ahead(spare)
        assert started.wait(30)
        map_threads(urgent, range(2), 2)
        fetch()
    assert log == ["urgent", "urgent", "spare", "spare"]
