"""The lazily added clauses. Each is built from a lemma, which states why it holds for every net that fits."""

import itertools
import json
import math
import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from cpsolve.errors import InputError, LimitError
from cpsolve.learning.certificates.checker.claim import Claim, Codes, FullOutcome, Requirement
from cpsolve.learning.certificates.checker.class_formula import FALSE, MAX_CLAUSES, TRUE, ClassFormula
from cpsolve.model import Semantics
from cpsolve.model.validation import validate_list, validate_mapping

type Lemma = Mapping[str, Any]


class ConflictFormula(ClassFormula):
    """A CNF that is satisfiable if `claim` is false, whichever lemmas are added.

    Attributes:
        requirements: The comparisons of `claim`, by row.
        expansions: For each expanded (source, target) pair, the outcome after each first flip, with its literal.
    """

    def __init__(self, claim: Claim) -> None:
        super().__init__(claim.hypothesis_class)
        self.claim = claim
        self.requirements = claim.list_requirements()
        self.expansions: dict[tuple[Codes, Codes], dict[Codes, int]] = {}
        self._handlers: dict[str, Callable[[Lemma], None]] = {
            "sequence": self._add_sequence,
            "cycle": self._add_cycle,
            "dominance": self._add_dominance,
            "expansion": self._add_expansion,
            "order": self._add_order,
            "acyclicity": self._add_acyclicity,
            "subgraph": self._add_subgraph,
            "dependence": self._add_dependence,
        }

    def add_lemma(self, lemma: Lemma) -> None:
        """Add the clauses of `lemma`, or raise an `InputError` if it does not justify them."""
        kind = str(validate_mapping(lemma, "a lemma").get("kind"))
        _require(kind in self._handlers, f"unknown kind {reprlib.repr(kind)}")
        self._handlers[kind](lemma)

    def iter_dimacs_lines(self) -> Iterator[str]:
        """Yield the lines of the CNF file."""
        yield f"c {json.dumps(self.claim.describe_problem())}"
        yield f"p cnf {len(self.variables)} {len(self.clauses)}"
        for clause in self.clauses:
            yield f"{' '.join(map(str, clause))} 0"

    def _add_sequence(self, lemma: Lemma) -> None:
        """A sequence whose flips all improve would violate the comparison."""
        requirement = self._read_requirement(lemma.get("row"), is_expected=False)
        flips = self._read_sequence(lemma.get("outcomes"), requirement.source, requirement.target)
        self.add_clause([-flip for flip in flips])

    def _add_cycle(self, lemma: Lemma) -> None:
        """Sequence i leads from the preferred outcome of row i to the other outcome of the next row."""
        _require(self.claim.semantics is Semantics.STRONG, "only strong semantics forbids a cycle of comparisons")
        rows = validate_list(lemma.get("rows"), "rows")
        sequences = validate_list(lemma.get("sequences"), "sequences")
        _require(0 < len(rows) == len(sequences), "a cycle needs one sequence for each of one or more rows")
        cycle = [self._read_requirement(row, is_expected=False) for row in rows]
        flips = []
        for sequence, current, following in zip(sequences, cycle, cycle[1:] + cycle[:1]):
            flips += self._read_sequence(sequence, current.source, following.target)
        self.add_clause([-flip for flip in flips])

    def _add_dominance(self, lemma: Lemma) -> None:
        """A true comparison under implicative semantics needs a sequence, and no numeric attribute that is worse."""
        source, target, _ = self._read_requirement(lemma.get("row"), is_expected=True)
        is_possible = target.has_numbers_at_least(source)
        self.add_clause([self._declare_reachable(source.codes, target.codes) if is_possible else FALSE])

    def _add_expansion(self, lemma: Lemma) -> None:
        """A shortest improving sequence from `source` to a different `target` has a first flip."""
        source = self._read_codes(lemma.get("source"))
        target = self._read_codes(lemma.get("target"))
        differing = _list_differences(source, target)
        _require(bool(differing), "source and target are equal")
        steps = {}
        for attribute in self.attributes.flippable:
            for value in range(self.attributes.sizes[attribute]):
                if value == source[attribute]:
                    continue
                successor = _replace_value(source, attribute, value)
                step = self.declare_variable("step", source, successor, target)
                self.add_clause([-step, self.declare_flip(source, attribute, source[attribute], value)])
                self.add_clause([-step, self._declare_reachable(successor, target)])
                if attribute not in differing:
                    # It must flip back, which takes a change in an ancestor, and it is useless without a descendant.
                    self.add_clause([-step, *(self.declare_path(other, attribute) for other in differing)])
                    self.add_clause([-step, *(self.declare_path(attribute, other) for other in differing)])
                steps[successor] = step
        self.add_clause([-self._declare_reachable(source, target), *steps.values()])
        self.expansions[source, target] = steps

    def _declare_reachable(self, source: Codes, target: Codes) -> int:
        """Return the literal that is true if zero or more improving flips lead from `source` to `target`."""
        if source == target:
            return TRUE
        key = ("reachable", source, target)
        if key not in self.variables:
            reachable = self.declare_variable(*key)
            differing = _list_differences(source, target)
            for attribute in differing:  # If no ancestor differs, none flips, and one transitive CPT row applies.
                flip = self.declare_flip(source, attribute, source[attribute], target[attribute])
                self.add_clause([-reachable, flip, *(self.declare_path(other, attribute) for other in differing)])
        return self.variables[key]

    def _add_order(self, lemma: Lemma) -> None:
        """Contexts that agree on all parents share a CPT row, which is a strict order.

        Context i is that of the flip from value i to value i + 1, and the last is that of the flip from the first value
        to the last.
        """
        attribute = self._read_attribute(lemma.get("attribute"))
        domain_size = self.attributes.sizes[attribute]
        values = [_read_index(value, domain_size, "a value") for value in validate_list(lemma.get("values"), "values")]
        contexts = [self._read_codes(context) for context in validate_list(lemma.get("contexts"), "contexts")]
        _require(1 < len(values) == len(contexts), "an order needs one context for each of two or more values")
        clause = [
            -self.declare_flip(context, attribute, old_value, new_value)
            for context, old_value, new_value in zip(contexts, values, values[1:])
        ]
        clause.append(self.declare_flip(contexts[-1], attribute, values[0], values[-1]))
        for parent, parent_values in enumerate(zip(*contexts)):
            if len(set(parent_values)) > 1:
                clause.append(self.get_edge(parent, attribute))
        self.add_clause(clause)

    def _add_acyclicity(self, lemma: Lemma) -> None:
        """No path leads from the attribute to itself."""
        attribute = self._read_attribute(lemma.get("attribute"))
        self.declare_path(attribute, attribute)

    def _add_subgraph(self, lemma: Lemma) -> None:
        """Apart from its required edges, a class contains every subgraph of its graphs."""
        parents: list[set[int]] = [set() for _ in self.attributes]
        clause = []
        for edge in validate_list(lemma.get("edges"), "edges"):
            ends = [self._read_attribute(end) for end in validate_list(edge, "an edge")]
            _require(len(ends) == 2, "an edge is a pair of attributes")
            parent, child = ends
            parents[child].add(parent)
            clause.append(-self.get_edge(parent, child))
        relaxed_class = replace(self.hypothesis_class, required_edges=frozenset())
        _require(not relaxed_class.admits_graph(list(map(sorted, parents))), "the class allows these edges together")
        self.add_clause(clause)

    def _add_dependence(self, lemma: Lemma) -> None:
        """If the child has no parent besides `parent` and `others`, `parent` changes a row in a context of `others`."""
        parent = self._read_attribute(lemma.get("parent"))
        child = self._read_attribute(lemma.get("child"))
        others = set(map(self._read_attribute, validate_list(lemma.get("others"), "others"))) - {parent}
        sizes = self.attributes.sizes
        context_sizes = [size if attribute in others else 1 for attribute, size in enumerate(sizes)]
        if math.prod(context_sizes) * sizes[parent] * sizes[child] ** 2 > MAX_CLAUSES:
            raise LimitError(f"the CPT of {self.attributes.names[child]!r} needs more than {MAX_CLAUSES:,} clauses")
        clause = [-self.get_edge(parent, child)]
        clause += [self.get_edge(other, child) for other in range(len(sizes)) if other not in others | {parent}]
        for context in itertools.product(*map(range, context_sizes)):
            for parent_value in range(1, sizes[parent]):
                other_context = _replace_value(context, parent, parent_value)
                for value_pair in itertools.permutations(range(sizes[child]), 2):
                    flip = self.declare_flip(context, child, *value_pair)
                    other_flip = self.declare_flip(other_context, child, *value_pair)
                    clause += [self.declare_conjunction(flip, -other_flip), self.declare_conjunction(-flip, other_flip)]
        self.add_clause(clause)

    def _read_sequence(self, value: object, source: FullOutcome, target: FullOutcome) -> list[int]:
        """Return the flips of a sequence from `source` to `target`. Numeric attributes can improve at its end."""
        outcomes = [self._read_codes(outcome) for outcome in validate_list(value, "a sequence")]
        has_right_ends = outcomes[:1] == [source.codes] and outcomes[-1:] == [target.codes]
        _require(has_right_ends, "the sequence does not join the outcomes of its comparisons")
        _require(target.has_numbers_at_least(source), "a numeric attribute gets worse along the sequence")
        flips = []
        for current, following in itertools.pairwise(outcomes):
            differing = _list_differences(current, following)
            _require(len(differing) == 1, "a step of the sequence does not change exactly one attribute")
            [attribute] = differing
            flips.append(self.declare_flip(current, attribute, current[attribute], following[attribute]))
        return flips

    def _read_requirement(self, row: object, *, is_expected: bool) -> Requirement:
        requirement = self.requirements.get(row) if type(row) is int else None
        if requirement is None:
            raise InputError(f"row {reprlib.repr(row)} is not a stated comparison of two different outcomes")
        _require(requirement.is_expected == is_expected, f"the semantics and the label of row {row} do not imply it")
        return requirement

    def _read_codes(self, value: object) -> Codes:
        codes = validate_list(value, "an outcome")
        _require(len(codes) == len(self.attributes), "an outcome needs one value for each finite attribute")
        return tuple(_read_index(code, size, "a value") for code, size in zip(codes, self.attributes.sizes))

    def _read_attribute(self, value: object) -> int:
        return _read_index(value, len(self.attributes), "an attribute")


def _require(condition: bool, message: str) -> None:  # noqa: FBT001 (used like `assert`)
    if not condition:
        raise InputError(message)


def _read_index(value: object, count: int, description: str) -> int:
    if type(value) is not int or not 0 <= value < count:
        raise InputError(f"{description} must be an index below {count}, not {reprlib.repr(value)}")
    return value


def _list_differences(first: Codes, second: Codes) -> list[int]:
    return [attribute for attribute, value in enumerate(first) if value != second[attribute]]


def _replace_value(codes: Codes, attribute: int, value: int) -> Codes:
    return (*codes[:attribute], value, *codes[attribute + 1 :])
