"""The backbone of a result: the edges and rules that all nets of at most its cost have in common."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np

from cpsolve.errors import InputError, reject_unknown_options
from cpsolve.learning.evaluation import EvaluatedNet
from cpsolve.learning.options import LearningOptions
from cpsolve.learning.problem import LearningProblem, NegatedRule
from cpsolve.learning.result import Result
from cpsolve.learning.schedule import run_search
from cpsolve.learning.state import SearchState
from cpsolve.model import CPNet, Rule
from cpsolve.model.notation import format_rule
from cpsolve.runtime.deadline import Deadline

_MAX_PRINTED_EDGES = 30
# In each pass, a feature gets this multiple of an equal share of the remaining time, and in a last pass all of it.
# Short passes come first, so that one hard feature does not take the time of the easy ones.
_PASS_TIME_MULTIPLIERS = (2, 8)


@dataclass(frozen=True)
class Explanation:
    """The edges and rules of the nets that cost no more than a result's net, by how many of those nets have them.

    The rules are those of the result's net, split into pairs of adjacent values. An edge that none of the nets has is
    not listed.

    Attributes:
        shared_edges: The (parent, child) pairs that all the nets have. With `shared_rules`, they are the backbone.
        open_edges: The edges that some but not all the nets have.
        unsettled_edges: The edges that were undecided at the time limit.
        shared_rules: The rules that all the nets have.
        open_rules: The rules that some of the nets lack.
        unsettled_rules: The rules that were undecided at the time limit.

    Example:
        >>> print(Explanation(shared_edges=[("main", "wine")]))
        Every net that fits as well has:
          edge main -> wine
    """

    shared_edges: list[tuple[str, str]] = field(default_factory=list)
    open_edges: list[tuple[str, str]] = field(default_factory=list)
    unsettled_edges: list[tuple[str, str]] = field(default_factory=list)
    shared_rules: list[Rule] = field(default_factory=list)
    open_rules: list[Rule] = field(default_factory=list)
    unsettled_rules: list[Rule] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Return the six lists by name, with each rule as a dictionary."""
        return {
            name: [entry._asdict() if isinstance(entry, Rule) else entry for entry in entries]
            for name, entries in vars(self).items()
        }

    def __str__(self) -> str:
        sections = {
            "Every net that fits as well has": (self.shared_edges, self.shared_rules),
            "The data leave open": (self.open_edges, self.open_rules),
            "Not settled within the time limit": (self.unsettled_edges, self.unsettled_rules),
        }
        lines = []
        for title, (edges, rules) in sections.items():
            if not (edges or rules):
                continue
            lines.append(f"{title}:")
            lines += [f"  edge {parent} -> {child}" for parent, child in edges[:_MAX_PRINTED_EDGES]]
            if len(edges) > _MAX_PRINTED_EDGES:
                lines.append(f"  and {len(edges) - _MAX_PRINTED_EDGES:,} more edges")
            lines += [f"  {format_rule(rule)}" for rule in rules]
        return "\n".join(lines)


class _FeatureStatus(Enum):
    FIXED = auto()  # All the nets agree with the result's net on the feature.
    VARIABLE = auto()
    UNDECIDED = auto()


@dataclass(frozen=True)
class _EdgeFeature:
    parent: int
    child: int

    def holds_in(self, net: CPNet) -> bool:
        return self.parent in net.parent_sets[self.child]

    def negate(self, problem: LearningProblem, net: CPNet) -> LearningProblem:
        """Restrict `problem` to the nets that differ from `net` in this feature."""
        edge = self.parent, self.child
        if self.holds_in(net):
            return problem.replace_class(forbidden_edges=problem.hypothesis_class.forbidden_edges | {edge})
        return problem.replace_class(required_edges=problem.hypothesis_class.required_edges | {edge})


@dataclass(frozen=True)
class _RuleFeature:
    """One pair of adjacent values in a rule of the result's net."""

    negation: NegatedRule
    rule: Rule = field(compare=False)

    def holds_in(self, net: CPNet) -> bool:
        table = net.tables[self.negation.attribute]
        conditions = dict(self.negation.when)
        matching_rows = table.prefers[tuple(conditions.get(parent, slice(None)) for parent in table.parents)]
        return bool(matching_rows[..., self.negation.better, self.negation.worse].all())

    def negate(self, problem: LearningProblem, net: CPNet) -> LearningProblem:
        """Restrict `problem` to the nets that lack this rule."""
        return replace(problem, negated_rule=self.negation)


type _Feature = _EdgeFeature | _RuleFeature


@reject_unknown_options
def explain(result: Result, *, backend: str = "auto", time_limit: float | None = 60) -> Explanation:
    """Find which edges and rules all nets share that fit as well as a result's net (the backbone), and which vary.

    Each edge and rule takes a search of its own, so bound the number of parents in a large class.

    Args:
        result: A result of `solve` or `learn` that has a net.
        backend: The solver for the searches, or "auto".
        time_limit: Seconds for all searches together, or None for no limit.

    Returns:
        The edges of the class and the rules of the net, as shared, open or unsettled.

    Raises:
        InputError: `result` has no net, or an option is invalid.

    Example:
        >>> from cpsolve import Comparisons, learn
        >>> data = Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]])
        >>> explanation = explain(learn(data, "tree"))
        >>> explanation.shared_edges, [rule.attribute for rule in explanation.open_rules]
        ([('x1', 'x2')], ['x1'])
    """
    if not isinstance(result, Result) or result.net is None:
        given = f"a result with status '{result.status}'" if isinstance(result, Result) else type(result).__name__
        raise InputError(f"explain needs a result of solve or learn that has a net, not {given}")
    deadline = Deadline(time_limit)
    net = result.net
    options = LearningOptions.from_keywords({**result.options, "backend": backend})
    presolved = options.presolve(result.data, result.structure, result.semantics)
    problem = presolved.problem
    violated = np.unique(presolved.problem_indices[result.violated])
    evaluated = EvaluatedNet.from_violations(problem, net, violated[violated >= 0])
    statuses = _classify_features(problem, evaluated, _list_features(problem, net), options.solver, deadline)
    return _build_explanation(net, statuses)


def _list_features(problem: LearningProblem, net: CPNet) -> list[_Feature]:
    """Return the net's edges, its rules, and then the other edges of the class."""
    edges = [_EdgeFeature(*edge) for edge in np.argwhere(problem.hypothesis_class.compute_allowed_edges()).tolist()]
    present_edges = [edge for edge in edges if edge.holds_in(net)]
    absent_edges = [edge for edge in edges if not edge.holds_in(net)]
    return [*present_edges, *_iter_rule_features(net), *absent_edges]


def _iter_rule_features(net: CPNet) -> Iterator[_RuleFeature]:
    attributes = net.attributes
    for name, when, order in net.rules:
        attribute = attributes.get_index(name)
        conditions = tuple(attributes.encode_partial(when).items())
        for better, worse in itertools.pairwise(order):
            codes = attributes.get_code(attribute, better), attributes.get_code(attribute, worse)
            yield _RuleFeature(NegatedRule(attribute, conditions, *codes), Rule(name, when, [better, worse]))


def _classify_features(
    problem: LearningProblem,
    evaluated: EvaluatedNet,
    features: Sequence[_Feature],
    solver: str | None,
    deadline: Deadline,
) -> dict[_Feature, _FeatureStatus]:
    """Test each feature for a counterexample of at most the same cost, which settles all features that it changes."""
    net = evaluated.net
    statuses = dict.fromkeys(features, _FeatureStatus.UNDECIDED)
    for multiplier in (*_PASS_TIME_MULTIPLIERS, len(features)):
        for index, feature in enumerate(features):
            if statuses[feature] is not _FeatureStatus.UNDECIDED or deadline.passed:
                continue
            state = SearchState(feature.negate(problem, net), target_cost=evaluated.cost, break_ties=False)
            time_fraction = min(1, multiplier / (len(features) - index))
            run_search(state, deadline.take_fraction(time_fraction), solver=solver)
            counterexample = state.solution
            if counterexample is not None:
                for other in features:
                    if other.holds_in(counterexample) != other.holds_in(net):
                        statuses[other] = _FeatureStatus.VARIABLE
            elif state.is_finished:
                statuses[feature] = _FeatureStatus.FIXED
    return statuses


def _build_explanation(net: CPNet, statuses: dict[_Feature, _FeatureStatus]) -> Explanation:
    names = net.attributes.names
    edges: dict[_FeatureStatus, list[tuple[str, str]]] = {status: [] for status in _FeatureStatus}
    rules: dict[_FeatureStatus, list[Rule]] = {status: [] for status in _FeatureStatus}
    for feature, status in statuses.items():
        if isinstance(feature, _RuleFeature):
            rules[status].append(feature.rule)
        elif status is not _FeatureStatus.FIXED or feature.holds_in(net):
            edges[status].append((names[feature.parent], names[feature.child]))
    return Explanation(
        shared_edges=edges[_FeatureStatus.FIXED],
        open_edges=edges[_FeatureStatus.VARIABLE],
        unsettled_edges=edges[_FeatureStatus.UNDECIDED],
        shared_rules=rules[_FeatureStatus.FIXED],
        open_rules=rules[_FeatureStatus.VARIABLE],
        unsettled_rules=rules[_FeatureStatus.UNDECIDED],
    )
