"""Writing a file so that a failure leaves the old one untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gvpnet.errors import InputError

_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file whose bytes replace ``path`` once the block ends without an error.

    A symbolic link is followed, and an existing file keeps its permissions. A device or a pipe
    cannot be replaced, so it is written directly.
    """
    path = Path(path)
    try:
        with _open(path) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {(error.strerror or str(error)).lower()}. Choose another path."
        ) from error


@contextmanager
def _open(path: Path) -> Iterator[BinaryIO]:
    if str(path) in _STANDARD_STREAMS:
        # By descriptor: opening the name would empty a file that the shell appends to.
        with open(_STANDARD_STREAMS[str(path)], "wb", closefd=False) as file:
            yield file
    elif path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    elif path.exists() and not path.is_file():
        with open(path, "wb") as file:
            yield file
    else:
        with _replacing(path) as replacement:
            yield replacement


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise InputError(
            f"Cannot write {path}: the folder {target.parent} does not exist. Create it first."
        )
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied. Choose another path.")
    draft = target.with_name(f".gvpnet-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
