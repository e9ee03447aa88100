"""The predicates through which user constraints read the net."""

from cpsolve.compile.program import ProgramBuilder
from cpsolve.compile.templates import quote_string
from cpsolve.learning.encodings.graph import GraphPart
from cpsolve.learning.problem import LearningProblem


def add_user_constraints(program: ProgramBuilder, problem: LearningProblem, graph: GraphPart) -> None:
    """Add the problem's user constraints, if any. The CPT part must have prefers/4 and no redundant arcs."""
    if not problem.user_constraints:
        return
    program.include_template("net/user_predicates")
    if refers_to_ancestors(problem):
        graph.include_ancestry()
    for attribute, (name, domain) in enumerate(problem.attributes.items()):
        program.add_fact("attribute_name", attribute, quote_string(name))
        for code, value in enumerate(domain):
            program.add_fact("value_name", attribute, code, quote_string(value))
    program.add_rules(problem.user_constraints)
    program.estimated_rule_count = float("inf")  # Arbitrary rules have no size bound.


def refers_to_ancestors(problem: LearningProblem) -> bool:
    """Return whether the user constraints may read ancestor/2."""
    return "ancestor(" in problem.user_constraints
