"""`Asp` on the features, limits and failures of clingo programs."""

import random
import re
from pathlib import Path

import clingo
import pytest

from cpsolve.errors import InputError, UndecidedError
from cpsolve.model import CPNet
from cpsolve.planning import Asp, best_feasible
from tests import oracle
from tests.planning.nets import DINNER, assert_matches_brute_force

MENU = "1 { main(meat; fish) } 1. 1 { wine(red; white; none) } 1.\n"
RULE_TEMPLATES = ["{0} :- {1}.", "{0} :- {1}, not {2}.", "{0}; {1} :- {2}.", ":- {0}, {1}.", "{0}."]


def find_best(program, binding=None, arguments=()):
    return best_feasible(DINNER, Asp(program, binding, arguments))


@pytest.mark.filterwarnings("ignore:the program cannot derive", "ignore:clingo")
def test_asp_loops_disjunctions_and_facts_match_clingo_enumeration():
    for seed in range(60):
        rng = random.Random(seed)
        rules = ["{ p(0..2) }."]
        for _ in range(6):
            rules.append(rng.choice(RULE_TEMPLATES).format(*(f"p({rng.randrange(7)})" for _ in range(3))))
        document = oracle.sample_net(rng, [2] * 5)
        atoms = [clingo.parse_term(f"p({argument})") for argument in rng.sample(range(7), 5)]
        control = clingo.Control(["0", "--warn=none"])
        control.add("".join(rules))
        control.ground()
        with control.solve(yield_=True) as models:
            feasible = {tuple(str(int(model.contains(atom))) for atom in atoms) for model in models}
        binding = {name: {"1": atom} for name, atom in zip(document["attributes"], atoms)}
        assert_matches_brute_force(document, Asp(rules, binding), feasible)


def test_asp_default_binding_maps_values_to_numbers_constants_and_strings():
    terms_by_value = {
        "1+1": '"1+1"',
        'Dry "red"': r'"Dry \"red\""',
        "not": '"not"',
        "007": '"007"',
        "rosé": '"rosé"',
        "2147483648": '"2147483648"',
        **{value: value for value in ("-2", "rose", "1500000000", "2147483647", "-2147483648")},
    }
    values = list(terms_by_value)
    net = CPNet.from_rules({"wine": values}, [("wine", {}, values)])
    program = Asp(f"{{ wine(2; 7; {'; '.join(terms_by_value.values())}) }}.")
    for value, term in terms_by_value.items():
        assert f"wine({term})" in map(str, best_feasible(net, program, {"wine": value}).solution)


def test_asp_file_constant_and_objective_choose_solution(tmp_path):
    (tmp_path / "menu.lp").write_text("{ fish; pour(red; white) }. :- pour(red). 1 { tip(1..max_tip) } 1.")
    program = [tmp_path / "menu.lp", "#maximize { T: tip(T); 100: fish }. #show tip/1."]
    binding = {"main": {"fish": "fish"}, "wine": {"red": "pour(red)", "white": "pour(white)"}}
    choice = find_best(program, binding, ["-c", "max_tip=7"])
    assert choice.outcome == {"main": "meat", "wine": "none"}
    assert list(map(str, choice.solution)) == ["tip(7)"]


@pytest.mark.parametrize(
    "arguments", [["0"], ["--opt-stop=100"], ["--opt-mode=enum,-9"], ["--solve-limit=0"], ["--enum-mode=cautious"]]
)
def test_asp_enumeration_options_do_not_change_result(arguments):
    choice = find_best(MENU + "1 { tip(1..7) } 1. #maximize { T: tip(T) }. #show tip/1.", arguments=arguments)
    assert (str(choice), list(map(str, choice.solution))) == ("main=meat, wine=red", ["tip(7)"])


@pytest.mark.parametrize("prefix", ["", "\ufeff"], ids=["plain", "byte-order mark"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_asp_file_as_editors_save_it_is_read_with_its_includes(tmp_path, prefix, newline):
    (tmp_path / "rules.lp").write_text(":- wine(red).")
    path = tmp_path / "menu.lp"
    path.write_text(f'{prefix}% Café\n#include "rules.lp".\n{MENU}', encoding="utf-8", newline=newline)
    assert str(find_best(path)) == "main=meat, wine=none"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("wine(rosé).".encode(), r"rules\.lp:1:.*non-ASCII"),
        ('wine("rosé").'.encode("latin-1"), r"rules\.lp: line 1: the text is not in the encoding utf-8"),
        (b"\n#program step(t). :- main(meat).", r"rules\.lp: line 2: the part '#program step\(t\)\.'"),
    ],
)
@pytest.mark.parametrize("is_included", [False, True])
def test_asp_invalid_file_raises_input_error_naming_it(tmp_path, content, message, is_included):
    (tmp_path / "rules.lp").write_bytes(content)
    (tmp_path / "menu.lp").write_text('#include "rules.lp".')
    with pytest.raises(InputError, match=message):
        find_best([MENU, tmp_path / ("menu.lp" if is_included else "rules.lp")])


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("main(meat", "syntax error"),
        ("{ mains(meat) }.", "did you mean 'mains/1'"),
        ("1{wine(red;rosé)}1.", "non-ASCII character 'é'"),
        (MENU + "\0 :- main(meat).", "not valid in an ASP program"),
        ("rota.lp", r"looks like a file name; pass pathlib.Path\('rota.lp'\)"),
        (Path("no such file.lp"), "no such file.lp: cannot read it"),
        (MENU + '#include "no such file.lp".', "could not be opened"),
        (MENU + "#program extra. :- main(meat).", "line 2: the part '#program extra.'"),
        (MENU + "#include <incmode>. #program check(t). :- main(meat), query(t).", "multi-shot solving"),
        (MENU + "#script (python)\ndef main(control): pass\n#end.", "main function"),
        (MENU + "#script (lua)\nfunction f() return 1 end\n#end.", "lua support not available"),
        (MENU + ":- main(meat), @price(meat) > 3.", "function 'price' not found"),
        (MENU + "#theory t { term {}; &sum/0: term, any }. &sum { 1 } :- main(meat).", "theory atom &sum"),
        (MENU + ":- main(meat), 1 < 3000000000.", "line 2 has a number outside clingo's 32-bit range"),
        (MENU + "#minimize { 2000000000,a: main(meat); 2000000000,b: main(meat) }.", "32-bit limit"),
        (MENU + ":- #sum { 2000000000,V: wine(V) } > 2100000000.", "32-bit limit"),
    ],
)
def test_asp_invalid_or_unsupported_program_raises_input_error(program, message):
    with pytest.raises(InputError, match=message):
        find_best(program)


@pytest.mark.parametrize(
    "rules",
    [
        "#program base. :- main(meat).",
        "% #program step(t). 3000000000\n:- main(meat).",
        'note("#program step(t). 3000000000 é"). :- main(meat).',
        "#external vegetarian. [true] :- vegetarian, main(meat).",
        "#external carnivore. :- not carnivore, main(meat).",
        ":- main(meat). % See rota.lp",
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_asp_single_shot_program_with_directives_is_accepted(rules):
    assert find_best([MENU, rules]).outcome["main"] == "fish"


@pytest.mark.parametrize("definition", ["n", "n=", "n=(", "=3", "n=é", "n=1. a", "n=1 % comment", "N=1"])
@pytest.mark.parametrize("option", [["-c", "{}"], ["-c{}"], ["--const={}"], ["--cons", "{}"], ["-Vc", "{}"]])
def test_asp_malformed_constant_raises_input_error(option, definition):
    with pytest.raises(InputError, match=re.escape(f"defines the constant {definition!r}")):
        find_best(MENU, arguments=[argument.format(definition) for argument in option])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--single-shot"], "calls clingo many times"),
        (["--single"], "calls clingo many times"),
        (["-c", "n=3000000000"], "32-bit range"),
        (["-c", "n=1", "-c", "n=2"], "redefinition of constant"),
        (["--no-such-option"], "unknown option"),
        ("-c n=1", "arguments must be a list"),
        (["-t", 2], "must be printable text, not 2"),
    ],
)
def test_asp_invalid_arguments_raise_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        find_best(MENU, arguments=arguments)


@pytest.mark.parametrize(
    ("atom", "message"),
    [
        ("A(", "not a ground atom"),
        ("main(é)", "not a ground atom"),
        ("main(1\\0)", "not a ground atom"),
        (3, "not a ground atom"),
        ("main(3000000000)", "32-bit range"),
    ],
)
def test_asp_invalid_bound_atom_raises_input_error(atom, message):
    with pytest.raises(InputError, match=message):
        find_best(MENU, {"main": {"meat": atom}})


@pytest.mark.parametrize(
    ("program", "message", "expected"),
    [
        (MENU + ":- mian(meat).", r"(?s)does not occur in any rule head.*mian\(meat\)", "main=meat, wine=red"),
        ("main(fish). wine(white).", "cannot derive", "main=fish, wine=white"),
        ("#external main(meat). { main(fish); wine(red; white; none) }.", r"#external atom main\(meat\)", "main=fish"),
    ],
)
@pytest.mark.filterwarnings("ignore:the program cannot derive")
def test_asp_suspicious_program_warns(program, message, expected):
    with pytest.warns(UserWarning, match=message):
        choice = find_best(program)
    assert str(choice).startswith(expected)


def test_asp_endless_grounding_stops_at_time_limit(fake_clock):
    fake_clock.seconds_per_reading = 0.1
    with pytest.raises(UndecidedError, match="time_limit"):
        best_feasible(DINNER, Asp("count(0). count(N + 1) :- count(N)."))
