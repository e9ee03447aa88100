"""The "command" backend: any executable that follows the protocol of the SAT Competition or the MaxSAT Evaluation."""

import re
import reprlib
import shlex
from collections.abc import Sequence
from enum import StrEnum
from typing import override

from cpsolve.backends.file_formats import format_cnf, format_wcnf
from cpsolve.backends.interface import Answer
from cpsolve.backends.one_shot import OneShotBackend, compute_cost
from cpsolve.backends.solver_output import parse_dimacs_model
from cpsolve.compile.formula import Formula, Term
from cpsolve.errors import BackendError, InputError
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.runtime.external_command import CommandOutput, run_on_file
from cpsolve.runtime.worker_process import SolverCrashError

PROBE_TIMEOUT_SECONDS = 10
# Its models are {1, 3} and {2, 3}, at the costs 3 and 2.
_PROBE_FORMULA = Formula(3, [[1, 2], [-1, -2], [3]])
_PROBE_OBJECTIVE = [(1, 3), (2, 2)]
_PROBE_OPTIMUM = 2
_STATUS_LINE = re.compile(r"^s[ \t]+(.*?)\s*$", re.MULTILINE)
_COST_LINE = re.compile(r"^o[ \t]+([0-9]{1,100})\s*$", re.MULTILINE)
_VALUE_LINE = re.compile(r"^v\s", re.MULTILINE)
_EXIT_STATUSES = {"SATISFIABLE": (0, 10), "UNSATISFIABLE": (0, 20), "OPTIMUM FOUND": (0, 10, 30), "UNKNOWN": (0, 40)}
_EXCERPT_FORMAT = reprlib.Repr(maxstring=200)


class _InputFormat(StrEnum):
    CNF = "CNF"
    WCNF = "WCNF"
    HEADERLESS_WCNF = "WCNF with no header"


class _HangError(SolverCrashError):
    """The executable does not answer the probe, so no further format is tried."""


class CommandBackend(OneShotBackend):
    """Runs an executable on a DIMACS file for each call.

    The executable's input format is found by a probe: a formula of three variables whose answer is known.
    """

    def __init__(self, solver: str | None, seed: int) -> None:
        """Take `solver` as the command line. The protocols have no `seed`."""
        super().__init__(f"the command {solver!r}")
        self._arguments = shlex.split(solver or "")
        self._probe_errors: dict[_InputFormat, BackendError | None] = {}

    @override
    def find_model(self, formula: Formula, deadline: Deadline) -> Answer:
        try:
            input_format = self._select_format(list(_InputFormat), deadline)
        except DeadlineExceededError:
            return Answer(finished=False)
        if input_format is None:
            raise self._combine_probe_errors()
        # Some MaxSAT solvers fail without a soft clause. This one is satisfied in every model.
        formula = Formula(formula.variables + 1, [*formula.clauses, [-formula.variables - 1]])
        objective = [] if input_format is _InputFormat.CNF else [(formula.variables, 1)]
        return self._run_solver(formula, objective, input_format, deadline)

    @override
    def find_optimum(self, formula: Formula, objective: Sequence[Term], deadline: Deadline) -> Answer:
        try:
            input_format = self._select_format([_InputFormat.WCNF, _InputFormat.HEADERLESS_WCNF], deadline)
        except DeadlineExceededError:
            return Answer(finished=False)
        if input_format is None:
            return Answer(finished=False)
        return self._run_solver(formula, objective, input_format, deadline)

    def _select_format(self, candidates: Sequence[_InputFormat], deadline: Deadline) -> _InputFormat | None:
        """Return the first of `candidates` in which the executable solves the probe."""
        for input_format in candidates:
            if input_format not in self._probe_errors:
                try:
                    self._run_probe(input_format, deadline)
                    self._probe_errors[input_format] = None
                except _HangError:
                    raise
                except BackendError as error:
                    self._probe_errors[input_format] = error
            if self._probe_errors[input_format] is None:
                return input_format
        return None

    def _run_probe(self, input_format: _InputFormat, deadline: Deadline) -> None:
        objective = [] if input_format is _InputFormat.CNF else _PROBE_OBJECTIVE
        probe_deadline = deadline.limit_to(PROBE_TIMEOUT_SECONDS)
        answer = self.check_answer(
            _PROBE_FORMULA, self._run_solver(_PROBE_FORMULA, objective, input_format, probe_deadline)
        )
        if answer.model is not None:
            if objective and answer.finished and answer.lower_bound != _PROBE_OPTIMUM:
                raise BackendError(f"{self.description} claims the optimum {answer.lower_bound}, not {_PROBE_OPTIMUM}")
            return
        if answer.finished:
            raise BackendError(f"{self.description} claims that a satisfiable formula is unsatisfiable")
        deadline.check()
        if probe_deadline.passed:
            raise _HangError(f"{self.description} did not solve a formula of 3 variables in {PROBE_TIMEOUT_SECONDS} s")
        raise SolverCrashError(f"{self.description} answers 's UNKNOWN' for a formula of 3 variables")

    def _combine_probe_errors(self) -> BackendError:
        """Return the error for CNF, extended by those for WCNF that differ from it."""
        cnf_error = self._probe_errors[_InputFormat.CNF]
        assert cnf_error is not None
        messages = {str(cnf_error): _InputFormat.CNF}
        for input_format, error in self._probe_errors.items():
            messages.setdefault(str(error), input_format)
        if len(messages) == 1:
            return cnf_error
        return type(cnf_error)("; ".join(f"given {name}, {message}" for message, name in messages.items()))

    def _run_solver(
        self, formula: Formula, objective: Sequence[Term], input_format: _InputFormat, deadline: Deadline
    ) -> Answer:
        if input_format is _InputFormat.CNF:
            file_name = "input.cnf"
            content = format_cnf(formula)
        else:
            file_name = "input.wcnf"
            content = format_wcnf(formula, objective, has_header=input_format is _InputFormat.WCNF)
        try:
            output = run_on_file(self._arguments, file_name, content, deadline)
        except OSError as error:
            raise SolverCrashError(f"{self.description} failed: {error}") from None
        if output.exit_status is None:
            return self._read_partial_answer(output, formula)
        return self._read_answer(output, formula, objective)

    def _read_answer(self, output: CommandOutput, formula: Formula, objective: Sequence[Term]) -> Answer:
        status = self._read_status(output)
        if status in ("UNKNOWN", "UNSATISFIABLE"):
            return Answer(finished=status == "UNSATISFIABLE")
        claimed_costs = _COST_LINE.findall(output.stdout)
        if not objective and (status == "OPTIMUM FOUND" or claimed_costs):  # It takes every clause of CNF as soft.
            raise SolverCrashError(f"{self.description} answers as a MaxSAT solver, not with 's SATISFIABLE'")
        if not _VALUE_LINE.search(output.stdout):
            raise SolverCrashError(f"{self.description} printed 's {status}' but no model in lines that start with 'v'")
        try:
            model = parse_dimacs_model(output.stdout, formula.variables)
        except InputError as error:
            raise SolverCrashError(f"{self.description} printed an invalid model: {error}") from None
        cost = compute_cost(objective, model)
        if cost and status != "OPTIMUM FOUND":
            return Answer(finished=False, model=model)
        if claimed_costs and int(claimed_costs[-1]) != cost:
            raise BackendError(f"{self.description} claims the cost {claimed_costs[-1]} for a model of cost {cost}")
        return Answer(finished=True, model=model, lower_bound=cost)

    def _read_partial_answer(self, output: CommandOutput, formula: Formula) -> Answer:
        """Return the last model of a solver that was stopped, unless it has printed none or only a part of one."""
        if _VALUE_LINE.search(output.stdout):
            try:
                model = parse_dimacs_model(output.stdout, formula.variables)
                return self.check_answer(formula, Answer(finished=False, model=model))
            except InputError, BackendError:
                pass
        return Answer(finished=False)

    def _read_status(self, output: CommandOutput) -> str:
        """Return the text of the status line, which must be unambiguous and agree with the exit status."""
        statuses = set(_STATUS_LINE.findall(output.stdout))
        if "OPTIMUM FOUND" in statuses:
            statuses.discard("SATISFIABLE")  # An anytime solver may print this for each model.
        status = next(iter(statuses), "")
        if len(statuses) == 1 and output.exit_status in _EXIT_STATUSES.get(status, ()):
            return status
        assert output.exit_status is not None
        if output.exit_status < 0:
            message = f"{self.description} was killed by signal {-output.exit_status}"
        elif statuses:
            status_lines = _EXCERPT_FORMAT.repr([f"s {status}" for status in sorted(statuses)])
            message = f"{self.description} exited with status {output.exit_status} after printing {status_lines}"
        else:
            message = f"{self.description} exited with status {output.exit_status} and no line such as 's SATISFIABLE'"
        last_line = (output.stderr.strip() or output.stdout.strip()).rpartition("\n")[2]
        raise SolverCrashError(
            f"{message}; its last line is {_EXCERPT_FORMAT.repr(last_line)}" if last_line else message
        )
