"""The options of every command that poses a learning problem."""

import dataclasses
import re
from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any

import typer

from cpsolve.cli.options import Seed, TimeLimit
from cpsolve.errors import InputError

_STRUCTURES = "separable, chain, tree, polytree, singly-connected or acyclic"
_EDGE_SEPARATOR = re.compile(r"->|[:>,]")

StructureName = Annotated[str, typer.Option(metavar="NAME", help=f"{_STRUCTURES}.")]
StructureOrAuto = Annotated[str, typer.Option(metavar="NAME", help=f"auto, {_STRUCTURES}.")]
BackendName = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="auto, portfolio, sat, cpsat, asp, mip, sat:SOLVER, command:PROGRAM, or a plug-in."
    ),
]
EdgeCost = Annotated[float, typer.Option(metavar="WEIGHT", help="What each edge adds to the cost.")]


def _declare_bound(help_text: str) -> Any:
    return typer.Option(metavar="N", help=help_text)


def _declare_edges(help_text: str) -> Any:
    return typer.Option(metavar="PARENT:CHILD", help=f"{help_text}; may be repeated.")


@dataclasses.dataclass
class ProblemOptions:
    """The semantics, the hypothesis class and the search limits."""

    semantics: Annotated[str, typer.Option(metavar="NAME", help="weak, strong or implicative.")] = "weak"
    max_parents: Annotated[int | None, _declare_bound("At most this many parents for each attribute.")] = None
    max_children: Annotated[int | None, _declare_bound("At most this many children for each attribute.")] = None
    max_edges: Annotated[int | None, _declare_bound("At most this many edges in all.")] = None
    max_tables: Annotated[int | None, _declare_bound("With --partial: at most this many attributes have rules.")] = None
    partial: Annotated[bool, typer.Option("--partial", help="Let tables leave values unordered (implicative).")] = False
    required_edges: Annotated[list[str] | None, _declare_edges("An edge that the net must have")] = None
    forbidden_edges: Annotated[list[str] | None, _declare_edges("An edge that the net must not have")] = None
    constraints: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="An .lp file of your own constraints; may be repeated.")
    ] = None
    time_limit: TimeLimit = 60
    seed: Seed = 0

    def build_keywords(self, attribute_names: Container[str]) -> dict[str, Any]:
        """Return the options as keyword arguments of `solve` and `learn`."""
        return vars(self) | {
            "required_edges": [_parse_edge(text, attribute_names) for text in self.required_edges or ()],
            "forbidden_edges": [_parse_edge(text, attribute_names) for text in self.forbidden_edges or ()],
        }


def _parse_edge(text: str, attribute_names: Container[str]) -> tuple[str, str]:
    """Split `text` into parent and child. Names can contain separators, so a split into known names is preferred."""
    splits = [(text[: match.start()].strip(), text[match.end() :].strip()) for match in _EDGE_SEPARATOR.finditer(text)]
    if not splits:
        raise InputError(f"an edge is written like main:wine, with the parent first, not {text!r}")
    return next((names for names in splits if all(name in attribute_names for name in names)), splits[0])
