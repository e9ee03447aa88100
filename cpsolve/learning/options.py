"""The options that `solve`, `learn` and the functions that wrap them share."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypedDict

from cpsolve.backends.registry import BackendChoice, normalize_backend
from cpsolve.errors import InputError, build_unknown_name_error
from cpsolve.learning.presolve import PresolvedProblem, presolve
from cpsolve.model import Comparisons, HypothesisClass, Semantics
from cpsolve.model.comparisons import require_comparisons
from cpsolve.model.validation import validate_choice, validate_count, validate_list, validate_number
from cpsolve.runtime.atomic_write import PathLike
lazy from cpsolve.learning.encodings.user_constraints import read_constraints

AUTO = "auto"
# Consistency is decided on a sample, so merging more comparisons than this takes longer than it saves.
_MAX_MERGED_FOR_DECISION = 20_000

type NamedEdges = Iterable[Sequence[str]]
type ConstraintFiles = PathLike | Iterable[PathLike] | None


class LearningKeywords(TypedDict, total=False):
    """The keyword-only parameters of `learn`, for wrappers that declare `**options: Unpack[LearningKeywords]`."""

    max_parents: int | None
    max_children: int | None
    max_tables: int | None
    max_edges: int | None
    partial: bool
    required_edges: NamedEdges
    forbidden_edges: NamedEdges
    constraints: ConstraintFiles
    edge_cost: float | None
    backend: BackendChoice
    time_limit: float | None
    seed: int


@dataclass(frozen=True, kw_only=True)
class LearningOptions:
    """The keyword-only parameters of `learn`, whose docstring explains them.

    `from_keywords` validates those that do not depend on the data, and `presolve` validates the others.
    """

    max_parents: int | None = None
    max_children: int | None = None
    max_tables: int | None = None
    max_edges: int | None = None
    partial: bool = False
    required_edges: NamedEdges = ()
    forbidden_edges: NamedEdges = ()
    constraints: Sequence[str] = ()
    edge_cost: float = 0
    backend: str = AUTO
    time_limit: float | None = 60
    seed: int = 0

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Validate and normalize a user's `keywords`, or raise an InputError that names the invalid one."""
        known_names = [field.name for field in fields(cls)]
        for name in keywords:
            if name not in known_names:
                raise build_unknown_name_error("option", name, known_names)
        options = cls(**keywords)
        backend = AUTO if options.backend == AUTO else normalize_backend(options.backend)
        if options.partial not in (True, False, None):
            raise InputError(f"partial must be true or false, not {options.partial!r}")
        edge_cost = validate_number(options.edge_cost or 0, "edge_cost")
        if edge_cost < 0:
            raise InputError(f"edge_cost must be at least 0, not {options.edge_cost}")
        return replace(options, backend=backend, edge_cost=edge_cost, constraints=_list_paths(options.constraints))

    @property
    def solver(self) -> str | None:
        """The backend that the user named, or None if the schedule selects the algorithms and the solver."""
        return None if self.backend == AUTO else self.backend

    def presolve(self, data: Comparisons, structure: str, semantics: str, *, minimize: bool = True) -> PresolvedProblem:
        """Build the problem that these options pose for `data`. Unless `minimize` is true, edges cost nothing."""
        require_comparisons(data)
        semantics_name = validate_choice(semantics, Semantics, "semantics")
        if self.partial and semantics_name is not Semantics.IMPLICATIVE:
            raise InputError(
                f"partial=True requires semantics='implicative': under '{semantics_name}' semantics the empty net "
                "satisfies any comparisons"
            )
        hypothesis_class = HypothesisClass.from_options(
            data.attributes,
            structure,
            max_parents=self.max_parents,
            max_children=self.max_children,
            max_tables=self.max_tables,
            max_edges=self.max_edges,
            partial=self.partial,
            required_edges=self.required_edges,
            forbidden_edges=self.forbidden_edges,
        )
        return presolve(
            data,
            hypothesis_class,
            semantics_name,
            seed=validate_count(self.seed, "seed"),
            edge_cost=self.edge_cost if minimize else 0,
            user_constraints=read_constraints(self.constraints, data.attributes) if self.constraints else "",
            merge_duplicates=minimize or len(data) <= _MAX_MERGED_FOR_DECISION,
        )


def is_auto_structure(structure: object) -> bool:
    """Return whether `structure` requests model selection."""
    return str(structure).strip().lower() == AUTO


def _list_paths(constraints: object) -> list[str]:
    if isinstance(constraints, str | os.PathLike):
        return [str(constraints)]
    return [str(path) for path in validate_list(constraints or (), "constraints")]
