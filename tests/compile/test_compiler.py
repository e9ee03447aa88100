"""A compiled program has the same models as clingo finds for its source."""

import random
from contextlib import suppress

import clingo
import pytest
from pysat.solvers import Solver

from cpsolve.compile.compiler import Compiler
from cpsolve.compile.formula import flatten_objective
from cpsolve.errors import InputError

WATCHED = [("p", 1)]
ATOM_COUNT = 8


def enumerate_answer_sets(program):
    control = clingo.Control(["0", "--warn=none"])
    control.add(program)
    control.ground()
    with control.solve(yield_=True) as models:
        return {
            frozenset(symbol.arguments[0].number for symbol in model.symbols(atoms=True) if symbol.match("p", 1))
            for model in models
        }


def enumerate_clause_models(compiler, clauses):
    arguments = {variable: argument for (_, argument), variable in compiler.variables.items()}
    tautologies = [[variable, -variable] for variable in arguments]
    models = set()
    with Solver(bootstrap_with=clauses + tautologies) as solver:
        while solver.solve():
            literals = set(solver.get_model())
            models.add(frozenset(argument for variable, argument in arguments.items() if variable in literals))
            solver.add_clause([-variable if variable in literals else variable for variable in arguments])
    return models


def enumerate_compiled_models(program):
    compiler = Compiler(program, WATCHED)
    compiler.ground("", ["base"])
    return enumerate_clause_models(compiler, compiler.take_formula().clauses)


def generate_literal(rng, positive_bound):
    if rng.random() < 0.6:
        return f"p({rng.randrange(positive_bound)})"
    return f"{'not ' * rng.randint(1, 2)}p({rng.randrange(ATOM_COUNT)})"


def generate_body_element(rng, positive_bound):
    if rng.random() < 0.6:
        return generate_literal(rng, positive_bound)
    if rng.random() < 0.2:
        return f"{generate_literal(rng, positive_bound)} : {generate_literal(rng, positive_bound)}"
    terms = "; ".join(
        f"{rng.randint(-2, 4)},{index} : {generate_literal(rng, positive_bound)}" for index in range(rng.randint(1, 4))
    )
    function = rng.choice(["#sum", "#count", "#max", "#min"])
    relation = rng.choice(["<", ">=", "=", "!="])
    return f"{function} {{ {terms} }} {relation} {rng.randint(0, 4)}"


def generate_body(rng, positive_bound):
    return "; ".join(generate_body_element(rng, positive_bound) for _ in range(rng.randint(1, 3)))


def generate_tight_program(rng):
    """Return a program in which each positive body atom has a lower index than the rule's head."""
    rules = ["{ p(0..3) }."]
    for head in rng.choices(range(3, ATOM_COUNT), k=7):
        rules.append(rng.choice(["p({}) :- {}.", "{{ p({}) }} :- {}."]).format(head, generate_body(rng, head)))
    for _ in range(rng.randint(0, 2)):
        rules.append(f":- {generate_body(rng, ATOM_COUNT)}; {generate_literal(rng, ATOM_COUNT)}.")
    for _ in range(rng.randint(0, 4)):
        rules.append(f"#edge ({rng.randrange(3)},{rng.randrange(3)}) : {generate_literal(rng, 4)}, p(1).")
    return "\n".join(rules)


def test_take_formula_random_tight_programs_preserves_models():
    model_counts = []
    for seed in range(300):
        program = generate_tight_program(random.Random(seed))
        with suppress(InputError):  # The grounder itself rewrites some aggregates with positive recursion.
            models = enumerate_compiled_models(program)
            assert models == enumerate_answer_sets(program), program
            model_counts.append(len(models))
    assert sum(count > 1 for count in model_counts) > 150


@pytest.mark.parametrize(
    "program",
    [
        "",
        "p(1).",
        "p(1). :- p(1).",
        "p(1) :- not p(1).",
        "p(1) :- not p(2). p(2) :- not p(1).",
        "2 { p(1..4) } 3.",
        "p(1) ; p(2) ; p(3). p(2) :- p(1).",
        "{ p(1) }. p(1) ; p(2). p(3) ; p(2) :- p(1).",
    ],
)
def test_take_formula_edge_cases_preserves_models(program):
    assert enumerate_compiled_models(program) == enumerate_answer_sets(program)


def test_take_formula_several_steps_equals_single_shot_program():
    base = "{ p(0..2) }. 2 { q(1..3) } 2."
    step = "p({t}) :- p({t}-1), not p({t}-2). p({t}) :- q({t}-2), q(1). :- 3 {{ p(0..{t}) }}."
    compiler = Compiler(f"{base} #program step(t). {step.format(t='t')}", WATCHED)
    clauses = []
    for part in ("base", 3, 4):
        compiler.ground("", [part])
        clauses += compiler.take_formula().clauses
    expected = enumerate_answer_sets(base + step.format(t=3) + step.format(t=4))
    assert enumerate_clause_models(compiler, clauses) == expected


def test_add_nogood_removes_only_matching_models():
    compiler = Compiler("{ p(1..2) }.", WATCHED)
    compiler.ground("", ["base"])
    compiler.add_nogood([(("p", 1), True), (("p", 2), False)])
    models = enumerate_clause_models(compiler, compiler.take_formula().clauses)
    assert models == {frozenset(), frozenset({2}), frozenset({1, 2})}


@pytest.mark.parametrize(
    "program",
    [
        "{ q }. p(1) :- p(2). p(2) :- p(1). p(1) :- q.",
        "{ q }. p(1) :- p(1). p(1) :- q.",
        "{ q }. { p(1) } :- p(2). p(2) :- p(1). p(1) :- q.",
        "{ q; r }. p(1) :- 2 { p(2); q; r }. p(2) :- p(1).",
        "p(1) ; p(2). p(1) :- p(2). p(2) :- p(1).",
    ],
)
def test_take_formula_positive_recursion_raises(program):
    with pytest.raises(InputError, match="positive recursion"):
        enumerate_compiled_models(program)


def test_flatten_objective_higher_priority_outweighs_all_lower_ones():
    terms = flatten_objective({2: [(1, 1)], 0: [(2, 3), (3, 4)], 1: [(4, 2)]})
    assert terms == [(2, 3), (3, 4), (4, 16), (1, 24)]
