"""`Planning` with Fast Downward, and with mock planners that fail."""

import random
import signal
import subprocess

import pytest

from cpsolve.errors import BackendError, InfeasibleError, InputError, UndecidedError
from cpsolve.model import CPNet
from cpsolve.planning import Planning, best_feasible, undominated_feasible
from tests import oracle
from tests.planning.nets import assert_matches_brute_force, build_ladder_net

up = pytest.importorskip("unified_planning.shortcuts")
engines = pytest.importorskip("unified_planning.engines")
plans = pytest.importorskip("unified_planning.plans")
pytest.importorskip("up_fast_downward")

LIGHT = CPNet.from_rules({"light": ["on", "off"]}, [("light", {}, ["on", "off"])])


class MockPlanner:
    name = "Mock"

    def __init__(self, status, plan=None):
        log = [engines.LogMessage(engines.LogLevel.ERROR, "cause of the failure")]
        self.result = engines.PlanGenerationResult(status, plan, self.name, log_messages=log)

    def supports(self, kind):
        return True

    def solve(self, problem, timeout):
        return self.result


@pytest.fixture
def problem():
    problem = up.Problem("no_switch")
    problem.add_fluent("lit", default_initial_value=False)
    return problem


@pytest.fixture
def lit(problem):
    return problem.fluent("lit")


def generate_assignment(rng, fluent_count, true_probability):
    return {index: rng.random() < true_probability for index in rng.sample(range(fluent_count), 2)}


def generate_problem(rng, fluent_count):
    """Return a problem over Boolean fluents that start false, its fluents, and its reachable states."""
    problem = up.Problem("random")
    fluents = [problem.add_fluent(f"f{index}", default_initial_value=False) for index in range(fluent_count)]
    transitions = []
    for action_index in range(6):
        preconditions = generate_assignment(rng, fluent_count, 0.25)
        effects = generate_assignment(rng, fluent_count, 0.7)
        action = up.InstantaneousAction(f"a{action_index}")
        for index, value in preconditions.items():
            action.add_precondition(fluents[index] if value else up.Not(fluents[index]))
        for index, value in effects.items():
            action.add_effect(fluents[index], value)
        problem.add_action(action)
        transitions.append((preconditions, effects))
    states = [(False,) * fluent_count]
    for state in states:
        for preconditions, effects in transitions:
            successor = tuple(effects.get(index, value) for index, value in enumerate(state))
            if successor not in states and all(state[index] == value for index, value in preconditions.items()):
                states.append(successor)
    return problem, fluents, states


def assert_valid_plan(problem, plan):
    assert up.PlanValidator(name="sequential_plan_validator").validate(problem, plan)


@pytest.mark.parametrize("seed", range(3))
def test_planning_random_problem_matches_brute_force(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "output.sas").write_text("the user's file")
    rng = random.Random(seed)
    problem, fluents, states = generate_problem(rng, 5)
    problem.add_goal(fluents[4])
    original_problem = problem.clone()
    document = oracle.sample_net(rng, [2, 2, 3], partial=seed == 0)
    binding = {
        "x1": {1: fluents[0]},
        "x2": {0: up.Not(fluents[1]), 1: fluents[1]},
        "x3": {1: fluents[2], 2: fluents[3]},
    }
    feasible = {
        (str(int(state[0])), str(int(state[1])), str(state[2] + 2 * state[3]))
        for state in states
        if state[4] and not (state[2] and state[3])
    }
    for choice in assert_matches_brute_force(document, Planning(problem, binding), feasible):
        assert_valid_plan(problem, choice.solution)
    assert problem == original_problem
    assert (tmp_path / "output.sas").read_text() == "the user's file"


def test_planning_deep_net_needs_no_action_costs():
    net = build_ladder_net(100)
    problem = up.Problem("switches")
    fluents = [problem.add_fluent(name, default_initial_value=name != "x1") for name in net.attributes]
    trade = up.InstantaneousAction("trade")
    trade.add_effect(fluents[0], value=True)
    trade.add_effect(fluents[-1], value=False)
    problem.add_action(trade)
    choice = best_feasible(net, Planning(problem, {fluent.name: {1: fluent} for fluent in fluents}))
    assert "".join(choice.outcome.values()) == "1" * 99 + "0"
    assert len(choice.solution.actions) == 1


def test_planning_object_fluent_returns_plan_for_original_problem():
    location_type = up.UserType("Location")
    base, ridge, cliff = locations = [up.Object(name, location_type) for name in ("base", "ridge", "cliff")]
    problem = up.Problem("rover")
    problem.add_objects(locations)
    position = problem.add_fluent("position", location_type, default_initial_value=base)
    drive = up.InstantaneousAction("drive", destination=location_type)
    drive.add_precondition(up.Not(up.Equals(drive.destination, cliff)))
    drive.add_effect(position, drive.destination)
    problem.add_action(drive)
    net = CPNet.from_rules({"night": ["cliff", "ridge", "base"]}, [("night", {}, ["cliff", "ridge", "base"])])
    binding = {"night": {"cliff": up.Equals(position, cliff), "ridge": up.Equals(position, ridge)}}
    (choice,) = undominated_feasible(net, Planning(problem, binding))
    assert choice.outcome == {"night": "ridge"}
    assert list(map(str, choice.solution.actions)) == ["drive(ridge)"]
    assert_valid_plan(problem, choice.solution)


@pytest.mark.parametrize(
    ("build_condition", "expected"),
    [
        (lambda lit: lit, "off"),
        (lambda lit: up.And(lit, up.Not(lit)), "off"),
        (lambda lit: up.LT(2, 1), "off"),
        (lambda lit: up.Or(lit, up.Not(lit)), "on"),
        (lambda lit: True, "on"),
    ],
)
def test_planning_constant_condition_decides_value(problem, lit, build_condition, expected):
    (choice,) = undominated_feasible(LIGHT, Planning(problem, {"light": {"on": build_condition(lit)}}))
    assert (choice.outcome, choice.solution.actions) == ({"light": expected}, [])


@pytest.mark.parametrize("build_goal", [lambda lit: lit, lambda lit: up.And(lit, up.Not(lit))])
def test_planning_unreachable_goal_raises_infeasible_error(problem, lit, build_goal):
    problem.add_goal(build_goal(lit))
    with pytest.raises(InfeasibleError, match="no solution"):
        best_feasible(LIGHT, Planning(problem, {"light": {"on": lit}}))


@pytest.mark.parametrize("target", ["lit", 3, up.Fluent("other")])
def test_planning_invalid_condition_raises_input_error(problem, target):
    with pytest.raises(InputError, match="not a Boolean expression"):
        best_feasible(LIGHT, Planning(problem, {"light": {"on": target}}))


@pytest.mark.parametrize(("build_term", "message"), [(up.Object, "not an object of"), (up.Variable, "free variable")])
def test_planning_non_ground_condition_raises_input_error(problem, build_term, message):
    room_type = up.UserType("Room")
    is_lit = problem.add_fluent("is_lit", room=room_type, default_initial_value=False)
    with pytest.raises(InputError, match=message):
        best_feasible(LIGHT, Planning(problem, {"light": {"on": is_lit(build_term("attic", room_type))}}))


def test_planning_numeric_problem_names_unsupported_feature(problem):
    charge = problem.add_fluent("charge", up.IntType(), default_initial_value=0)
    with pytest.raises(InputError, match=r"Fast Downward does not support .*INT_FLUENTS"):
        best_feasible(LIGHT, Planning(problem, {"light": {"on": up.GT(charge, 1)}}))


@pytest.mark.parametrize(
    ("status_name", "error_type"),
    [
        ("INTERNAL_ERROR", BackendError),
        ("UNSUPPORTED_PROBLEM", InputError),
        ("UNSOLVABLE_INCOMPLETELY", UndecidedError),
        ("MEMOUT", UndecidedError),
    ],
)
def test_planning_planner_failure_shows_its_log(problem, lit, status_name, error_type):
    planner = MockPlanner(engines.PlanGenerationResultStatus[status_name])
    with pytest.raises(error_type, match="Its log ends with:\ncause of the failure"):
        best_feasible(LIGHT, Planning(problem, {"light": {"on": lit}}, planner))


@pytest.mark.parametrize("is_problem_goal", [False, True])
def test_planning_plan_that_misses_goal_raises_backend_error(problem, lit, is_problem_goal):
    if is_problem_goal:
        problem.add_goal(lit)
    planner = MockPlanner(engines.PlanGenerationResultStatus.SOLVED_SATISFICING, plans.SequentialPlan([]))
    with pytest.raises(BackendError, match="does not reach its goals"):
        best_feasible(LIGHT, Planning(problem, {"light": {"off" if is_problem_goal else "on": lit}}, planner))


def test_planning_ctrl_c_terminates_planner_process(problem, lit, monkeypatch):
    processes = []

    def raise_keyboard_interrupt(process, **_):
        processes.append(process)
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess.Popen, "communicate", raise_keyboard_interrupt)
    with pytest.raises(KeyboardInterrupt):
        best_feasible(LIGHT, Planning(problem, {"light": {"on": lit}}))
    assert processes[0].wait() == -signal.SIGTERM
