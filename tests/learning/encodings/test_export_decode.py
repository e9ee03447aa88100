"""`Export.decode` parses what solvers print, and accepts only models."""

import functools
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pysat.formula import CNF

from cpsolve import Comparisons, InputError, encode
from tests.learning.encodings.external_solvers import DINNER, FORMATS, run_cpsat, solve_externally

EXPECTED_EDGES = [("main", "wine")]


@functools.cache
def solve_dinner(export_format):
    export = encode(DINNER, "tree", format=export_format)
    return export, solve_externally(export.text, export_format).model


def join_values(values):
    return " ".join(map(str, values))


def format_bits(literals):
    return "".join("1" if literal > 0 else "0" for literal in literals)


def format_value_lines(literals):
    return "".join(f"v {join_values(batch)}\n" for batch in itertools.batched(literals, 4, strict=False))


def negate_all(literals):
    return [-literal for literal in literals]


DIMACS_ANSWERS = {
    "true variables": lambda model: {literal for literal in model if literal > 0},
    "array": np.array,
    "iterator": iter,
    "terminated list": lambda model: [*model, 0],
    "extra variables": lambda model: [*model, len(model) + 1, -(len(model) + 2)],
    "strings": lambda model: list(map(str, model)),
    "plain text": join_values,
    "booleans": lambda model: [literal > 0 for literal in model],
    "competition": lambda model: f"c 12 conflicts\ns SATISFIABLE\n{format_value_lines(model)}v 0\nc 0.1 s\n",
    "lines": lambda model: ["s SATISFIABLE", *format_value_lines([*model, 0]).splitlines(keepends=True)],
    "tokens": lambda model: f"s SATISFIABLE\n{format_value_lines(model)}v 0".split(),
    "windows bytes": lambda model: f"\ufeffs SATISFIABLE\r\nv {join_values(model)} 0\r\n".encode(),
    "log noise": lambda model: f"WARNING: 3 é\n42\nv {join_values(model)} 0\nTime: 7\n8",
    "minisat": lambda model: f"SAT\n{join_values(model)} 0\n",
    "bit string": lambda model: f"o 0\ns OPTIMUM FOUND\nv {format_bits(model)}\n",
    "bare bit string": format_bits,
    "wrapped bit string": lambda model: f"v {format_bits(model[:7])}\nv {format_bits(model[7:])}",
    "long bit string": lambda model: f"v {format_bits(model)}{'10' * 3000}",
    "short bit string": lambda model: f"v {format_bits(model).rstrip('0')}",
    "anytime literals": lambda model: f"o 5\n{format_value_lines(negate_all(model))}o 0\n{format_value_lines(model)}",
    "unseparated models": lambda model: format_value_lines(negate_all(model)) + format_value_lines(model),
    "anytime bit strings": lambda model: f"v {format_bits(negate_all(model))}\nv {format_bits(model)}\ns SATISFIABLE",
}


@pytest.mark.parametrize("export_format", ["cnf", "wcnf"])
@pytest.mark.parametrize("style", DIMACS_ANSWERS)
def test_decode_dimacs_answer_in_any_style_returns_same_net(style, export_format):
    export, model = solve_dinner(export_format)
    net = export.decode(DIMACS_ANSWERS[style](model))
    assert net == export.decode(model)
    assert net.edges == EXPECTED_EDGES


@pytest.mark.parametrize("arguments", [[], ["--outf=1"], ["--outf=2"], ["--verbose=0"], ["--quiet=1", "--stats"]])
def test_decode_output_of_clingo_returns_optimal_net(arguments):
    export, _ = solve_dinner("asp")
    command = [sys.executable, "-m", "clingo", *arguments]
    output = subprocess.run(command, input=export.text, capture_output=True, text=True, check=False).stdout
    assert export.decode(output).edges == EXPECTED_EDGES
    assert export.decode(output.splitlines()).edges == EXPECTED_EDGES


@pytest.mark.parametrize("convert", [lambda model: list(map(str, model)), join_values, set])
def test_decode_asp_atoms_in_any_style_returns_same_net(convert):
    export, model = solve_dinner("asp")
    assert export.decode(convert(model)) == export.decode(model)


def test_decode_cpsat_response_or_values_returns_same_net():
    export, model = solve_dinner("cpsat")
    response = run_cpsat(export.text)
    expected = export.decode(model)
    assert export.decode(str(response)) == expected
    assert export.decode(response.solution) == expected
    assert export.decode(list(map(str, model))) == expected


@pytest.mark.parametrize("export_format", FORMATS)
@pytest.mark.parametrize(
    "answer",
    [[], "", b"", None, 7, [None], [1.5], [[1, 2]], {1: True}, ["edge", "é"], [10**30], "{", Path("model.txt"), [1]],
    ids=repr,
)
def test_decode_non_model_raises(answer, export_format):
    export, _ = solve_dinner(export_format)
    with pytest.raises(InputError, match=r"model|expected a list"):
        export.decode(answer)


@pytest.mark.parametrize(
    ("export_format", "output", "message"),
    [
        ("cnf", "c proof\ns UNSATISFIABLE\n", "status is UNSATISFIABLE"),
        ("cnf", "UNSAT\n", "status is UNSAT"),
        ("cnf", "s SATISFIABLE\n", "a line that starts with 'v'"),
        ("cnf", "v 1 -1 0", "both 1 and -1"),
        ("cnf", "v 1 x2 0", "'x2' in the model is not a DIMACS literal"),
        ("wcnf", "o 3\ns UNKNOWN\n", "status is UNKNOWN"),
        ("cpsat", "status: INFEASIBLE\n", "status is INFEASIBLE"),
        ("asp", "clingo version 5\nSolving...\nUNSATISFIABLE\n\nModels : 0", "status is UNSATISFIABLE"),
        ("asp", '{"Call": [{}], "Result": "UNKNOWN"}', "status is UNKNOWN"),
    ],
)
def test_decode_output_without_valid_model_names_cause(export_format, output, message):
    export, _ = solve_dinner(export_format)
    with pytest.raises(InputError, match=message):
        export.decode(output)


def test_decode_one_negated_literal_is_accepted_exactly_if_all_clauses_hold():
    export, model = solve_dinner("cnf")
    clauses = CNF(from_string=export.text).clauses
    rejection_count = 0
    for literal in model:
        changed = set(model) ^ {literal, -literal}
        if any(map(changed.isdisjoint, clauses)):
            rejection_count += 1
            with pytest.raises(InputError, match="not a model"):
                export.decode(changed)
        else:
            assert export.decode(changed).edges == EXPECTED_EDGES
    assert rejection_count > len(model) / 2


@pytest.mark.parametrize("export_format", FORMATS)
def test_decode_model_without_its_edge_raises(export_format):
    export, model = solve_dinner(export_format)
    edge_names = {str(name) for name, meaning in export.meanings.items() if meaning["kind"] == "edge"}
    with pytest.raises(InputError, match="not a model"):
        export.decode([variable for variable in model if str(variable) not in edge_names])


def test_decode_empty_answer_set_that_is_a_model_returns_empty_net():
    data = Comparisons.from_arrays([[0]], [[1]], [False])
    export = encode(data, semantics="implicative", partial=True, format="asp")
    assert export.decode("Answer: 1\n\nSATISFIABLE\n").rules == []
