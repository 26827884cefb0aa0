"""A few threads that share out work, also work that is offered from within other work.

A thread that offers items works through them itself, and the others take what they can. So it
never waits for a thread to wake, and a thread that has finished its own item helps with the rest.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from threading import Condition, Thread, local
from typing import Any

_this_thread = local()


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


@dataclass(eq=False)
class _Offer:
    """Items that any thread may take, each once."""

    work: Callable[[Any], Any]
    waiting: deque[tuple[int, Any]]
    outcomes: dict[int, tuple[Any, BaseException | None]] = field(default_factory=dict)


class Team:
    def __init__(self, threads: int) -> None:
        """The calling thread is one of ``threads``. The others start when there is work."""
        self._unstarted = threads - 1
        self._offers: list[_Offer] = []
        self._changed = Condition()
        self._disbanded = False

    def disband(self) -> None:
        """Let the helpers end. One that is still at work gives up at its next offer."""
        with self._changed:
            self._disbanded = True
            self._changed.notify_all()

    def results(self, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Yield in the items' order, and raise the error of the first item that has one."""
        context = copy_context()
        offer = _Offer(lambda item: context.copy().run(work, item), deque(enumerate(items)))
        try:
            with self._changed:
                self._offers.append(offer)
                self._changed.notify(len(items) - 1)
                for _ in range(min(self._unstarted, len(items) - 1)):
                    self._unstarted -= 1
                    Thread(target=self._help, name="gvpnet").start()
            for index in range(len(items)):
                self._work_until(partial(offer.outcomes.__contains__, index), offer)
                if self._disbanded:
                    raise CancelledError
                result, error = offer.outcomes.pop(index)
                if error is not None:
                    raise error
                yield result
        finally:
            with self._changed:
                self._offers = [other for other in self._offers if other is not offer]

    def _help(self) -> None:
        _this_thread.team = self
        while not self._disbanded:
            with suppress(BaseException):  # Whoever offered the item raises it.
                self._work_until(lambda: False)

    def _work_until(self, done: Callable[[], bool], *own: _Offer) -> None:
        """Take one's own items first, and then the oldest offer's, which are the longest."""
        while True:
            with self._changed:
                while True:
                    if self._disbanded or done():
                        return
                    if offer := next((o for o in (*own, *self._offers) if o.waiting), None):
                        break
                    self._changed.wait()
                index, item = offer.waiting.popleft()
            self._run(offer, index, item)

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
