import random

import pytest

from cpsolve import Comparisons, InputError, solve
from cpsolve.learning.diagnostics import mark_unobserved_rows
from cpsolve.learning.incremental import IncrementalSolver
from cpsolve.learning.strategies import persistent_solver
from cpsolve.learning.strategies.cegar import CegarLoop
from tests import oracle
from tests.learning.brute import BACKENDS, generate_problem
from tests.learning.problems import CONDITIONAL_SWAPS, sample_pairs


def build_comparisons(problem, entries):
    return Comparisons.from_dict(problem.document | {"comparisons": entries})


def list_marks(net):
    return [None if table.unobserved is None else table.unobserved.tolist() for table in net.tables]


@pytest.mark.parametrize("semantics", ["weak", "strong", "implicative"])
@pytest.mark.parametrize("seed", range(6))
def test_solve_random_additions_and_withdrawals_matches_brute_force(seed, semantics):
    rng = random.Random(f"{seed} {semantics}")
    problem = generate_problem(seed + 3000)
    options = problem.options | {"semantics": semantics}
    if semantics != "implicative":
        options |= {"partial": False, "max_tables": None}
    problem = problem._replace(options={name: value for name, value in options.items() if value is not None})
    members = problem.list_class_members()

    def is_satisfiable(entries):
        return any(oracle.is_satisfied(member.dominance_pairs, entries, semantics) for member in members)

    entries = []
    backend = BACKENDS[seed % len(BACKENDS)]
    solver = IncrementalSolver(build_comparisons(problem, []), backend=backend, **problem.options)
    result = solver.solve()
    for _ in range(14):
        if entries and rng.random() < (0.7 if result.conflict else 0.15):
            withdrawn = {rng.choice(result.conflict or [0]), rng.randrange(len(entries))}
            solver.withdraw_comparisons(withdrawn)
            entries = [entry for index, entry in enumerate(entries) if index not in withdrawn]
        if rng.random() < 0.8:
            sample = oracle.sample_comparisons(
                rng, problem.sizes, rng.randint(1, 3), swaps=rng.random() < 0.4, false_share=0.3
            )
            solver.add_comparisons(build_comparisons(problem, sample["comparisons"]))
            entries += sample["comparisons"]
        result = solver.solve()
        assert len(result.data) == len(entries)
        assert result.status == ("consistent" if is_satisfiable(entries) else "inconsistent")
        if result.net:
            assert result.net in result.hypothesis_class
            assert oracle.is_satisfied(oracle.compute_dominance(result.net.to_dict()), entries, semantics)
            assert list_marks(result.net) == list_marks(mark_unobserved_rows(result.net, solver.data))
        else:
            conflict = [entries[index] for index in result.conflict]
            assert result.conflict_minimal
            assert not is_satisfiable(conflict)
            assert all(is_satisfiable(conflict[:index] + conflict[index + 1 :]) for index in range(len(conflict)))


def test_solve_previous_answer_still_holds_runs_no_search():
    solver = IncrementalSolver(CONDITIONAL_SWAPS.subset([0]), "separable")
    solver.solve()
    solver.add_comparisons(CONDITIONAL_SWAPS.subset([0]))
    assert solver.solve().backend == "previous net"
    assert solver.add_comparisons(CONDITIONAL_SWAPS.subset([1])) == range(2, 3)
    assert solver.solve().conflict == [0, 2]
    solver.withdraw_comparisons([1])
    result = solver.solve()
    assert (result.backend, result.conflict) == ("previous conflict", [0, 1])
    solver.withdraw_comparisons([1])
    assert solver.solve().backend == "previous net"


def test_solve_strong_cycle_through_earlier_comparisons_is_inconsistent():
    data = Comparisons.from_arrays([[0, 1], [1, 0]], [[1, 0], [0, 1]])
    solver = IncrementalSolver(data.subset([0]), "separable", "strong")
    solver.solve()
    solver.add_comparisons(data.subset([1]))
    assert solver.solve().conflict == [0, 1]


@pytest.fixture
def created_loops(monkeypatch):
    loops = []

    def create_loop(*arguments, **options):
        loops.append(CegarLoop(*arguments, **options))
        return loops[-1]

    monkeypatch.setattr(persistent_solver, "CegarLoop", create_loop)
    return loops


@pytest.mark.parametrize("backend", ["auto", "sat"])
def test_solve_noisy_stream_reuses_one_solver_and_matches_fresh_search(created_loops, backend):
    data = sample_pairs(4, 40, "tree", noise=0.4)
    conflict_count = 0
    with IncrementalSolver(data.subset([]), "tree", backend=backend) as solver:
        for start in range(0, len(data), 10):
            solver.add_comparisons(data.subset(slice(start, start + 10)))
            while (result := solver.solve()).conflict and conflict_count < 3:
                conflict_count += 1
                assert solve(solver.data.subset(result.conflict), "tree").status == "inconsistent"
                solver.withdraw_comparisons(result.conflict[-1:])
    assert (conflict_count, len(created_loops)) == (3, 1)


def test_solve_interrupted_solver_is_replaced(created_loops, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    solver = IncrementalSolver(sample_pairs(3, 10), backend="sat")
    with monkeypatch.context() as patch:
        patch.setattr(CegarLoop, "decide", interrupt)
        assert solver.solve().interrupted
    assert (solver.solve().status, len(created_loops)) == ("consistent", 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda solver: solver.withdraw_comparisons([0, 2]), "index 2 is out of range"),
        (lambda solver: solver.withdraw_comparisons([-1]), "at least 0"),
        (lambda solver: solver.withdraw_comparisons(0), "must be a list"),
        (lambda solver: solver.add_comparisons([]), "expected Comparisons"),
        (lambda solver: solver.add_comparisons(Comparisons.from_arrays([[2, 0]], [[0, 0]])), "'2'"),
        (lambda solver: solver.add_comparisons(Comparisons.from_arrays([[1]], [[0]])), "do not match"),
    ],
)
def test_update_invalid_argument_raises_and_keeps_data(call, message):
    solver = IncrementalSolver(CONDITIONAL_SWAPS)
    with pytest.raises(InputError, match=message):
        call(solver)
    assert solver.data is CONDITIONAL_SWAPS
