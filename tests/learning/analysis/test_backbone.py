import itertools

import pytest

from cpsolve import Comparisons, Explanation, InputError, Rule, explain, learn, solve
from tests.learning.brute import BACKENDS, generate_problem

CONDITIONAL_SWAPS = Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]])


def list_adjacent_pair_rules(net):
    return [Rule(name, when, list(pair)) for name, when, order in net.rules for pair in itertools.pairwise(order)]


def list_rule_swaps(rule, domains):
    """Return every (better, worse) pair of outcomes that `rule` orders."""

    def iter_outcomes(value):
        fixed = rule.when | {rule.attribute: value}
        return itertools.product(*([fixed[name]] if name in fixed else domain for name, domain in domains.items()))

    return list(zip(*map(iter_outcomes, rule.order)))


@pytest.mark.parametrize("seed", range(40))
def test_explain_random_problem_equals_brute_force(seed):
    problem = generate_problem(seed + 3000)
    if not problem.list_class_members():
        problem = problem.drop_options("required_edges")
    members = problem.list_class_members()
    objectives = [problem.compute_objective(member) for member in members]
    min_objective = min(objectives)
    optima = [member for member, objective in zip(members, objectives) if objective == min_objective]
    result = learn(problem.data, **problem.options)

    explanation = explain(result, backend=BACKENDS[seed % len(BACKENDS)])

    def is_shared(rule):
        swaps = list_rule_swaps(rule, problem.document["attributes"])
        return all(member.dominance_pairs.issuperset(swaps) for member in optima)

    edge_sets = [set(member.graph.edges) for member in optima]
    shared_edges = set.intersection(*edge_sets)
    rules = list_adjacent_pair_rules(result.net)
    assert explanation == Explanation(
        shared_edges=sorted(shared_edges),
        open_edges=explanation.open_edges,
        shared_rules=list(filter(is_shared, rules)),
        open_rules=list(itertools.filterfalse(is_shared, rules)),
    )
    assert sorted(explanation.open_edges) == sorted(set.union(*edge_sets) - shared_edges)


def test_explain_result_of_solve_lists_backbone():
    assert explain(solve(CONDITIONAL_SWAPS, "tree")).to_dict() == {
        "shared_edges": [("x1", "x2")],
        "open_edges": [],
        "unsettled_edges": [],
        "shared_rules": [
            {"attribute": "x2", "when": {"x1": "0"}, "order": ["0", "1"]},
            {"attribute": "x2", "when": {"x1": "1"}, "order": ["1", "0"]},
        ],
        "open_rules": [{"attribute": "x1", "when": {}, "order": ["0", "1"]}],
        "unsettled_rules": [],
    }


def test_explain_expired_time_limit_leaves_everything_unsettled():
    result = learn(CONDITIONAL_SWAPS, "tree")
    expected = Explanation(
        unsettled_edges=[("x1", "x2"), ("x2", "x1")], unsettled_rules=list_adjacent_pair_rules(result.net)
    )
    assert explain(result, time_limit=0) == expected


def test_explain_result_without_net_raises():
    with pytest.raises(InputError, match="not a result with status 'inconsistent'"):
        explain(solve(CONDITIONAL_SWAPS, "separable"))


def test_explain_misspelled_option_suggests_name():
    with pytest.raises(InputError, match="did you mean 'time_limit'"):
        explain(solve(CONDITIONAL_SWAPS), timelimit=1)


def test_explanation_str_many_edges_truncates_list():
    lines = str(Explanation(open_edges=[("parent", f"child{index}") for index in range(32)])).splitlines()
    assert lines[0] == "The data leave open:"
    assert lines[30:] == ["  edge parent -> child29", "  and 2 more edges"]
