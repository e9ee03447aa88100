import itertools
import json
import random
import re
from pathlib import Path

import pytest

from cpsolve import Comparisons, InfeasibleError, InputError, LimitError, UndecidedError, check, encode, learn, solve
from cpsolve.datasets import sample_additive_pairs, sample_conditional_pairs
from cpsolve.io import write_comparisons
from cpsolve.learning.encodings import eager_constraints, encoding_size
from tests import oracle
from tests.learning.encodings.external_solvers import DINNER, FORMATS, WEIGHTED_FORMATS, solve_externally

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "cases.jsonl").read_text().splitlines()]
LARGE_PAIRS = Comparisons.from_arrays(*sample_conditional_pairs(30, 40, "acyclic", [2, 3], 0, 0))


def compute_min_cost(data, export_format, **options):
    """Return the external solver's optimum in the user's weights, after checking the cost of its net."""
    export = encode(data, format=export_format, **options)
    assert export.complete
    optimum = solve_externally(export.text, export_format)
    if optimum is None:
        return None
    net = export.decode(optimum.model)
    cost = optimum.cost / export.scale
    net_cost = check(net, data).costs[options.get("semantics", "weak")] + options.get("edge_cost", 0) * len(net.edges)
    assert net_cost == pytest.approx(cost, abs=export.rounding + 1e-9)
    assert set(map(tuple, options.get("required_edges", ()))) <= set(net.edges)
    return cost


def generate_survey(seed):
    """Return comparisons with a context attribute and a numeric one, so that every net violates some."""
    rng = random.Random(seed)

    def generate_outcome():
        return [rng.choice("abc"), rng.choice("ab"), rng.choice("aaab"), rng.choice([1, 1, 1, 2, 3])]

    comparisons = [
        {
            "better": generate_outcome(),
            "worse": generate_outcome(),
            "label": rng.random() < 0.8,
            "weight": rng.choice([0.5, 1, 2.5, 1 / 3]),
        }
        for _ in range(14)
    ]
    attributes = {"x": list("abc"), "y": list("ab"), "day": list("ab")}
    return Comparisons.from_dict(
        {"attributes": attributes, "context": ["day"], "numeric": {"price": "lower"}, "comparisons": comparisons}
    )


def build_opposite_swaps(*weights):
    return Comparisons.from_arrays([[0], [1]], [[1], [0]], weights=weights)


def list_true_meanings(export):
    model = solve_externally(export.text, export.format).model
    names = map(str, model) if export.format == "asp" else model
    return [export.meanings[name] for name in names if name in export.meanings]


@pytest.fixture(params=["slots", "sparse"])
def cpt_part(request, monkeypatch):
    """Force one CPT part, by making the other one appear larger."""
    other_estimate = "estimate_sparse_cpt_rules" if request.param == "slots" else "estimate_slot_cpt_rules"
    monkeypatch.setattr(encoding_size, other_estimate, lambda *_: 10**9)


@pytest.fixture
def dinner_file(tmp_path):
    path = tmp_path / "dinner.csv"
    write_comparisons(DINNER, path)
    return path


@pytest.mark.parametrize("case", CASES[::17], ids=lambda case: str(case["id"]))
def test_encode_recorded_case_has_known_optimum(case, cpt_part):
    data = Comparisons.from_dict(case["data"])
    assert compute_min_cost(data, WEIGHTED_FORMATS[case["id"] % 3], **case["options"]) == case["min_cost"]
    decision_format = ["cnf", "cpsat", "asp"][case["id"] // 3 % 3]
    expected = None if case["min_cost"] else 0
    assert compute_min_cost(data, decision_format, question="solve", **case["options"]) == expected


@pytest.mark.parametrize("semantics", ["weak", "strong", "implicative"])
@pytest.mark.parametrize("seed", range(4))
def test_encode_context_numbers_fractions_and_edge_cost_agrees_with_search(semantics, seed, cpt_part):
    data = generate_survey(seed)
    options = {"structure": ["acyclic", "separable"][seed % 2], "semantics": semantics}
    expected = learn(data, edge_cost=0.25, **options).objective
    assert compute_min_cost(data, WEIGHTED_FORMATS[seed % 3], edge_cost=0.25, **options) == pytest.approx(expected)
    is_consistent = solve(data, **options).status == "consistent"
    assert compute_min_cost(data, "cnf", **options) == (0 if is_consistent else None)


@pytest.mark.parametrize("seed", range(4))
def test_encode_strong_separable_on_comparison_graph_agrees_with_learn(seed, monkeypatch):
    monkeypatch.setattr(eager_constraints, "FlipGraphAcyclicity", eager_constraints.ComparisonGraphAcyclicity)
    data = generate_survey(seed)
    options = {"structure": "separable", "semantics": "strong"}
    assert compute_min_cost(data, "wcnf", **options) == pytest.approx(learn(data, **options).cost)


@pytest.mark.parametrize(
    "rules",
    [
        ":- not edge(x1,x2). :- not edge(x3,x2).",
        ':- not always(x1,"0","1"). :- not ancestor(x1,x3). :- edge(x1,x3).',
        ':- not sometimes(x2,"0","1"). :- not sometimes(x2,"1","0"). :- always(x3,_,_).',
        ":- #count { P,X : edge(P,X) } != 3.",
        ":- not edge(x1,x2). :- not edge(x2,x1).",
    ],
)
@pytest.mark.parametrize("partial", [False, True])
def test_encode_user_constraints_agrees_with_learn(rules, partial, cpt_part, tmp_path):
    path = tmp_path / "mine.lp"
    path.write_text(rules)
    data = Comparisons.from_dict(
        oracle.sample_comparisons(random.Random(rules), (2, 2, 2), 9, swaps=True, false_share=0.2)
    )
    options = {"structure": "acyclic", "semantics": "implicative", "partial": partial, "constraints": path}
    try:
        expected = learn(data, edge_cost=0.5, **options).objective
    except InfeasibleError:
        expected = None
    assert compute_min_cost(data, WEIGHTED_FORMATS[len(rules) % 3], edge_cost=0.5, **options) == expected


def test_encode_required_edge_is_not_redundant(cpt_part):
    contexts = list(itertools.product([0, 1], repeat=2))
    data = Comparisons.from_arrays([[0, *context] for context in contexts], [[1, *context] for context in contexts])
    assert compute_min_cost(data, "wcnf", required_edges=[("x2", "x1")]) == 1
    assert compute_min_cost(data, "cnf", required_edges=[("x2", "x1")]) is None
    assert compute_min_cost(data, "cnf", required_edges=[("x1", "x2"), ("x3", "x2")]) == 0


@pytest.mark.parametrize("export_format", FORMATS)
def test_encode_no_comparisons_has_cost_zero(export_format):
    assert compute_min_cost(DINNER.subset([]), export_format, structure="separable") == 0


@pytest.mark.parametrize("export_format", FORMATS)
def test_encode_always_violated_comparison_counts_its_weight(export_format):
    comparisons = [{"better": ["a", 2], "worse": ["a", 1], "weight": 4}]
    data = Comparisons.from_dict(
        {"attributes": {"x": ["a"]}, "numeric": {"price": "lower"}, "comparisons": comparisons}
    )
    assert compute_min_cost(data, export_format) == (None if export_format == "cnf" else 4)


@pytest.mark.parametrize(
    ("export_format", "weights"),
    [("wcnf", (10**13 + 2, 10**13 + 1)), ("cpsat", (10**13 + 2, 10**13 + 1)), ("asp", (3e12, 2e12))],
)
def test_encode_large_weights_gives_exact_optimum(export_format, weights):
    assert compute_min_cost(build_opposite_swaps(*weights), export_format) == min(weights)


def test_encode_irrational_weights_reports_rounding():
    data = build_opposite_swaps(2**0.5, 3**0.5)
    assert compute_min_cost(data, "asp") == pytest.approx(2**0.5)
    assert 0 < encode(data, format="asp").rounding < 1e-7


def test_encode_weights_too_far_apart_raises():
    with pytest.raises(LimitError, match=r"from 1 to 1e\+13, are too far apart"):
        encode(build_opposite_swaps(1e13, 1), format="asp")


def test_encode_swaps_over_many_attributes_is_small_and_complete():
    swaps = Comparisons.from_arrays(*sample_conditional_pairs(25, 100, "acyclic", [1], 0, 0))
    export = encode(swaps, format="cnf")
    assert export.complete
    assert export.constraints < 100_000
    assert check(export.decode(solve_externally(export.text, "cnf").model), swaps).costs["weak"] == 0


@pytest.mark.parametrize("semantics", ["weak", "strong"])
def test_encode_separable_over_many_attributes_is_complete(semantics):
    data = Comparisons.from_arrays(*sample_additive_pairs(40, 25, 0, 0))
    assert compute_min_cost(data, "cnf", structure="separable", semantics=semantics) == 0


def test_encode_too_many_rules_states_sizes_and_writes_nothing(tmp_path):
    with pytest.raises(LimitError, match=r"about \d\.\de\+1\d ground rules.*relaxation of about [\d,]+00 rules"):
        encode(LARGE_PAIRS, max_parents=2, output=tmp_path / "large.cnf")
    assert list(tmp_path.iterdir()) == []


def test_encode_size_beyond_float_range_is_stated():
    data = Comparisons.from_arrays(*sample_additive_pairs(1100, 3, 0, 0))
    with pytest.raises(LimitError, match=r"about \d\.\de\+\d{3} ground"):
        encode(data, semantics="implicative", format="cnf")


def test_encode_relaxation_is_labeled():
    export = encode(LARGE_PAIRS, "tree", format="cnf", relax=True)
    assert not export.complete
    assert "RELAXATION" in export.text.splitlines()[1]


def test_encode_relax_on_swaps_stays_complete():
    assert encode(DINNER, format="cnf", relax=True).complete


@pytest.mark.parametrize("case", CASES[5::60], ids=lambda case: str(case["id"]))
def test_encode_relaxation_gives_lower_bound(case, cpt_part):
    export = encode(Comparisons.from_dict(case["data"]), format="wcnf", relax=True, **case["options"])
    assert solve_externally(export.text, "wcnf").cost <= case["min_cost"]


@pytest.mark.parametrize("case", CASES[3::60], ids=lambda case: str(case["id"]))
def test_encode_wcnf_without_header_has_known_optimum(case):
    data = Comparisons.from_dict(case["data"])
    assert compute_min_cost(data, "wcnf", wcnf_header=False, **case["options"]) == case["min_cost"]


def test_encode_wcnf_without_header_has_only_comments_and_clauses():
    export = encode(DINNER, format="wcnf", wcnf_header=False)
    lines = [line for line in export.text.splitlines() if not line.startswith("c ")]
    hard_clauses = [line for line in lines if re.fullmatch(r"h( -?[1-9]\d*)+ 0", line)]
    soft_weights = [line.split()[0] for line in lines if line not in hard_clauses]
    assert len(hard_clauses) == export.constraints
    assert sorted(soft_weights) == ["2", "3"]


@pytest.mark.parametrize("export_format", WEIGHTED_FORMATS)
def test_encode_meanings_describe_true_variables(export_format, cpt_part):
    meanings = list_true_meanings(encode(DINNER, "tree", format=export_format))
    assert {"kind": "edge", "parent": "main", "child": "wine"} in meanings
    assert {
        "kind": "flip",
        "attribute": "wine",
        "better": "red",
        "worse": "white",
        "when": {"main": "meat"},
    } in meanings
    assert {"kind": "dropped", "rows": [1, 2]} in list_true_meanings(encode(DINNER, "separable", format=export_format))


@pytest.mark.parametrize("export_format", FORMATS)
def test_encode_names_with_syntax_characters_stay_text(export_format, tmp_path):
    names = ['a"). #include "x".\n:- . %*', "é\u2028p cnf (t,"]
    document = DINNER.to_dict() | {"attributes": dict(zip(names, DINNER.attributes.domains))}
    path = tmp_path / "mine.lp"
    path.write_text(":- 2 { edge(P,X) }.")
    export = encode(Comparisons.from_dict(document), format=export_format, constraints=path)
    assert export.decode(solve_externally(export.text, export_format).model).edges == [tuple(names)]
    comments = re.findall(r'^. (\S+) (\{"kind.*)$', export.text, re.MULTILINE)
    expected = {str(name): meaning for name, meaning in export.meanings.items()}
    assert {name: json.loads(meaning) for name, meaning in comments} == expected


def test_encode_long_grounding_stops_at_time_limit(tmp_path):
    path = tmp_path / "cubic.lp"
    path.write_text("n(1..2000). :- n(A), n(B), n(C), A*B*C < 0.")
    with pytest.raises(UndecidedError, match=r"time_limit=0\.3"):
        encode(DINNER, format="cnf", constraints=path, time_limit=0.3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a format"),
        ({"output": "x.txt"}, "ends in .cnf"),
        ({"format": "wncf"}, "did you mean 'wcnf'"),
        ({"format": "cnf", "question": "learn"}, "asks the question 'solve'"),
        ({"format": "cnf", "structure": "auto"}, "unknown structure"),
        ({"format": "cnf", "max_rules": 5}, "limit is 5"),
        ({"format": "cnf", "wcnf_header": False}, "requires format='wcnf'"),
        ({"format": "cnf", "max_parent": 1}, "did you mean 'max_parents'"),
    ],
)
def test_encode_invalid_option_raises(options, message):
    with pytest.raises(InputError, match=message):
        encode(DINNER, **options)


def test_encode_command_output_and_map_writes_both_files(cli, dinner_file, tmp_path):
    output = tmp_path / "dinner.wcnf"
    map_file = tmp_path / "map.json"
    result = cli("encode", dinner_file, "--structure", "separable", "-o", output, "--map", map_file)
    assert result.status == 0
    assert "A complete encoding" in result.out
    assert solve_externally(output.read_text(), "wcnf").cost == 2
    assert {"kind": "dropped", "rows": [1, 2], "lines": [3, 4]} in json.loads(map_file.read_text())["meanings"].values()


def test_encode_command_without_output_prints_file(cli, dinner_file):
    result = cli("encode", dinner_file, "--format", "cnf", "--max-parents", "0")
    assert "\np cnf " in result.out
    assert solve_externally(result.out, "cnf") is None


def test_encode_command_json_has_text_and_scale(cli, dinner_file):
    document = cli("encode", dinner_file, "--format", "asp", "--edge-cost", "0.5", "--json").json
    assert solve_externally(document["text"], "asp").cost / document["scale"] == 0.5


def test_encode_command_output_equal_to_input_is_refused(cli, dinner_file):
    assert cli("encode", dinner_file, "-o", dinner_file, "--format", "cnf").status == 2
