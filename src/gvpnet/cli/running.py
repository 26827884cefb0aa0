"""How every command ends: exit codes, interrupts, and checks on what it will write."""

import functools
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ParamSpec

import typer

from gvpnet.cli.terminal import tell
from gvpnet.errors import InputError

_Arguments = ParamSpec("_Arguments")

BAD_INPUT = 2
INTERRUPTED = 130
CLOSED_PIPE = 141


def reporting_errors(command: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    """End a command with one message, not a traceback, when the fault is not the program's."""

    @functools.wraps(command)
    def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            _abandon_output()
            raise typer.Exit(CLOSED_PIPE) from None
        except InputError as error:
            tell(f"Error: {error}")
            raise typer.Exit(BAD_INPUT) from None
        except OSError as error:  # Such as a full disk behind standard output.
            tell(f"Error: {error}.")
            _abandon_output()
            raise typer.Exit(BAD_INPUT) from None
        except MemoryError:
            tell("Error: out of memory. Use fewer rows or columns.")
            raise typer.Exit(BAD_INPUT) from None

    return run


def _abandon_output() -> None:
    """Keep Python's last flush from failing in the same way."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def instant_interrupt() -> Iterator[None]:
    """Let Ctrl-C end the process at once, even inside compiled code. Write no file in here."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    import polars  # noqa: F401  Its import takes over the signal, so it has to come first.

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def check_output(out: Path, *inputs: Path) -> None:
    """Refuse, before any long work, a path that cannot be written or that is an input."""
    try:
        if out.is_dir():
            raise InputError(f"Cannot write {out}: it is a folder. Give --out the name of a file.")
        if out.exists() and not os.access(out, os.W_OK):
            raise InputError(f"Cannot write {out}: permission denied. Choose another --out.")
        if out.exists() and not out.is_file():
            return  # A device or a pipe.
        for path in inputs:
            if out.exists() and os.path.exists(path) and out.samefile(path):
                raise InputError(f"--out {out} would overwrite the input. Choose another name.")
        tempfile.TemporaryFile(dir=Path(os.path.realpath(out)).parent).close()
    except FileNotFoundError:
        raise InputError(f"Cannot write {out}: its folder does not exist. Create it.") from None
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None
