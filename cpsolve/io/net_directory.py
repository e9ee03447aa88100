"""A directory with one .cpnet file for each of several named nets."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cpsolve.errors import InputError
from cpsolve.model import CPNet
from cpsolve.model.notation import format_net
from cpsolve.runtime.atomic_write import PathLike, validate_path, write_atomically
from cpsolve.runtime.outputs import check_outputs, create_directory

_HEADER = "# One of a set of nets from learn_each. Writing another set here with --overwrite removes this file.\n"
_MAX_STEM_LENGTH = 50  # At four bytes for each character, this fits any file system.
_WINDOWS_DEVICE_NAME = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


class NetDirectory:
    """The files in `directory` for the nets called `names`.

    Attributes:
        paths: The file of each name.
    """

    def __init__(self, directory: PathLike, names: Sequence[str]) -> None:
        self._directory = validate_path(directory)
        self.paths = {name: self._directory / f"{stem}.cpnet" for name, stem in _build_file_stems(names).items()}

    def check_empty(self, *, inputs: Iterable[PathLike | None], overwrite: bool) -> None:
        """Raise an `InputError` if the nets cannot be written or, without `overwrite`, the directory has any net."""
        other_nets = self._list_other_nets()
        check_outputs(inputs=inputs, derived=[*self.paths.values(), *other_nets], overwrite=overwrite)

    def write_nets(self, nets: Mapping[str, CPNet], *, overwrite: bool) -> None:
        """Write each net, replacing a file of the same name.

        Args:
            nets: The net of each name.
            overwrite: Whether the directory may hold other nets. Those that this method wrote are then removed.

        Raises:
            InputError: If a file cannot be written, or there are other nets and `overwrite` is false.
        """
        other_nets = self._list_other_nets()
        check_outputs(derived=other_nets, overwrite=overwrite)
        create_directory(self._directory)
        for name, net in nets.items():
            write_atomically(self.paths[name], _HEADER + format_net(net, exact=True) + "\n")
        for path in filter(_has_header, other_nets):
            try:
                path.unlink()
            except OSError as error:
                raise InputError(f"{path}: cannot remove it: {error.strerror}") from None

    def _list_other_nets(self) -> list[Path]:
        return sorted(set(self._directory.glob("*.cpnet")) - set(self.paths.values()))


def _has_header(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_HEADER)) == _HEADER.encode()
    return False


def _build_file_stems(names: Sequence[str]) -> dict[str, str]:
    """Return a safe file stem for each name, unique even where case is ignored. A safe name keeps its spelling."""
    sanitized = {
        name: re.sub(r"[^\w-]", "_", unicodedata.normalize("NFC", name))[:_MAX_STEM_LENGTH] or "_" for name in names
    }
    stems = {}
    used_keys = set()
    for name in sorted(names, key=lambda name: sanitized[name] != name):
        stem = sanitized[name]
        copy_number = 1
        while stem.casefold() in used_keys or _WINDOWS_DEVICE_NAME.fullmatch(stem.casefold()):
            copy_number += 1
            stem = f"{sanitized[name]}~{copy_number}"
        used_keys.add(stem.casefold())
        stems[name] = stem
    return {name: stems[name] for name in names}
