"""The result of `solve` and `learn`."""

from collections.abc import Set
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from cpsolve.backends.interface import SolverStatistics
from cpsolve.learning.certificates.report import CertificateReport
from cpsolve.learning.formatting import (
    format_class,
    format_comparison_list,
    format_conflict,
    format_count,
    format_weight,
)
from cpsolve.learning.options import LearningKeywords
from cpsolve.model import Comparisons, CPNet, HypothesisClass, Semantics, Structure
from cpsolve.model.hypothesis_class import Edge
lazy from cpsolve.reasoning.evaluation import check

_SUMMARY_TIME_LIMIT = 1.0


class Status(StrEnum):
    """The claim of a `Result`, which compares equal to its name in lower case.

    `solve` returns `CONSISTENT`, `INCONSISTENT` or `UNKNOWN`, and `learn` returns `OPTIMAL` or `FEASIBLE`.
    `UNKNOWN` and `FEASIBLE` mean that the search ended without a proof.

    Example:
        >>> Status.OPTIMAL == "optimal"
        True
    """

    CONSISTENT = "consistent"
    INCONSISTENT = "inconsistent"
    UNKNOWN = "unknown"
    OPTIMAL = "optimal"
    FEASIBLE = "feasible"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    """An answer, with the class of nets that it is about. Rows are 0-based indices into `data`.

    Attributes:
        status: The claim.
        net: The net, or None if `solve` found none.
        cost: The total weight of the `violated` rows.
        cost_exact: Whether `cost` is proved to be the net's own cost. If not, it is an upper bound on that.
        lower_bound: No net of the class costs less. With an `edge_cost`, this holds for nets with no more edges.
        gap: The most by which `objective` could still decrease.
        violated: Rows without which the net fits the data.
        conflict: If the status is "inconsistent", rows that no net of the class fits together (an unsat core).
        conflict_minimal: Whether it is proved that some net fits once any one row of `conflict` is removed.
        certificate: If `solve` was asked for a certificate, whether it was written or why not.
        notes: Sentences on what the data do not support in the net.
        hypothesis_class: The class. Its bounds are also available as properties of the result.
        semantics: The semantics.
        constraints: The paths of the user's constraint files.
        edge_cost: The cost of one edge in `objective`.
        chosen: Whether structure="auto" selected the class.
        equal_rows: The number of rows that were set aside because their outcomes are equal.
        backend: The methods that ran, joined by " + ".
        seconds: The duration of the call.
        interrupted: Whether Ctrl-C ended the search.
        effort: The solvers' time and encoding size.
        data: The comparisons.

    Example:
        >>> from cpsolve import learn
        >>> result = learn(Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]]), "tree")
        >>> result.status, result.cost, result.edge_count
        ('optimal', 0, 1)
    """

    status: Status
    net: CPNet | None = None
    cost: float | None = None
    cost_exact: bool | None = None
    lower_bound: float | None = None
    gap: float | None = None
    violated: list[int] = field(default_factory=list)
    conflict: list[int] | None = None
    conflict_minimal: bool | None = None
    certificate: CertificateReport | None = None
    notes: tuple[str, ...] = ()
    hypothesis_class: HypothesisClass
    semantics: Semantics
    constraints: list[str]
    edge_cost: float
    chosen: bool = False
    equal_rows: int
    backend: str
    seconds: float
    interrupted: bool = False
    effort: SolverStatistics
    data: Comparisons

    @property
    def structure(self) -> Structure:
        """The structure of the class."""
        return self.hypothesis_class.structure

    @property
    def max_parents(self) -> int | None:
        """The class's bound on the parents of an attribute, or None."""
        return self.hypothesis_class.max_parents

    @property
    def max_children(self) -> int | None:
        """The class's bound on the children of an attribute, or None."""
        return self.hypothesis_class.max_children

    @property
    def max_tables(self) -> int | None:
        """The class's bound on the attributes that have rules, or None."""
        return self.hypothesis_class.max_tables

    @property
    def max_edges(self) -> int | None:
        """The class's bound on the edges, or None."""
        return self.hypothesis_class.max_edges

    @property
    def partial(self) -> bool:
        """Whether CPT rows may be partial orders."""
        return self.hypothesis_class.partial

    @property
    def required_edges(self) -> list[tuple[str, str]]:
        """The (parent, child) pairs that every net of the class has."""
        return self._name_edges(self.hypothesis_class.required_edges)

    @property
    def forbidden_edges(self) -> list[tuple[str, str]]:
        """The (parent, child) pairs that no net of the class has."""
        return self._name_edges(self.hypothesis_class.forbidden_edges)

    @property
    def edge_count(self) -> int:
        """The number of edges of the net, or 0 if there is none."""
        return len(self.net.edges) if self.net else 0

    @property
    def objective(self) -> float | None:
        """The quantity that `learn` minimizes: `cost` plus `edge_cost` for each edge."""
        return None if self.cost is None else self.cost + self.edge_cost * self.edge_count

    @property
    def options(self) -> LearningKeywords:
        """The keywords that, with `structure` and `semantics`, pose the same problem again."""
        return LearningKeywords(
            max_parents=self.max_parents,
            max_children=self.max_children,
            max_tables=self.max_tables,
            max_edges=self.max_edges,
            partial=self.partial,
            required_edges=self.required_edges,
            forbidden_edges=self.forbidden_edges,
            constraints=self.constraints,
            edge_cost=self.edge_cost,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form that `--json` prints, with the rows' lines if the data come from a file."""
        document = {
            "status": self.status,
            "net": self.net and self.net.to_dict(),
            "cost": self.cost,
            "cost_exact": self.cost_exact,
            "lower_bound": self.lower_bound,
            "gap": self.gap,
            "violated": self.violated,
            "conflict": self.conflict,
            "conflict_minimal": self.conflict_minimal,
            "notes": list(self.notes),
            "structure": self.structure,
            "semantics": self.semantics,
            **self.options,
            "chosen": self.chosen,
            "equal_rows": self.equal_rows,
            "backend": self.backend,
            "seconds": self.seconds,
            "interrupted": self.interrupted,
            "effort": asdict(self.effort),
            "objective": self.objective,
            "set_aside": [{"reason": reason, "lines": list(lines)} for reason, lines in self.data.set_aside],
        }
        if self.certificate is not None:
            document["certificate"] = self.certificate.to_dict()
        if self.data.lines is not None:
            document["violated_lines"] = self.data.lines[self.violated].tolist()
            document["conflict_lines"] = self.conflict and self.data.lines[self.conflict].tolist()
        return document

    @cached_property
    def dominance_summary(self) -> str:
        """How many rows the net entails, contradicts and leaves open, as `str(result)` prints it; "" without a net.

        The first access runs `check` for up to one second.
        """
        return check(self.net, self.data, time_limit=_SUMMARY_TIME_LIMIT).format_counts() if self.net else ""

    def __str__(self) -> str:
        """Return the claim, the net, the notes, `dominance_summary`, and the violated or conflicting rows."""
        row_lines = [self.dominance_summary]
        if self.conflict is not None:
            row_lines.append(format_conflict(self.data, self.conflict, is_minimal=bool(self.conflict_minimal)))
        if self.violated:
            row_lines.append(format_comparison_list(f"Violated ({len(self.violated):,}):", self.data, self.violated))
        footer_lines = [f"{self.seconds:.3g} s, by {self.backend}"]
        if self.equal_rows and not self.net:
            footer_lines.insert(0, f"Set aside, since both outcomes are equal: {self.equal_rows:,}")
        blocks = [
            [self._format_claim(), self._format_class_line()],
            [str(self.net or "")],
            [f"Note: {note}" for note in self.notes],
            row_lines,
            [str(self.certificate or "")],
            footer_lines,
        ]
        return "\n\n".join("\n".join(filter(None, lines)) for lines in blocks if any(lines))

    def __repr__(self) -> str:
        return f"<Result: {self.status}, cost {self.cost}, {self.structure} {self.semantics}, by {self.backend}>"

    def _name_edges(self, edges: Set[Edge]) -> list[tuple[str, str]]:
        names = self.hypothesis_class.attributes.names
        return [(names[parent], names[child]) for parent, child in sorted(edges)]

    def _format_claim(self) -> str:
        cause = "Ctrl-C" if self.interrupted else "a limit of time or size"
        match self.status:
            case Status.CONSISTENT:
                return "Consistent: this net fits every row."
            case Status.INCONSISTENT:
                return "Inconsistent: it is proved that no net of the class fits every row."
            case Status.UNKNOWN:
                return f"Unknown: {cause} ended the search. Fewer parents make it easier."
            case Status.OPTIMAL:
                return f"Optimal: {self._format_cost()}, proved the least in the class."
        reason = f"{cause} ended the search"
        if self.chosen and not self.interrupted:
            reason = "name a structure to search for the least"
        claim = f"Feasible: {self._format_cost()}, not proved the least; {reason}."
        if self.edge_cost:
            claim += f" No net of the class is better by more than {format_weight(self.gap or 0)}."
        elif self.lower_bound:
            claim += f" No net of the class costs less than {format_weight(self.lower_bound)}."
        return claim

    def _format_cost(self) -> str:
        text = f"{'cost' if self.cost_exact else 'cost at most'} {format_weight(self.cost or 0)}"
        if self.edge_cost:
            text += f", plus {format_weight(self.edge_cost)} for each of {format_count(self.edge_count, 'edge')}"
        return text

    def _format_class_line(self) -> str:
        hypothesis_class = self.hypothesis_class
        if self.chosen and self.structure is not Structure.ACYCLIC:  # The structure implies the selected bound.
            hypothesis_class = replace(hypothesis_class, max_parents=None)
        heading = "Class, chosen to predict best" if self.chosen else "Class"
        return f"{heading}: {format_class(hypothesis_class, self.constraints)}; {self.semantics} semantics"
