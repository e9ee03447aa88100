"""The formula of a false claim is satisfiable whichever lemmas are added, and that of a true claim can be refuted."""

import itertools
import random
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from pysat.examples.genhard import PHP
from pysat.solvers import Solver

from cpsolve import Attributes, Comparisons, InputError, Semantics, solve
from cpsolve.learning.certificates.checker.claim import Claim
from cpsolve.learning.certificates.checker.lemmas import ConflictFormula
from cpsolve.learning.certificates.checker.lrat import check_refutation
from cpsolve.learning.certificates.lemma_search import find_lemmas
from cpsolve.learning.certificates.refutation import build_refutation
from cpsolve.model import HypothesisClass
from cpsolve.runtime.deadline import Deadline
from tests.learning.brute import STRUCTURES, generate_problem


def build_claim(data, semantics, **options):
    options.pop("edge_cost", None)
    hypothesis_class = HypothesisClass.from_options(data.attributes, **options)
    return Claim(hypothesis_class, Semantics(semantics), list(range(len(data))), data)


def build_formula(claim, lemmas):
    """Return the formula with those of `lemmas` that the checker accepts."""
    formula = ConflictFormula(claim)
    for lemma in lemmas:
        with suppress(InputError):
            formula.add_lemma(lemma)
    return formula


def is_satisfiable(clauses):
    with Solver(bootstrap_with=clauses) as solver:
        return solver.solve()


def iter_random_lemmas(rng, data):
    """Yield lemmas of every kind, whether or not they are justified."""
    sizes = data.attributes.sizes
    attributes = range(len(sizes))
    outcomes = list(itertools.product(*map(range, sizes)))
    edges = list(itertools.product(attributes, repeat=2))

    def sample_sequence(first_row, second_row):
        current = rng.choice([data.better, data.worse])[first_row].tolist()
        target = rng.choice([data.better, data.worse])[second_row].tolist()
        sequence = [current]
        for attribute in rng.sample(attributes, len(sizes)):
            if current[attribute] != target[attribute]:
                current = [*current[:attribute], target[attribute], *current[attribute + 1 :]]
                sequence.append(current)
        return sequence

    for row in list(range(len(data))) * 4:
        other = rng.randrange(len(data))
        sequences = [sample_sequence(row, other), sample_sequence(other, row)]
        yield {"kind": "sequence", "row": row, "outcomes": sample_sequence(row, row)}
        yield {"kind": "cycle", "rows": [row, other], "sequences": sequences}
        yield {"kind": "dominance", "row": row}
    for _ in range(20):
        attribute = rng.choice(attributes)
        values = rng.choices(range(sizes[attribute]), k=rng.randint(2, 4))
        yield {
            "kind": "order",
            "attribute": attribute,
            "values": values,
            "contexts": rng.choices(outcomes, k=len(values)),
        }
        yield {"kind": "expansion", "source": rng.choice(outcomes), "target": rng.choice(outcomes)}
        yield {"kind": "acyclicity", "attribute": attribute}
        yield {"kind": "subgraph", "edges": rng.sample(edges, rng.randint(0, 3))}
        others = rng.sample(attributes, rng.randint(0, 2))
        yield {"kind": "dependence", "parent": rng.choice(attributes), "child": attribute, "others": others}


def assert_provable_only_if_inconsistent(claim, rng, *, is_consistent):
    """Return the kinds of the lemmas in the proof of `claim`."""
    lemmas = find_lemmas(claim, Deadline())
    assert (lemmas is None) == is_consistent
    if is_consistent:
        assert is_satisfiable(build_formula(claim, iter_random_lemmas(rng, claim.comparisons)).clauses)
        return set()
    formula = build_formula(claim, lemmas)
    refutation = build_refutation(formula.clauses, len(formula.variables), Deadline())
    assert check_refutation(formula.clauses, refutation.text.splitlines())
    return {lemma["kind"] for lemma in lemmas}


def sample_mixed_problem(rng):
    """Return data with false labels and context and numeric attributes, and options with every structure."""
    attributes = Attributes(
        {"a": range(2), "b": range(rng.choice([2, 3])), "c": range(2)},
        context=rng.choice([[], ["c"]]),
        numeric=rng.choice([{}, {"price": "lower"}, {"price": "lower", "size": "higher"}]),
    )
    semantics = rng.choice(list(Semantics))
    count = rng.randint(1, 4) if semantics == "implicative" else rng.randint(4, 14)
    generator = np.random.default_rng(rng.randrange(2**32))
    better, others = generator.integers(0, attributes.sizes, (2, count, len(attributes)))
    worse = np.where(generator.random(better.shape) < [0.9, 0.9, 0.4], others, better)
    numbers = generator.random((2, count, len(attributes.numeric))) < 0.15
    data = Comparisons.from_codes(attributes, better, worse, generator.random(count) < 0.7, None, *numbers)
    partial = semantics == "implicative" and rng.random() < 0.5
    return data, {"structure": rng.choice(STRUCTURES), "semantics": semantics, "partial": partial}


def test_find_lemmas_random_problems_agrees_with_brute_force():
    for seed in range(60):
        problem = generate_problem(seed)
        rows = range(len(problem.comparisons))
        is_consistent = any(problem.is_satisfied(net.dominance_pairs, rows) for net in problem.list_class_members())
        claim = build_claim(problem.data, **problem.options)
        assert_provable_only_if_inconsistent(claim, random.Random(seed), is_consistent=is_consistent)


def test_find_lemmas_numeric_and_context_attributes_agrees_with_solve():
    rng = random.Random(0)
    kinds = set()
    for _ in range(70):
        data, options = sample_mixed_problem(rng)
        is_consistent = solve(data, **options).status == "consistent"
        kinds |= assert_provable_only_if_inconsistent(build_claim(data, **options), rng, is_consistent=is_consistent)
    assert kinds >= {"sequence", "cycle", "dominance", "order"}


def build_swaps(attribute_count, edges):
    """Return swaps that force each of `edges`."""
    better = []
    worse = []
    for parent, child in edges:
        base = np.zeros(attribute_count, int)
        parent_set, child_set = np.eye(attribute_count, dtype=int)[[parent, child]]
        better += [base, parent_set + child_set]
        worse += [child_set, parent_set]
    return Comparisons.from_arrays(better, worse)


@pytest.mark.parametrize(
    ("edges", "inconsistent_options", "consistent_options"),
    [
        ([(0, 1), (0, 2)], {"structure": "chain"}, {"structure": "tree"}),
        ([(0, 2), (1, 2)], {"structure": "tree"}, {"structure": "polytree"}),
        ([(0, 2), (0, 3), (1, 2), (1, 3)], {"structure": "polytree"}, {"structure": "singly-connected"}),
        ([(0, 1), (0, 2), (1, 3), (2, 3)], {"structure": "singly-connected"}, {"structure": "acyclic"}),
        ([(0, 3), (1, 3), (2, 3)], {"max_parents": 2}, {"max_parents": 3}),
        ([(0, 1), (0, 2), (0, 3)], {"max_children": 2}, {"max_children": 3}),
        ([(0, 1), (1, 2), (2, 3)], {"max_edges": 2}, {"max_edges": 3}),
        ([(0, 1), (1, 2)], {"partial": True, "max_tables": 1}, {"partial": True, "max_tables": 2}),
        ([(0, 1)], {"forbidden_edges": [("x1", "x2")]}, {"forbidden_edges": [("x2", "x1")]}),
        ([(0, 1), (1, 2)], {"required_edges": [("x3", "x1")]}, {"required_edges": [("x1", "x3")]}),
    ],
    ids=str,
)
def test_add_lemma_lemmas_of_narrower_class_do_not_refute_wider_class(edges, inconsistent_options, consistent_options):
    data = build_swaps(4, edges)
    true_claim = build_claim(data, "implicative", **inconsistent_options)
    false_claim = build_claim(data, "implicative", **consistent_options)
    assert_provable_only_if_inconsistent(true_claim, random.Random(0), is_consistent=False)
    assert_provable_only_if_inconsistent(false_claim, random.Random(0), is_consistent=True)
    assert is_satisfiable(build_formula(false_claim, find_lemmas(true_claim, Deadline())).clauses)


def test_find_lemmas_required_edge_that_changes_no_row_uses_dependence():
    data = Comparisons.from_arrays(better=[[0, 0], [1, 0]], worse=[[0, 1], [1, 1]])
    claim = build_claim(data, "weak", required_edges=[("x1", "x2")])
    assert "dependence" in assert_provable_only_if_inconsistent(claim, random.Random(0), is_consistent=False)


def test_add_lemma_conflict_without_one_row_is_satisfiable():
    data = build_swaps(3, [(0, 1), (1, 2), (2, 0)])
    for semantics in Semantics:
        claim = build_claim(data, semantics)
        lemmas = find_lemmas(claim, Deadline())
        for removed in claim.rows:
            rows = [row for row in claim.rows if row != removed]
            assert is_satisfiable(
                build_formula(replace(claim, rows=rows, comparisons=data.subset(rows)), lemmas).clauses
            )


def test_build_refutation_pigeonhole_formula_needs_every_clause():
    formula = PHP(4)
    refutation = build_refutation(formula.clauses, formula.nv, Deadline())
    assert check_refutation(formula.clauses, refutation.text.splitlines()) > 10
    assert refutation.core == list(range(len(formula.clauses)))
    for index in refutation.core:
        weakened = [*formula.clauses[:index], [formula.nv + 1], *formula.clauses[index + 1 :]]
        with pytest.raises(InputError):
            check_refutation(weakened, refutation.text.splitlines())


@pytest.mark.parametrize(
    ("proof", "message"),
    [
        ("", "does not derive the empty clause"),
        ("4 1 0 1 2 0", "does not derive the empty clause"),
        ("4 0 0", "do not lead to a conflict"),
        ("4 0 1 0", "not a unit clause"),
        ("4 0 4 0", "not the ID of a clause"),
        ("4 0 -3 0", "not the ID of a clause"),
        ("4 d 3 0\n4 0 3 1 2 0", "line 2: the hint 3 is not the ID"),
        ("3 0 3 1 2 0", "a new clause ID"),
        ("4", "a new clause ID"),
        ("4 0 x 0", "only integers"),
    ],
)
def test_check_refutation_wrong_proof_raises(proof, message):
    with pytest.raises(InputError, match=message):
        check_refutation([[1, 2], [1, -2], [-1]], proof.splitlines())
