"""The CEGAR loop that adds lemmas to the formula of a claim until it is unsatisfiable."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cpsolve.algorithms import graphs
from cpsolve.backends.pysat import SatSolver
from cpsolve.learning.certificates.checker.claim import Claim, Codes, Requirement
from cpsolve.learning.certificates.checker.lemmas import ConflictFormula, Lemma
from cpsolve.learning.certificates.cpt_lemmas import CandidateCpt, FlipValue
from cpsolve.model import ConditionalPreferenceTable, CPNet, Semantics
from cpsolve.reasoning.dominance import get_engine
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.reasoning.feedback_set import find_comparison_cycles

_MAX_LEMMAS_PER_NET = 50


def find_lemmas(claim: Claim, deadline: Deadline) -> list[Lemma] | None:
    """Return lemmas that make the formula of `claim` unsatisfiable, or None if a net of the class fits.

    Raises:
        UndecidedError: `deadline` or a memory limit ended the search.
        LimitError: The formula or a candidate net is too large.
    """
    search = _LemmaSearch(claim, deadline)
    formula = search.formula
    lemmas: list[Lemma] = []
    loaded_count = 0
    with SatSolver() as solver:
        while True:
            deadline.check()
            solver.add_clauses(formula.clauses[loaded_count:])
            loaded_count = len(formula.clauses)
            if not solver.solve([], deadline):
                return lemmas
            violated = search.list_violated_lemmas(set(solver.get_model()))
            if not violated:
                return None
            for lemma in violated:
                deadline.check()
                formula.add_lemma(lemma)
            lemmas += violated


class _LemmaSearch:
    """Finds the lemmas that exclude a model, which is the set of its true literals."""

    def __init__(self, claim: Claim, deadline: Deadline) -> None:
        self.formula = ConflictFormula(claim)
        self._claim = claim
        self._deadline = deadline
        self._relaxed_class = replace(claim.hypothesis_class, required_edges=frozenset())
        self._asserted_rows: set[int] = set()
        self._flip_variables: dict[int, list[tuple[Codes, int, int, int]]] = defaultdict(list)
        self._scanned_count = 0

    def list_violated_lemmas(self, model: set[int]) -> list[Lemma]:
        """Return lemmas about the graph, else the CPTs, else the comparisons, else the required edges."""
        attributes = self.formula.attributes
        edges = [edge for edge, variable in self.formula.edges.items() if variable in model]
        parents = self._list_parents(edges)
        if not self._relaxed_class.admits_graph(parents):
            return [self._build_graph_lemma(edges)]
        cpts = self._build_candidate_cpts(model)
        lemmas: list[Lemma] = []
        for attribute, cpt in cpts.items():
            self._deadline.check()
            lemmas += cpt.iter_violated_lemmas(parents[attribute])
        if lemmas:
            return lemmas
        tables = [ConditionalPreferenceTable.empty(domain_size) for domain_size in attributes.sizes]
        for attribute, cpt in cpts.items():
            self._deadline.check()
            tables[attribute] = cpt.build_table(parents[attribute])
        net = CPNet(attributes, tables)
        lemmas = list(itertools.islice(self._iter_comparison_lemmas(net, model), _MAX_LEMMAS_PER_NET))
        if not lemmas and self._claim.semantics is Semantics.STRONG:
            lemmas = list(self._iter_cycle_lemmas(net))
        return lemmas or [
            {"kind": "dependence", "parent": parent, "child": child, "others": parents[child]}
            for parent, child in sorted(self._claim.hypothesis_class.required_edges)
            if parent not in net.parent_sets[child]
        ]

    def _list_parents(self, edges: list[tuple[int, int]]) -> list[list[int]]:
        parents: list[list[int]] = [[] for _ in self.formula.attributes]
        for parent, child in edges:
            parents[child].append(parent)
        return parents

    def _build_graph_lemma(self, edges: list[tuple[int, int]]) -> Lemma:
        """Return the lemma for a minimal subset of `edges` that the class excludes."""
        for edge in list(edges):
            self._deadline.check()
            remaining = [other for other in edges if other != edge]
            if not self._relaxed_class.admits_graph(self._list_parents(remaining)):
                edges = remaining
        if graphs.sort_topologically(self._list_parents(edges)) is None:
            return {"kind": "acyclicity", "attribute": edges[0][0]}
        return {"kind": "subgraph", "edges": edges}

    def _build_candidate_cpts(self, model: set[int]) -> dict[int, CandidateCpt]:
        for key, variable in itertools.islice(self.formula.variables.items(), self._scanned_count, None):
            if key[0] == "flip":
                _, context, attribute, old_value, new_value = key
                self._flip_variables[attribute].append((context, old_value, new_value, variable))
        self._scanned_count = len(self.formula.variables)
        cpts = {}
        for attribute in self.formula.attributes.flippable:
            flips = [
                FlipValue(context, old_value, new_value, variable in model)
                for context, old_value, new_value, variable in self._flip_variables[attribute]
            ]
            cpts[attribute] = CandidateCpt(self._claim.hypothesis_class, attribute, flips)
        return cpts

    def _iter_comparison_lemmas(self, net: CPNet, model: set[int]) -> Iterator[Lemma]:
        expanded = set()
        for row, requirement in self.formula.requirements.items():
            self._deadline.check()
            sequence = self._find_sequence(net, requirement)
            if not requirement.is_expected:
                if sequence is not None:
                    yield {"kind": "sequence", "row": row, "outcomes": sequence}
            elif sequence is None and row not in self._asserted_rows:
                self._asserted_rows.add(row)
                yield {"kind": "dominance", "row": row}
            elif sequence is None:
                source, target = self._find_unexpanded_query(requirement, model)
                if (source, target) not in expanded:
                    expanded.add((source, target))
                    yield {"kind": "expansion", "source": source, "target": target}

    def _find_unexpanded_query(self, requirement: Requirement, model: set[int]) -> tuple[Codes, Codes]:
        """Follow the model's steps. They improve in an acyclic net that has no sequence, so they end too early."""
        source = requirement.source.codes
        target = requirement.target.codes
        while steps := self.formula.expansions.get((source, target)):
            source = next(successor for successor, step in steps.items() if step in model)
        return source, target

    def _iter_cycle_lemmas(self, net: CPNet) -> Iterator[Lemma]:
        requirements = self.formula.requirements
        indices = [index for index, row in enumerate(self._claim.rows) if row in requirements]
        comparisons = self._claim.comparisons.subset(indices).orient_labels()
        for cycle in find_comparison_cycles(net, comparisons, self._deadline, _MAX_LEMMAS_PER_NET):
            rows = [self._claim.rows[indices[index]] for index in reversed(cycle)]
            links = [
                requirements[row]._replace(target=requirements[next_row].target)
                for row, next_row in zip(rows, rows[1:] + rows[:1])
            ]
            yield {"kind": "cycle", "rows": rows, "sequences": [self._find_sequence(net, link) for link in links]}

    def _find_sequence(self, net: CPNet, requirement: Requirement) -> list[list[int]] | None:
        """Return the outcomes of an improving sequence from the source to the target, or None if there is none."""
        source, target, _ = requirement
        if not target.has_numbers_at_least(source):
            return None
        if source.codes == target.codes:
            return [list(source.codes)]
        sequence = get_engine(net).find_sequence(np.array(target.codes), np.array(source.codes), self._deadline)
        return None if sequence is None else sequence.tolist()
