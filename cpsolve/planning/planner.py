"""Calls to a unified-planning planner, whose plans are checked in the simulator."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, override

from unified_planning.engines import PlanGenerationResult, PlanGenerationResultStatus
from unified_planning.engines import UPSequentialSimulator as SequentialSimulator
from unified_planning.engines.pddl_planner import terminate_process
from unified_planning.exceptions import UPException
from unified_planning.model import FNode, Problem, State
from unified_planning.plans import SequentialPlan

from cpsolve.errors import BackendError, InputError, UndecidedError, require_extra
from cpsolve.planning.object_fluents import can_remove_object_fluents, remove_object_fluents
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError

MAX_LOG_LINES = 20


def create_fast_downward() -> Any:
    """Return a Fast Downward planner that writes only to its temporary directory."""
    with require_extra("planning", "Planning"):
        from up_fast_downward import FastDownwardPDDLPlanner

    class FastDownward(FastDownwardPDDLPlanner):
        @override
        def _get_cmd(self, domain_filename: str, problem_filename: str, plan_filename: str) -> list[str]:
            # By default, it overwrites and then deletes output.sas in the working directory.
            python, driver, *arguments = super()._get_cmd(domain_filename, problem_filename, plan_filename)
            return [python, driver, "--sas-file", str(Path(plan_filename).with_name("task.sas")), *arguments]

    return FastDownward()


def find_plan(
    planner: Any, problem: Problem, extra_goals: Sequence[FNode], deadline: Deadline
) -> SequentialPlan | None:
    """Return a plan for `problem` that also reaches `extra_goals`, or None if it is proved that none exists.

    Raises:
        InputError: `planner` does not support the problem.
        UndecidedError: `planner` stopped with neither a plan nor a proof.
        BackendError: `planner` failed. The message ends with its log.
    """
    deadline.check()
    task = problem.clone()
    for goal in extra_goals:
        task.add_goal(goal)
    try:
        if can_remove_object_fluents(task) and not planner.supports(task.kind):
            task = remove_object_fluents(task)
        if not _simplify_goals(task):
            return None
        result = _run_planner(planner, task, deadline)
    except UPException as error:
        raise InputError(f"unified-planning cannot pass the problem to {planner.name}: {error}") from None
    if result.plan is None:
        _require_unsolvability_proof(result, planner.name)
        return None
    if not isinstance(result.plan, SequentialPlan):
        plan_type = type(result.plan).__name__
        raise InputError(f"only sequential plans are supported, but {planner.name} returned a {plan_type}")
    # The plan's actions belong to `task`, where they have the names and parameters that they have in `problem`.
    return result.plan.replace_action_instances(lambda step: problem.action(step.action.name)(*step.actual_parameters))


def simulate_plan(problem: Problem, plan: SequentialPlan, planner_name: str) -> State:
    """Return the final state of `plan`, or raise `BackendError` if it does not solve `problem`."""
    try:
        simulator = SequentialSimulator(problem)
    except UPException as error:
        raise InputError(f"unified-planning's simulator cannot check plans for the problem: {error}") from None
    state: Any = simulator.get_initial_state()
    for step in plan.actions:
        try:
            state = simulator.apply(state, step)
        except UPException:  # The step's precondition is a contradiction, or its effects conflict.
            state = None
        if state is None:
            raise BackendError(f"the plan from {planner_name} has a step that does not apply: {step}")
    if not simulator.is_goal(state):
        raise BackendError(f"the plan from {planner_name} does not reach its goals")
    return state


def _simplify_goals(task: Problem) -> bool:
    """Remove Boolean constants, which the PDDL writer rejects, from the goals. Return False if a goal is false."""
    goals = [goal.simplify() for goal in task.goals]
    task.clear_goals()
    for goal in goals:
        task.add_goal(goal)  # It skips a goal that is true.
    return not any(goal.is_false() for goal in goals)


def _run_planner(planner: Any, task: Problem, deadline: Deadline) -> PlanGenerationResult:
    kind = task.kind
    if not planner.supports(kind):
        unsupported = ", ".join(sorted(kind.features - planner.supported_kind().features))
        raise InputError(f"{planner.name} does not support {unsupported}; pass another planner")
    try:
        return planner.solve(task, timeout=deadline.timeout)
    finally:
        # A PDDL planner's process is in a session of its own, so Ctrl-C would leave it running.
        process = getattr(planner, "_process", None)
        if process is not None:
            terminate_process(process)


def _require_unsolvability_proof(result: PlanGenerationResult, planner_name: str) -> None:
    match result.status:
        case PlanGenerationResultStatus.UNSOLVABLE_PROVEN:
            return
        case PlanGenerationResultStatus.TIMEOUT:
            raise DeadlineExceededError(f"the time limit ended the search of {planner_name}; raise time_limit")
        case PlanGenerationResultStatus.MEMOUT:
            raise UndecidedError(f"{planner_name} ran out of memory{_format_log(result)}")
        case PlanGenerationResultStatus.UNSOLVABLE_INCOMPLETELY:
            raise UndecidedError(
                f"{planner_name} found no plan, but did not prove that there is none; "
                f"use a complete planner{_format_log(result)}"
            )
        case PlanGenerationResultStatus.UNSUPPORTED_PROBLEM:
            raise InputError(f"{planner_name} does not support the problem; pass another planner{_format_log(result)}")
    raise BackendError(f"{planner_name} failed with the status {result.status.name}{_format_log(result)}")


def _format_log(result: PlanGenerationResult) -> str:
    """Return the last lines of each of the planner's log messages, as the end of an error message."""
    lines = []
    for entry in result.log_messages or ():
        lines += entry.message.strip().splitlines()[-MAX_LOG_LINES:]
    return "\n".join([". Its log ends with:", *lines]) if lines else ""
