"""File access shared by all formats: format suffixes, size-limited reading, text decoding and JSON."""

import io
import json
import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any
lazy import gzip
lazy import zlib

from cpsolve.errors import InputError, LimitError
from cpsolve.model.limits import MAX_FILE_BYTES
from cpsolve.runtime.atomic_write import PathLike, validate_path

STANDARD_INPUT = "-"
_GZIP_SUFFIX = ".gz"
_CHUNK_BYTES = 2**20


def get_uncompressed_path(path: PathLike) -> Path:
    """Return `path` without a final `.gz`."""
    source = validate_path(path)
    return source.with_suffix("") if source.suffix.lower() == _GZIP_SUFFIX else source


def get_stem(path: PathLike) -> str:
    """Return the file name without its format suffix and without `.gz`."""
    return get_uncompressed_path(path).stem


def get_format_suffix(path: PathLike, known: Collection[str], description: str) -> str:
    """Return the lowercase suffix that names the format of an input file, which may be followed by `.gz`.

    Args:
        path: The input file. Standard input has the suffix "".
        known: The accepted suffixes.
        description: The content of the file, such as "a net", for the error message.
    """
    return _validate_suffix(get_uncompressed_path(path).suffix.lower(), path, known, description)


def get_output_suffix(path: PathLike, known: Collection[str], description: str) -> str:
    """Return the lowercase suffix that names the format of an output file. Outputs are never compressed."""
    return _validate_suffix(validate_path(path).suffix.lower(), path, known, description)


def _validate_suffix(suffix: str, path: PathLike, known: Collection[str], description: str) -> str:
    if suffix not in known:
        listing = ", ".join(filter(None, known))
        raise InputError(f"{path}: the name of a file of {description} must end in one of {listing}")
    return suffix


def require_size_within_limit(byte_count: int, description: str = "the file") -> None:
    """Raise a `LimitError` if `byte_count` exceeds `MAX_FILE_BYTES`."""
    if byte_count > MAX_FILE_BYTES:
        raise LimitError(f"{description} is larger than the limit of {MAX_FILE_BYTES / 2**30:g} GiB")


def read_bytes(path: PathLike) -> bytes:
    """Return the content of a file, decompressed if its name ends in `.gz`, or of standard input for "-"."""
    source = validate_path(path)
    try:
        if str(source) == STANDARD_INPUT:
            if not hasattr(sys.stdin, "buffer"):
                raise InputError("standard input is closed or is not a byte stream")
            return _read_stream(sys.stdin.buffer, "standard input")
        with source.open("rb") as file:
            # The size of a pipe is reported as zero.
            file_size = os.fstat(file.fileno()).st_size
            require_size_within_limit(file_size)
            if source.suffix.lower() == _GZIP_SUFFIX:
                return _read_stream(gzip.GzipFile(fileobj=file), "the decompressed file")
            return _read_stream(file, "the file", file_size)
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read it: {getattr(error, 'strerror', None) or error}") from None


def _read_stream(stream: IO[bytes] | io.BufferedIOBase, description: str, expected_size: int = 0) -> bytes:
    chunks = []
    byte_count = 0
    while chunk := stream.read(max(expected_size - byte_count, _CHUNK_BYTES)):
        chunks.append(chunk)
        byte_count += len(chunk)
        require_size_within_limit(byte_count, description)
    return b"".join(chunks)


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """Return the text of a file with a line feed for every line ending. See `decode_text` for `encoding`."""
    return normalize_newlines(decode_text(read_bytes(path), encoding))


def decode_text(content: bytes, encoding: str | None = None) -> str:
    """Decode `content` and remove its byte-order mark.

    Args:
        content: The bytes of a file.
        encoding: The value of the caller's `encoding` option, which error messages then mention.
            None for a format that is always UTF-8.
    """
    advice = "save it as UTF-8"
    if encoding is not None:
        advice += ", or name its encoding with --encoding (encoding= in Python), such as utf-16 or cp1252"
    encoding = encoding or "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: the text is not in the encoding {encoding}; {advice}") from None
    except LookupError, ValueError:
        raise InputError(f"cannot read it in the encoding {encoding!r}") from None
    if "\0" in text:
        raise InputError(f"it has a NUL character, so it is not text in the encoding {encoding}; {advice}")
    return text.removeprefix("\ufeff")


def convert_to_utf8(content: bytes, encoding: str | None = None) -> bytes:
    """Return `decode_text(content, encoding)` as UTF-8, without copying ASCII content, which can be very large."""
    if encoding in (None, "utf-8") and content.isascii() and b"\0" not in content:
        return content
    return decode_text(content, encoding).encode(errors="replace")


def normalize_newlines(text: str) -> str:
    """Replace each CRLF and each lone CR by a line feed."""
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def parse_json(text: str) -> Any:
    """Parse a JSON document, and reject an object that repeats a key."""
    try:
        return json.loads(text, object_pairs_hook=_build_object)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}") from None
    except InputError:
        raise
    except RecursionError, ValueError:
        raise InputError("the JSON is nested too deeply, or has a number that is too long") from None


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen_keys = set()
        for key, _ in pairs:
            if key in seen_keys:
                raise InputError(f"the key {key!r} appears twice in one object")
            seen_keys.add(key)
    return mapping


def format_json(document: dict[str, Any]) -> str:
    """Format `document` with one line for each top-level key and for each object in a top-level list."""
    encode = json.JSONEncoder(ensure_ascii=False).encode

    def format_value(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n  " + ",\n  ".join(map(encode, value)) + "\n ]"
        return encode(value)

    members = [f" {encode(key)}: {format_value(value)}" for key, value in document.items()]
    return "{\n" + ",\n".join(members) + "\n}\n"
