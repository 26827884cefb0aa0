"""Results on standard output; notes and progress on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOG_SECONDS = 5.0


def show(text: str) -> None:
    """Print a result, with escapes for what the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def tell(text: str) -> None:
    """Print a message. It may quote a file, so control characters are spelled out."""
    safe = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
    print(safe, file=sys.stderr, flush=True)


def note(text: str) -> None:
    tell(f"Note: {text}")


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """Yield a callback that moves a bar on a terminal, and elsewhere logs a line now and then."""
    if not sys.stderr.isatty():
        yield _ProgressLog()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    label = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), label)
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        console.show_cursor()  # Ctrl-C gives no chance to bring it back.
        task = bar.add_task("starting", total=1.0)
        yield lambda stage, share: bar.update(task, description=stage, completed=share)


class _ProgressLog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._due = time.monotonic() + _LOG_SECONDS

    def __call__(self, stage: str, share: float) -> None:
        with self._lock:
            if time.monotonic() >= self._due:
                self._due = time.monotonic() + _LOG_SECONDS
                tell(f"{share:4.0%} {stage}")
