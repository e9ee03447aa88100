import clingo
import pytest

from cpsolve.compile.grounder import Grounder
from cpsolve.compile.program import ProgramBuilder
from cpsolve.compile.templates import find_template_directory, quote_string

TEMPLATE_DIRECTORY = find_template_directory()
TEMPLATE_NAMES = sorted(f"{path.parent.name}/{path.stem}" for path in TEMPLATE_DIRECTORY.glob("*/*.lp"))


def build_comparison_program(*, incremental):
    program = ProgramBuilder(incremental=incremental)
    program.include_template("semantics/comparisons")
    program.add_rules("droppable.")
    program.watch("dropped", 1)
    program.add_step_fact("comparison", 7)
    return program


@pytest.mark.parametrize("text", ['a"b', "back\\slash\\", "two\nlines", "é %* #include"])
def test_quote_string_special_characters_round_trip(text):
    assert clingo.parse_term(quote_string(text)).string == text


@pytest.mark.parametrize("name", TEMPLATE_NAMES)
def test_include_template_each_template_is_safe(name):
    program = ProgramBuilder(incremental=False)
    program.include_template(name)
    grounder = Grounder(program.format_source(), [("arc", 2)])
    grounder.ground("", ["base"])
    assert grounder.literals == {}


def test_include_template_repeated_call_has_no_effect():
    program = build_comparison_program(incremental=True)
    expected = program.format_source()
    program.include_template("semantics/comparisons")
    assert program.format_source() == expected


def test_take_facts_incremental_program_grounds_each_batch_in_its_step():
    program = build_comparison_program(incremental=True)
    grounder = Grounder(program.format_source(), program.watched_signatures)
    grounder.ground(program.take_facts(), ["base", 0])
    program.add_step_fact("comparison", 9)
    grounder.ground(program.take_facts(), [])
    assert list(grounder.literals) == [("dropped", 7)]
    grounder.ground("", [1])
    assert list(grounder.literals) == [("dropped", 7), ("dropped", 9)]


def test_format_source_single_shot_program_needs_only_base_part():
    program = build_comparison_program(incremental=False)
    source = program.format_source()
    grounder = Grounder(source, program.watched_signatures)
    grounder.ground(program.take_facts(), ["base"])
    assert "#program" not in source
    assert list(grounder.literals) == [("dropped", 7)]
