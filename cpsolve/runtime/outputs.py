"""The check, before any work, that a command can write its files and replaces none that the user did not name."""

import os
from collections.abc import Hashable, Iterable
from pathlib import Path

from cpsolve.errors import InputError, add_error_location
from cpsolve.runtime.atomic_write import PathLike, validate_path


def check_outputs(
    outputs: Iterable[PathLike | None] = (),
    *,
    inputs: Iterable[PathLike | None] = (),
    derived: Iterable[PathLike] = (),
    overwrite: bool = False,
) -> None:
    """Refuse outputs that cannot be written, or whose writing would lose data.

    Args:
        outputs: The files that the user named. Each may replace an existing file. None is skipped.
        inputs: Every file that the command reads. None is skipped.
        derived: The files whose names the command chooses, and the existing files of an earlier run that would be
            mixed with them. Their directories need not exist yet.
        overwrite: Whether files in `derived` may exist.

    Raises:
        InputError: If a path is not writable, is also an input or another output, or is an existing derived file
            and `overwrite` is false.
    """
    roles = {_identify_file(path): "an input" for path in inputs if path}
    named_paths = [validate_path(path) for path in outputs if path]
    derived_paths = list(dict.fromkeys(map(validate_path, derived)))
    for path in named_paths:
        require_writable(path)
    for path in named_paths + derived_paths:
        identity = _identify_file(path)
        if identity in roles:
            raise InputError(f"{path} is named twice, and is {roles[identity]} already; write to another file")
        roles[identity] = "an output"
    existing_paths = [path for path in derived_paths if os.path.lexists(path)]
    if existing_paths and not overwrite:
        others = f" and {len(existing_paths) - 1:,} more" if len(existing_paths) > 1 else ""
        raise InputError(
            f"the output would replace or be mixed with the existing {existing_paths[0]}{others}; "
            "write to another directory, or pass --overwrite (overwrite=True)"
        )
    for path in existing_paths:
        require_writable(path)
    for directory in {path.parent for path in derived_paths}:
        _require_creatable(directory)


def require_writable(path: PathLike) -> None:
    """Raise an `InputError` with the cause unless a file can be written at `path`."""
    with add_error_location(f"{path}: cannot write it"):
        try:
            target = Path(os.path.realpath(path))
            if target.is_dir():
                raise InputError("it is a directory")
            if not target.parent.is_dir():
                raise InputError(f"there is no directory {Path(path).parent}")
            if not os.access(target.parent, os.W_OK) and not target.is_char_device():
                raise InputError("its directory is read-only")
        except OSError as error:
            raise InputError(error.strerror) from None


def create_directory(directory: PathLike) -> None:
    """Create `directory` and its missing ancestors, or raise an `InputError` with the cause."""
    try:
        validate_path(directory).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{directory}: cannot create this directory: {error.strerror}") from None


def _identify_file(path: PathLike) -> Hashable:
    """Return a key that is equal for all names of one file: links, and spellings on a case-insensitive file system."""
    try:
        status = Path(path).stat()
    except OSError, ValueError:
        return os.path.realpath(validate_path(path))
    return status.st_dev, status.st_ino


def _require_creatable(directory: Path) -> None:
    absolute = directory.absolute()
    nearest = next(path for path in (absolute, *absolute.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{directory}: cannot create this directory: {nearest} is a file")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{directory}: cannot write to this directory: {nearest} is read-only")
