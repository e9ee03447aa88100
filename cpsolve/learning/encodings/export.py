"""`encode`: a learning problem as one file for an external solver."""

import functools
import json
import math
from dataclasses import replace
from decimal import Decimal

import numpy as np

from cpsolve.backends.file_formats import ExportFormat, SingleShotProgram, Translation, translate_program
from cpsolve.backends.process_proxy import run_killable
from cpsolve.compile.templates import Atom
from cpsolve.errors import InputError, LimitError, UndecidedError, reject_unknown_options
from cpsolve.io.text import read_text
from cpsolve.learning.encodings.eager_constraints import EagerEncoding, EagerEncodingBuilder
from cpsolve.learning.encodings.export_result import Export, ExportArguments
from cpsolve.learning.encodings.export_weights import ExportWeights, compute_export_weights
from cpsolve.learning.encodings.graph import collect_bounds
from cpsolve.learning.encodings.variable_map import Meaning, VariableMap
from cpsolve.learning.options import ConstraintFiles, LearningOptions, NamedEdges
from cpsolve.learning.presolve import PresolvedProblem
from cpsolve.learning.problem import LearningProblem
from cpsolve.model import Comparisons
from cpsolve.model.validation import validate_choice, validate_count
from cpsolve.runtime.atomic_write import PathLike, validate_path
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.runtime.outputs import require_writable

MAX_RULES = 5_000_000
_FORMATS_BY_SUFFIX = {
    ".cnf": ExportFormat.CNF,
    ".dimacs": ExportFormat.CNF,
    ".wcnf": ExportFormat.WCNF,
    ".pbtxt": ExportFormat.CPSAT,
    ".lp": ExportFormat.ASP,
    ".asp": ExportFormat.ASP,
}
_QUESTIONS_BY_FORMAT = {  # The first is the default.
    ExportFormat.CNF: ("solve",),
    ExportFormat.WCNF: ("learn",),
    ExportFormat.CPSAT: ("learn", "solve"),
    ExportFormat.ASP: ("learn", "solve"),
}
_MIN_COUNT_FOR_EXPONENT = 10**12


@reject_unknown_options
def encode(
    data: Comparisons,
    structure: str = "acyclic",
    semantics: str = "weak",
    *,
    output: PathLike | None = None,
    format: str | None = None,
    question: str | None = None,
    relax: bool = False,
    max_rules: int = MAX_RULES,
    wcnf_header: bool = True,
    max_parents: int | None = None,
    max_children: int | None = None,
    max_tables: int | None = None,
    max_edges: int | None = None,
    partial: bool = False,
    required_edges: NamedEdges = (),
    forbidden_edges: NamedEdges = (),
    constraints: ConstraintFiles = (),
    edge_cost: float | None = 0,
    backend: str = "auto",
    time_limit: float | None = 60,
    seed: int = 0,
) -> Export:
    """Encode a learning problem as DIMACS CNF or WCNF, a CP-SAT model or an ASP program.

    Args:
        data: The comparisons.
        structure: "separable", "chain", "tree", "polytree", "singly-connected" or "acyclic".
        semantics: "weak", "strong" or "implicative".
        output: A file to write. Its suffix (.cnf, .dimacs, .wcnf, .pbtxt, .lp or .asp) is the default `format`.
        format: "cnf", "wcnf", "cpsat" or "asp".
        question: "solve" for consistency or "learn" for the minimum cost. CNF supports only "solve" and WCNF only
            "learn". The other formats default to "learn".
        relax: Whether to write a relaxation of polynomial size where the complete encoding is exponential.
        max_rules: The largest estimated number of ground rules that is accepted.
        wcnf_header: If false, WCNF has the format of the MaxSAT Evaluation 2022: no `p` line, and `h` before each
            hard clause.
        max_parents: The maximum number of parents of an attribute, or None for no bound.
        max_children: The maximum number of children of an attribute, or None for no bound.
        max_tables: The maximum number of attributes with a rule, or None for no bound. It requires `partial`.
        max_edges: The maximum number of edges, or None for no bound.
        partial: Whether CPT rows may be partial orders. It requires implicative semantics.
        required_edges: The (parent, child) pairs of names that every net must have.
        forbidden_edges: The (parent, child) pairs of names that no net may have.
        constraints: The paths of ASP files that restrict the nets further.
        edge_cost: The cost of each edge, for the question "learn".
        backend: Accepted so that the options of `learn` can be reused. It does not affect the file.
        time_limit: Seconds for the encoding, or None for no limit.
        seed: Accepted like `backend`.

    Returns:
        The text of the file, the meanings of its variables, and a decoder for its models.

    Raises:
        InputError: An argument is invalid, or `output` cannot be written.
        LimitError: The encoding would exceed `max_rules`, or the weights do not fit the format.
        UndecidedError: `time_limit` expired.

    Example:
        >>> from pysat.formula import CNF
        >>> from pysat.solvers import Solver
        >>> data = Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]])
        >>> export = encode(data, "tree", format="cnf")
        >>> solver = Solver(bootstrap_with=CNF(from_string=export.text))
        >>> solver.solve(), export.decode(solver.get_model()).edges
        (True, [('x1', 'x2')])
    """
    options = LearningOptions.from_keywords(
        {
            "max_parents": max_parents,
            "max_children": max_children,
            "max_tables": max_tables,
            "max_edges": max_edges,
            "partial": partial,
            "required_edges": required_edges,
            "forbidden_edges": forbidden_edges,
            "constraints": constraints,
            "edge_cost": edge_cost,
            "backend": backend,
            "time_limit": time_limit,
            "seed": seed,
        }
    )
    deadline = Deadline(time_limit)
    export_format = _select_format(format, output)
    question = _select_question(question, export_format)
    if not wcnf_header and export_format is not ExportFormat.WCNF:
        raise InputError(f"wcnf_header=False requires format='wcnf', not format='{export_format}'")
    if output is not None:
        require_writable(output)
    minimize = question == "learn"
    presolved = options.presolve(data, structure, semantics, minimize=minimize)
    weights = ExportWeights(np.ones(len(data)), edge_cost=0)
    if minimize:
        edge_count = int(presolved.problem.hypothesis_class.compute_allowed_edges().sum())
        weights = compute_export_weights(data.weights, options.edge_cost, edge_count, export_format)
    problem = _reweight_problem(presolved, weights)
    builder = EagerEncodingBuilder(problem, relax=relax)
    _require_within_limit(builder, problem, validate_count(max_rules, "max_rules"))
    try:
        encoding, flips = builder.build_encoding(deadline)
        always_violated_weight = int(weights.comparison_weights[presolved.always_violated].sum())
        program = _finish_program(encoding, always_violated_weight, minimize=minimize)
        translate = functools.partial(translate_program, export_format=export_format, wcnf_header=wcnf_header)
        rule_estimate = math.inf if problem.user_constraints else builder.rule_count
        text, translation = run_killable(translate, program, rule_estimate, deadline)
    except DeadlineExceededError:
        raise UndecidedError(f"the time limit ended the encoding; raise time_limit={time_limit}") from None
    meanings = _describe_variables(translation, VariableMap(presolved, encoding.cpts, flips))
    notes = _list_notes(problem, question, weights, is_complete=builder.is_complete)
    comments = _format_comments(export_format, notes, meanings)
    keywords = {
        **problem.hypothesis_class.to_options(),
        "semantics": problem.semantics_name,
        "format": export_format,
        "question": question,
        "relax": bool(relax),
        "max_rules": int(max_rules),
        "wcnf_header": bool(wcnf_header),
        "edge_cost": options.edge_cost,
    }
    # A pipe cannot be read again.
    constraint_texts = [read_text(path) for path in options.constraints if validate_path(path).is_file()]
    export = Export(
        format=export_format,
        question=question,
        complete=builder.is_complete,
        scale=weights.scale,
        rounding=weights.max_error,
        variables=translation.variable_count,
        constraints=translation.constraint_count,
        notes=notes,
        meanings=meanings,
        text=comments + text,
        _translation=translation,
        _cpts=encoding.cpts,
        _arguments=ExportArguments(data, keywords, constraint_texts),
        _comment_length=len(comments),
    )
    if output is not None:
        export.write(output)
    return export


def _select_format(name: str | None, output: PathLike | None) -> ExportFormat:
    if name:
        return validate_choice(name, ExportFormat, "format")
    suffix = validate_path(output).suffix.lower() if output else ""
    if suffix not in _FORMATS_BY_SUFFIX:
        raise InputError(
            f"give a format ({', '.join(ExportFormat)}), or an output file that ends in {', '.join(_FORMATS_BY_SUFFIX)}"
        )
    return _FORMATS_BY_SUFFIX[suffix]


def _select_question(question: str | None, export_format: ExportFormat) -> str:
    supported = _QUESTIONS_BY_FORMAT[export_format]
    if question is not None and question not in supported:
        listing = " or ".join(map(repr, supported))
        raise InputError(f"format '{export_format}' asks the question {listing}, not {question!r}")
    return question or supported[0]


def _reweight_problem(presolved: PresolvedProblem, weights: ExportWeights) -> LearningProblem:
    """Return the presolved problem with the export's weights, summed over merged comparisons."""
    problem = presolved.problem
    is_retained = presolved.problem_indices >= 0
    merged_weights = np.bincount(
        presolved.problem_indices[is_retained], weights.comparison_weights[is_retained], len(problem.comparisons)
    )
    return replace(
        problem, comparisons=replace(problem.comparisons, weights=merged_weights), edge_cost=weights.edge_cost
    )


def _require_within_limit(builder: EagerEncodingBuilder, problem: LearningProblem, max_rules: int) -> None:
    if builder.rule_count <= max_rules:
        return
    advice = "raise max_rules, or use fewer attributes, comparisons or parents"
    relaxed = EagerEncodingBuilder(problem, relax=True)
    if builder.is_complete and not relaxed.is_complete:
        advice += f"; relax gives a relaxation of about {_format_estimate(relaxed.rule_count)} rules"
    kind = "complete" if builder.is_complete else "relaxed"
    raise LimitError(
        f"the {kind} encoding would have about {_format_estimate(builder.rule_count)} ground rules, "
        f"and the limit is {max_rules:,}; {advice}"
    )


def _format_estimate(count: int) -> str:
    """Format `count` with two significant digits. It may exceed the range of a float."""
    if count >= _MIN_COUNT_FOR_EXPONENT:
        return f"{Decimal(count):.1e}"
    return f"{round(count, 2 - len(str(count))):,}"


def _finish_program(encoding: EagerEncoding, always_violated_weight: int, *, minimize: bool) -> SingleShotProgram:
    """Add the objective and the comparisons that every net violates, and return the whole program."""
    program = encoding.program
    problem = encoding.problem
    weights: dict[Atom, int] = {}
    if minimize:
        program.include_template("objective/cost")
        program.add_fact("droppable")
        for comparison, weight in enumerate(problem.comparisons.weights.tolist()):
            weights["dropped", comparison] = int(weight)
        for parent, child in encoding.graph.edges:
            weights["arc", parent, child] = problem.edge_cost
        weights["doomed",] = always_violated_weight
    if always_violated_weight:
        program.include_template("semantics/always_violated")
        program.watch("doomed", 0)
        encoding.objective.add_offset(always_violated_weight)
    source = f"{program.format_source()}\n% ---- facts\n{program.take_facts()}\n"
    positive_weights = {atom: weight for atom, weight in weights.items() if weight}
    return SingleShotProgram(source, program.watched_signatures, positive_weights)


def _describe_variables(translation: Translation, variable_map: VariableMap) -> dict[int | str, Meaning]:
    meanings = {}
    for name, atom in sorted(translation.atoms.items()):
        meaning = variable_map.describe_atom(atom)
        if meaning is not None:
            meanings[name] = meaning
    return meanings


def _list_notes(problem: LearningProblem, question: str, weights: ExportWeights, *, is_complete: bool) -> list[str]:
    hypothesis_class = problem.hypothesis_class
    bounds = "".join(f", {name} {bound}" for name, bound in collect_bounds(hypothesis_class).items())
    nets = f"{'partial' if hypothesis_class.partial else 'complete'} {hypothesis_class.structure} nets{bounds}"
    notes = [f"The question {question!r} for {nets}, under {problem.semantics_name} semantics."]
    if not is_complete:
        notes.append("A RELAXATION: unsatisfiable is a proof and an optimum is a lower bound, but a model may not fit.")
    elif question == "solve":
        notes.append("A complete encoding: satisfiable exactly when a net of the class fits every row.")
    else:
        notes.append("A complete encoding: its optimum gives the least cost of a net of the class.")
    if question == "learn":
        division = "" if weights.scale == 1 else f" divided by {weights.scale}"
        tolerance = f", to within {weights.max_error:.2g}" if weights.max_error else ""
        notes.append(f"The cost is the objective{division}{tolerance}.")
    return notes


def _format_comments(export_format: ExportFormat, notes: list[str], meanings: dict[int | str, Meaning]) -> str:
    """Return the comment lines of the file. JSON escapes every line break in the user's names."""
    comments = [*notes, "Variables and their meanings follow; the others are auxiliary."]
    comments += [f"{name} {json.dumps(meaning)}" for name, meaning in meanings.items()]
    prefix = export_format.comment_prefix
    return "".join(f"{prefix} {comment}\n" for comment in comments)
