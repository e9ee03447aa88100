"""The compilation of object fluents, compared with unified-planning's simulator on the original problem."""

import random

import pytest

up = pytest.importorskip("unified_planning.shortcuts")
engines = pytest.importorskip("unified_planning.engines")
exceptions = pytest.importorskip("unified_planning.exceptions")
object_fluents = pytest.importorskip("cpsolve.planning.object_fluents")

LOCATION = up.UserType("Location")
OBJECTS = [up.Object(name, LOCATION) for name in "abc"]
POSITION = up.Fluent("position", LOCATION)
SUCCESSOR = up.Fluent("successor", LOCATION, value=LOCATION)
VISITED = up.Fluent("visited", location=LOCATION)


def generate_term(rng, leaves, depth=2):
    if depth and rng.random() < 0.4:
        return SUCCESSOR(generate_term(rng, leaves, depth - 1))
    return POSITION() if rng.random() < 0.4 else rng.choice(leaves)


def generate_condition(rng, leaves, depth=2):
    match rng.randrange(5 if depth else 2):
        case 0:
            return VISITED(generate_term(rng, leaves))
        case 1:
            return up.Equals(generate_term(rng, leaves), generate_term(rng, leaves))
        case 2:
            return up.Not(generate_condition(rng, leaves, depth - 1))
        case 3:
            return up.Or(generate_condition(rng, leaves, depth - 1), generate_condition(rng, leaves, depth - 1))
    variable = up.Variable(f"v{depth}", LOCATION)
    return rng.choice([up.Exists, up.Forall])(generate_condition(rng, [variable], depth - 1), variable)


def generate_problem(rng):
    problem = up.Problem("random")
    problem.add_objects(OBJECTS)
    problem.add_fluent(POSITION, default_initial_value=OBJECTS[0])
    problem.add_fluent(SUCCESSOR)
    problem.add_fluent(VISITED, default_initial_value=False)
    for location in OBJECTS:
        problem.set_initial_value(SUCCESSOR(location), rng.choice(OBJECTS))
    action = up.InstantaneousAction("move", destination=LOCATION)
    leaves = [action.destination, *OBJECTS]
    action.add_precondition(up.Or(generate_condition(rng, leaves), up.Equals(action.destination, OBJECTS[0])))
    action.add_effect(POSITION, generate_term(rng, leaves))
    action.add_effect(SUCCESSOR(action.destination), generate_term(rng, leaves), generate_condition(rng, leaves, 1))
    action.add_effect(VISITED(action.destination), generate_condition(rng, leaves, 1))
    problem.add_action(action)
    problem.add_goal(generate_condition(rng, OBJECTS))
    return problem


def simulate_steps(problem, destinations, read_state):
    """Return, for each step, None if it does not apply, or else the new state and whether it is a goal."""
    simulator = engines.UPSequentialSimulator(problem)
    state = simulator.get_initial_state()
    trace = []
    for destination in destinations:
        try:
            successor = simulator.apply(state, problem.action("move")(destination))
        except exceptions.UPInvalidActionError:  # The ground precondition simplifies to false.
            successor = None
        trace.append(None if successor is None else (read_state(successor), simulator.is_goal(successor)))
        state = state if successor is None else successor
    return trace


@pytest.mark.parametrize("seed", range(23, 28))
def test_remove_object_fluents_random_problem_keeps_transitions_and_goals(seed):
    rng = random.Random(seed)
    problem = generate_problem(rng)
    compiled = object_fluents.remove_object_fluents(problem)
    destinations = rng.choices(OBJECTS, k=6)
    terms = [POSITION(), *map(SUCCESSOR, OBJECTS)]

    def read_visited(state):
        return [state.get_value(VISITED(location)).is_true() for location in OBJECTS]

    def read_original_state(state):
        return [[state.get_value(term).object()] for term in terms], read_visited(state)

    def list_true_values(state, term):
        fluent = compiled.fluent(term.fluent().name)
        return [value for value in OBJECTS if state.get_value(fluent(*term.args, value)).is_true()]

    def read_compiled_state(state):
        return [list_true_values(state, term) for term in terms], read_visited(state)

    assert not compiled.kind.has_object_fluents()
    expected = simulate_steps(problem, destinations, read_original_state)
    assert simulate_steps(compiled, destinations, read_compiled_state) == expected


def test_can_remove_object_fluents_state_invariant_returns_false():
    problem = generate_problem(random.Random(0))
    assert object_fluents.can_remove_object_fluents(problem)
    problem.add_state_invariant(up.Not(VISITED(OBJECTS[1])))
    assert not object_fluents.can_remove_object_fluents(problem)
