"""`read_export`: the `Export` that a map file describes."""

import tempfile
from pathlib import Path

from cpsolve.errors import InputError, add_error_location
from cpsolve.io.text import parse_json, read_text
from cpsolve.learning.encodings.export import encode
from cpsolve.learning.encodings.export_result import Export
from cpsolve.model import Comparisons
from cpsolve.model.validation import validate_list, validate_mapping, validate_name
from cpsolve.runtime.atomic_write import PathLike, write_atomically

_DATA_KEYS = ("attributes", "context", "numeric", "comparisons")
_OPTION_NAMES = (
    *("structure", "semantics", "format", "question", "relax", "max_rules", "wcnf_header", "edge_cost", "partial"),
    *("max_parents", "max_children", "max_tables", "max_edges", "required_edges", "forbidden_edges"),
)


def read_export(path: PathLike, *, time_limit: float | None = None) -> Export:
    """Encode again the problem in a map file, so that `Export.decode` can verify and decode a solver's answer.

    Args:
        path: What `Export.write_map` or `cpsolve encode --map` wrote.
        time_limit: Seconds for the encoding, or None for no limit.

    Returns:
        An export with the same variables and constraints as the one that wrote the map file.

    Raises:
        InputError: The file is not a map file, or this version of cpsolve encodes its problem differently.
        UndecidedError: `time_limit` expired.

    Example:
        >>> export = encode(Comparisons.from_arrays(better=[[1]], worse=[[0]]), format="cnf")
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     export.write_map(Path(directory, "map.json"))
        ...     read_export(Path(directory, "map.json")).text == export.text
        True
    """
    with add_error_location(path), tempfile.TemporaryDirectory() as directory:
        document = validate_mapping(parse_json(read_text(path)), "the map")
        if "sha256" not in document:
            raise InputError("it does not state an encoded problem; write it with `cpsolve encode --map`")
        data = Comparisons.from_dict({key: document[key] for key in _DATA_KEYS if key in document})
        options = validate_mapping(document.get("options"), "options", _OPTION_NAMES)
        constraint_files = []
        for number, text in enumerate(validate_list(document.get("constraint_texts"), "constraint_texts"), 1):
            constraint_files.append(Path(directory, f"constraints{number}.lp"))
            write_atomically(constraint_files[-1], validate_name(text, "a constraints file"))
        export = encode(data, constraints=constraint_files, time_limit=time_limit, **options)
        if export.compute_digest() != document["sha256"]:
            raise InputError(
                "its problem now gives another encoding; use the unedited map and the versions of cpsolve and clingo "
                "that wrote it"
            )
    return export
