"""Atomic replacement of files."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cpsolve.errors import InputError

type PathLike = str | os.PathLike[str]


def validate_path(path: object) -> Path:
    """Return a user's argument as a `Path`, or raise an `InputError`."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file, not {type(path).__name__}")
    if "\0" in str(path):
        raise InputError(f"a path cannot hold a NUL character: {str(path)!r}")
    return Path(path)


@contextmanager
def replace_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, and rename it to `path` once the block has written it.

    Raises:
        InputError: If the file cannot be written. An existing file at `path` is then unchanged.
    """
    target = Path(os.path.realpath(validate_path(path)))
    temporary = target.parent / f".{secrets.token_hex(8)}{target.suffix}"
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():
            yield Path(path)  # A rename would replace the device itself.
            return
        try:
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror or error}") from None


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Replace the file at `path` with `content`. Text is written as UTF-8."""
    with replace_atomically(path) as temporary:
        temporary.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
