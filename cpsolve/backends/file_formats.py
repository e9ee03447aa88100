"""Translation of a program to a file for an external solver: DIMACS CNF or WCNF, a CP-SAT model, or ASP."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from cpsolve.backends import solver_output
from cpsolve.compile.compiler import Compiler, pause_garbage_collection
from cpsolve.compile.formula import Formula, Term
from cpsolve.compile.grounder import Grounder
from cpsolve.compile.model_checking import AnswerSetChecker, FormulaChecker
from cpsolve.compile.templates import BASE_PART, Atom, Signature, format_atom
lazy from cpsolve.backends.cpsat import format_model, format_objective


class ExportFormat(StrEnum):
    """A file format for external solvers."""

    CNF = "cnf"
    WCNF = "wcnf"
    CPSAT = "cpsat"
    ASP = "asp"

    @property
    def comment_prefix(self) -> str:
        """The text that starts a comment line."""
        return {ExportFormat.CPSAT: "#", ExportFormat.ASP: "%"}.get(self, "c")


@dataclass(frozen=True)
class SingleShotProgram:
    """A whole ASP program in one part.

    Attributes:
        source: The rules and facts.
        watched_signatures: The predicates whose atoms get names in the file.
        weights: The objective, over watched atoms. It equals the `#minimize` statements but is not limited to 32 bits.
    """

    source: str
    watched_signatures: Sequence[Signature]
    weights: Mapping[Atom, int]


@dataclass(frozen=True)
class Translation:
    """What is needed to interpret the models of a translated program.

    Attributes:
        export_format: The format of the file.
        atoms: The watched atoms, by DIMACS variable, CP-SAT variable index or ASP text.
        checker: Verifies models.
        variable_count: None for ASP, which is not ground.
        constraint_count: The number of hard constraints, or None for ASP.
    """

    export_format: ExportFormat
    atoms: Mapping[Any, Atom]
    checker: FormulaChecker | AnswerSetChecker
    variable_count: int | None = None
    constraint_count: int | None = None

    def parse_model(self, answer: object) -> list[Atom]:
        """Return the true watched atoms in a solver's `answer`, or raise an InputError if it is not a model."""
        names: set[Any]
        if isinstance(self.checker, AnswerSetChecker):
            names = solver_output.parse_answer_set(answer)
            self.checker.require_model(names)
        elif self.export_format is ExportFormat.CPSAT:
            names = solver_output.parse_cpsat_solution(answer, self.variable_count or 0)
            self.checker.require_model([index + 1 for index in names])
        else:
            names = solver_output.parse_dimacs_model(answer, self.variable_count or 0)
            self.checker.require_model(names)
        return [atom for name, atom in self.atoms.items() if name in names]


@pause_garbage_collection()
def translate_program(
    program: SingleShotProgram, *, export_format: ExportFormat, wcnf_header: bool = True
) -> tuple[str, Translation]:
    """Return the text of the file, and the means to interpret its models.

    Args:
        program: The program to ground.
        export_format: The format of the text.
        wcnf_header: If false, WCNF has the format of the MaxSAT Evaluation 2022.
    """
    if export_format is ExportFormat.ASP:
        return _translate_to_asp(program)
    compiler = Compiler(program.source, program.watched_signatures)
    compiler.ground("", [BASE_PART])
    formula = compiler.take_formula(keep_limits=export_format is ExportFormat.CPSAT)
    variables = compiler.variables
    objective = [(variables[atom], weight) for atom, weight in program.weights.items() if atom in variables]
    if export_format is ExportFormat.CPSAT:
        text = format_model(formula) + format_objective(objective)
        atoms = {variable - 1: atom for atom, variable in variables.items()}
    else:
        remove_degenerate_clauses(formula)
        is_cnf = export_format is ExportFormat.CNF
        text = format_cnf(formula) if is_cnf else format_wcnf(formula, objective, has_header=wcnf_header)
        atoms = {variable: atom for atom, variable in variables.items()}
    constraint_count = len(formula.clauses) + len(formula.limits)
    return text, Translation(export_format, atoms, FormulaChecker(formula), formula.variables, constraint_count)


def _translate_to_asp(program: SingleShotProgram) -> tuple[str, Translation]:
    grounder = Grounder(program.source, program.watched_signatures)
    grounder.ground("", [BASE_PART])
    show_statements = "".join(f"#show {name}/{arity}.\n" for name, arity in program.watched_signatures)
    atoms = {format_atom(*atom): atom for atom in grounder.literals}
    checker = AnswerSetChecker(program.source, program.watched_signatures)
    return f"{program.source}\n{show_statements}", Translation(ExportFormat.ASP, atoms, checker)


def remove_degenerate_clauses(formula: Formula) -> None:
    """Ensure that there is a clause and that none is empty, because many DIMACS parsers fail otherwise."""
    if not formula.clauses or not all(formula.clauses):
        true_variable = formula.add_variable()
        formula.clauses = [[true_variable], *(clause or [-true_variable] for clause in formula.clauses)]


def format_cnf(formula: Formula) -> str:
    """Return the clauses of `formula`, of which there must be at least one, in DIMACS format."""
    return f"p cnf {formula.variables} {len(formula.clauses)}\n{_format_clauses(formula.clauses, '')}"


def format_wcnf(formula: Formula, objective: Sequence[Term], *, has_header: bool) -> str:
    """Return the clauses of `formula` as hard ones, and a soft clause for each term of `objective`."""
    soft_clauses = "".join(f"{weight} {-literal} 0\n" for literal, weight in objective)
    if not has_header:
        return soft_clauses + _format_clauses(formula.clauses, "h ")
    hard_weight = 1 + sum(weight for _, weight in objective)
    header = f"p wcnf {formula.variables} {len(formula.clauses) + len(objective)} {hard_weight}\n"
    return header + soft_clauses + _format_clauses(formula.clauses, f"{hard_weight} ")


def _format_clauses(clauses: list[list[int]], prefix: str) -> str:
    """Return one line for each of the `clauses`, of which there must be at least one."""
    lines = [" ".join(map(str, clause)) for clause in clauses]
    return prefix + f" 0\n{prefix}".join(lines) + " 0\n"
