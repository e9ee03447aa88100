"""The weights in an encoding's objective."""

from cpsolve.compile.program import ProgramBuilder
from cpsolve.compile.templates import format_atom
from cpsolve.learning.encodings.answer_set import AnswerSet
from cpsolve.learning.encodings.graph import GraphPart
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.weight_scaling import MAX_SOLVER_TOTAL


class Objective:
    """Adds the facts that objective/cost.lp reads, starting with the cost of each allowed edge.

    Attributes:
        weights: Shape (comparison_count,). The comparisons' weights, in the problem's units.
        shift: Each penalty is a cost in the problem's units, shifted right by this many bits so that the total fits
            a 32-bit solver. If it is positive, the solver's optimum is only a lower bound.
    """

    def __init__(self, program: ProgramBuilder, problem: LearningProblem, graph: GraphPart) -> None:
        self._program = program
        self.weights = problem.comparisons.weights
        self._penalties: dict[str, int] = {}
        max_cost = int(self.weights.sum()) + problem.edge_cost * len(graph.edges)
        self.shift = (max_cost // MAX_SOLVER_TOTAL).bit_length()
        if problem.edge_cost:
            for edge in graph.edges:
                self.add_penalty(format_atom("edge", *edge), problem.edge_cost)

    def add_penalty(self, key: str, cost: int) -> None:
        """Charge `cost` units when penalized(`key`) is true."""
        self._penalties[key] = int(cost) >> self.shift
        self._program.add_fact("penalty", key, self._penalties[key])

    def add_offset(self, cost: int) -> None:
        """Charge `cost` units in every model. Call it at most once."""
        self.add_penalty("offset", cost)

    def add_comparison_weight(self, comparison: int) -> None:
        """Charge the weight of the comparison at this index when it is dropped."""
        penalty = int(self.weights[comparison]) >> self.shift
        self._penalties[f"comparison({comparison})"] = penalty
        self._program.add_fact("weight", comparison, penalty)

    def compute_penalty(self, answer_set: AnswerSet) -> int:
        """Return the solver's objective value for `answer_set`, in shifted units."""
        return sum(self._penalties[key] for (key,) in answer_set.get_arguments("penalized"))
