"""An argument of the wrong kind gets one of our errors, which says what is needed."""

import time

import pytest

import cpsolve
from cpsolve.runtime.deadline import Deadline
from cpsolve.runtime.threads import run_interruptibly

NET = cpsolve.parse_net("x1: 1 > 0")
DATA = cpsolve.Comparisons.from_arrays([[1]], [[0]])
BETTER, WORSE = {"x1": 1}, {"x1": 0}
CALLS_WITH_NET = {
    "dominates": lambda net: cpsolve.dominates(net, BETTER, WORSE),
    "dominates_each": lambda net: cpsolve.dominates_each(net, [(BETTER, WORSE)]),
    "compare_outcomes": lambda net: cpsolve.compare_outcomes(net, BETTER, WORSE),
    "is_consistent": cpsolve.is_consistent,
    "best_outcome": cpsolve.best_outcome,
    "ordered_outcomes": cpsolve.ordered_outcomes,
    "rank_outcomes": lambda net: cpsolve.rank_outcomes(net, [BETTER]),
    "undominated": lambda net: cpsolve.undominated(net, [BETTER]),
    "equivalent": lambda net: cpsolve.equivalent(NET, net),
    "subsumes": lambda net: cpsolve.subsumes(net, NET),
    "check": lambda net: cpsolve.check(net, DATA),
    "best_feasible": lambda net: cpsolve.planning.best_feasible(net, cpsolve.planning.Cnf([], {})),
    "draw": cpsolve.draw,
}


@pytest.mark.parametrize("name", CALLS_WITH_NET)
def test_function_non_net_argument_raises(name):
    with pytest.raises(cpsolve.InputError, match="expected a net, not dict"):
        CALLS_WITH_NET[name](NET.to_dict())
    with pytest.raises(cpsolve.InputError, match=r"pass a result's \.net"):
        CALLS_WITH_NET[name](cpsolve.elicit(NET.attributes, lambda a, b: True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cpsolve.check(NET, "rows.csv"), "expected Comparisons"),
        (lambda: cpsolve.rank_outcomes(NET, None), "must be a list"),
        (lambda: cpsolve.dominates_each(NET, None), "must be a list"),
        (lambda: cpsolve.parse_net(None), "a net's text"),
        (lambda: cpsolve.read_query(None), "path of a file"),
        (lambda: cpsolve.write_query(None, "query.xml"), "expected a Query"),
        (lambda: cpsolve.write_net(NET, "a\0.cpnet"), "NUL"),
        (lambda: cpsolve.Interview.load(None), "path of a file"),
    ],
)
def test_function_wrong_argument_type_raises(call, message):
    with pytest.raises(cpsolve.InputError, match=message):
        call()


def test_run_interruptibly_huge_time_limit_is_accepted():
    assert run_interruptibly(lambda: time.sleep(0.02) or "done", lambda: None, Deadline(1e300)) == "done"
