"""Loading of the .lp templates, and formatting of ASP terms."""

import functools
import re
from pathlib import Path
from typing import Any, NamedTuple

type Atom = tuple[Any, ...]  # (predicate name, *arguments)
type Signature = tuple[str, int]  # (predicate name, arity)

BASE_PART = "base"
_PART_DIRECTIVE = re.compile(r"^#program (.+)\.\n", re.MULTILINE)


class ProgramSection(NamedTuple):
    """Consecutive rules of one program part, such as "base" or "step(t)"."""

    part: str
    rules: str


@functools.cache
def load_template(name: str) -> tuple[ProgramSection, ...]:
    """Read `encodings/<name>.lp`, and split it at its `#program` directives."""
    source = (find_template_directory() / f"{name}.lp").read_text(encoding="utf-8")
    base_rules, *fields = _PART_DIRECTIVE.split(source)
    other_sections = map(ProgramSection, fields[::2], fields[1::2])
    return ProgramSection(BASE_PART, f"% ---- {name}.lp\n{base_rules}"), *other_sections


def find_template_directory() -> Path:
    """Return the template directory, which is inside the package in a wheel and beside it in a checkout."""
    package_directory = Path(__file__).parent.parent
    installed = package_directory / "encodings"
    return installed if installed.is_dir() else package_directory.parent / "encodings"


def quote_string(text: str) -> str:
    """Return an ASP string literal for arbitrary `text`."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\0", "\\\\0")
    return f'"{escaped.encode(errors="backslashreplace").decode()}"'


def format_atom(predicate: str, *arguments: object) -> str:
    """Return the ASP text of an atom or function term whose arguments are numbers or formatted terms."""
    return f"{predicate}({','.join(map(str, arguments))})" if arguments else predicate
