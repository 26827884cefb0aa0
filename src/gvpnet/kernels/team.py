"""A few threads that share out work, also work that is offered from within other work.

A thread that offers items works through them itself, and the others take what they can. So it
never waits for a thread to wake, and a thread that has finished its own item helps with the rest.
A spare job, whose result is wanted later, fills the time when there is nothing else to take.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from threading import Condition, Thread, local
from typing import Any, TypeVar

_Result = TypeVar("_Result")

_this_thread = local()
_in_spare_job = ContextVar("in_spare_job", default=False)


@contextmanager
def teamwork(threads: int) -> Iterator["Team"]:
    """Let all the work within share the same threads. The outermost use sets their number."""
    if team := getattr(_this_thread, "team", None):
        yield team
        return
    _this_thread.team = team = Team(threads)
    try:
        yield team
    finally:
        _this_thread.team = None
        team.disband()


def ahead(job: Callable[[], _Result]) -> Callable[[], _Result]:
    """Let an idle thread of the present team start on a job. Return what fetches its result.

    The job makes way for other work whenever it shares out its own. Fetching runs it if no thread
    has. Fetch once at most, and not within shared work, whose thread may have paused that very job.
    """
    team = getattr(_this_thread, "team", None)
    return team.ahead(job) if team else job


def _as_spare(job: Callable[[], _Result]) -> _Result:
    _in_spare_job.set(True)
    return job()


class _Offer:
    """Items that any thread may take, each once."""

    def __init__(self, work: Callable[[Any], Any], items: Sequence[Any]) -> None:
        context = copy_context()
        self.work = lambda item: context.copy().run(work, item)
        self.is_spare = _in_spare_job.get()
        self.waiting = deque(enumerate(items))
        self.outcomes: dict[int, tuple[Any, BaseException | None]] = {}


class Team:
    def __init__(self, threads: int) -> None:
        """The calling thread is one of ``threads``. The others start when there is work."""
        self._unstarted = threads - 1
        self._offers: list[_Offer] = []
        self._spare_jobs: list[_Offer] = []
        self._changed = Condition()
        self._disbanded = False

    def disband(self) -> None:
        """Let the helpers end. One that is still at work gives up at its next offer."""
        with self._changed:
            self._disbanded = True
            self._changed.notify_all()

    def results(self, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Yield in the items' order, and raise the error of the first item that has one."""
        offer = _Offer(work, items)
        try:
            with self._changed:
                self._offers.append(offer)
                self._wake(len(items) - 1)
            for index in range(len(items)):
                yield self._result(offer, index)
        finally:
            with self._changed:
                self._offers = [other for other in self._offers if other is not offer]

    def ahead(self, job: Callable[[], _Result]) -> Callable[[], _Result]:
        offer = _Offer(_as_spare, [job])
        with self._changed:
            self._spare_jobs.append(offer)
            self._wake(1)
        return partial(self._result, offer, 0)

    def _wake(self, helpers: int) -> None:
        self._changed.notify(helpers)
        for _ in range(min(self._unstarted, helpers)):
            self._unstarted -= 1
            Thread(target=self._help, name="gvpnet").start()

    def _result(self, offer: _Offer, index: int) -> Any:
        # Its own items first, and then the oldest offer's, which are the longest.
        while self._take(lambda: (offer, *self._offers), lambda: index in offer.outcomes):
            pass
        if self._disbanded:
            raise CancelledError
        result, error = offer.outcomes.pop(index)
        if error is not None:
            raise error
        return result

    def _help(self) -> None:
        _this_thread.team = self
        while not self._disbanded:
            with suppress(BaseException):  # Whoever offered the item raises it.
                # Only here are spare jobs begun: a thread that awaits a result would be held up.
                self._take(lambda: (*self._offers, *self._spare_jobs), lambda: False)

    def _take(self, offers: Callable[[], Iterable[_Offer]], done: Callable[[], bool]) -> bool:
        """Run one item of these offers, with spare work last. Return False if ``done`` first."""
        with self._changed:
            while True:
                if self._disbanded or done():
                    return False
                if waiting := [offer for offer in offers() if offer.waiting]:
                    break
                self._changed.wait()
            offer = min(waiting, key=lambda offer: offer.is_spare)
            index, item = offer.waiting.popleft()
        self._run(offer, index, item)
        return True

    def _run(self, offer: _Offer, index: int, item: Any) -> None:
        try:
            offer.outcomes[index] = offer.work(item), None
        except BaseException as error:
            offer.outcomes[index] = None, error
            if not isinstance(error, Exception):  # Ctrl-C must not wait for its turn.
                raise
        finally:
            with self._changed:
                self._changed.notify_all()
