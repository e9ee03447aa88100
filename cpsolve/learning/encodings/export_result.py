"""The result of `encode`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple
lazy import hashlib

from cpsolve.backends.file_formats import ExportFormat, Translation
from cpsolve.io.text import format_json
from cpsolve.learning.encodings.answer_set import AnswerSet
from cpsolve.learning.encodings.cpt_slots import SlotCpts
from cpsolve.learning.encodings.cpt_sparse import SparseCpts
from cpsolve.learning.encodings.variable_map import Meaning
from cpsolve.model import Comparisons, CPNet
from cpsolve.runtime.atomic_write import PathLike, write_atomically


class ExportArguments(NamedTuple):
    """The arguments of `encode` that determine its result. `options` are keywords, with values in JSON form."""

    data: Comparisons
    options: dict[str, Any]
    constraint_texts: list[str]


@dataclass(frozen=True, repr=False)
class Export:
    """A learning problem as a file for an external solver, with the meanings of its variables.

    Attributes:
        format: "cnf", "wcnf", "cpsat" or "asp".
        question: "solve" (satisfiability) or "learn" (optimization).
        complete: False for a relaxation, in which only unsatisfiability is a proof and the optimum is a lower bound.
        scale: For "learn", the optimum divided by `scale` is the minimum cost, including the edge costs.
        rounding: An upper bound on the error of that cost. It is 0 unless the weights had to be rounded.
        variables: The variable count, or None for ASP, which is not ground.
        constraints: The constraint count, or None for ASP.
        notes: The sentences at the start of the file that describe the problem.
        meanings: The meaning of each DIMACS variable, CP-SAT variable index or ASP atom that is not auxiliary.
        text: The content of the file.

    Example:
        >>> from cpsolve import Comparisons, encode
        >>> export = encode(Comparisons.from_arrays(better=[[0]], worse=[[1]], weights=[0.5]), format="wcnf")
        >>> export, export.scale
        (<Export: wcnf, learn, complete>, 2)
    """

    format: ExportFormat
    question: str
    complete: bool
    scale: float
    rounding: float
    variables: int | None
    constraints: int | None
    notes: list[str]
    meanings: dict[int | str, Meaning]
    text: str
    _translation: Translation = field(compare=False)
    _cpts: SlotCpts | SparseCpts = field(compare=False)
    _arguments: ExportArguments = field(compare=False)
    _comment_length: int = field(compare=False)

    def write(self, path: PathLike) -> None:
        """Write `text` to a file atomically.

        Args:
            path: The file to create or replace.

        Raises:
            InputError: The file cannot be written.
        """
        write_atomically(path, self.text)

    def write_map(self, path: PathLike) -> None:
        """Write the JSON file that `read_export` and `cpsolve decode` read: `to_dict()`, and the encoded problem.

        Args:
            path: The file to create or replace.

        Raises:
            InputError: The file cannot be written.
        """
        data, options, constraint_texts = self._arguments
        # Respondents and tasks do not affect the encoding, and stay out of a file that may be shared.
        comparisons = Comparisons.from_codes(
            data.attributes, data.better, data.worse, data.labels, data.weights, data.better_numbers, data.worse_numbers
        )
        document = self.to_dict()
        document |= {"sha256": self.compute_digest(), "options": options, "constraint_texts": constraint_texts}
        document |= {key: value for key, value in comparisons.to_dict().items() if key != "format"}
        write_atomically(path, format_json(document))

    def compute_digest(self) -> str:
        """Return the SHA-256 of `text` after its leading comments, which have the line numbers of the data."""
        return hashlib.sha256(self.text[self._comment_length :].encode(errors="backslashreplace")).hexdigest()

    def decode(self, true: str | bytes | Iterable[Any]) -> CPNet:
        r"""Verify that a solver's answer is a model of the file, and return its net.

        Args:
            true: The model's true variables, including the auxiliary ones: DIMACS literals, CP-SAT indices, or the
                shown ASP atoms as symbols or strings. Or the solver's output, as text or as a list of lines: `v` lines
                with literals or a bit string, a MiniSat result file, a `CpSolverResponse` in text format, or clingo's
                plain or JSON output. Of several models, the last is used.

        Returns:
            The net. Unless `complete` is true, it may violate comparisons that the model does not drop.

        Raises:
            InputError: `true` cannot be parsed, reports no model, or is not a model of the file.

        Example:
            >>> from cpsolve import Comparisons, encode
            >>> from pysat.formula import CNF
            >>> from pysat.solvers import Solver
            >>> export = encode(Comparisons.from_arrays(better=[[1]], worse=[[0]]), format="cnf")
            >>> solver = Solver(bootstrap_with=CNF(from_string=export.text))
            >>> solver.solve()
            True
            >>> output = f"s SATISFIABLE\nv {' '.join(map(str, solver.get_model()))} 0\n"
            >>> export.decode(output).rules[0].order
            ['1', '0']
        """
        return self._cpts.decode_net(AnswerSet(self._translation.parse_model(true)))

    def to_dict(self) -> dict[str, Any]:
        """Return all attributes but `text`, in a form that `json.dumps` accepts."""
        names = [entry.name for entry in fields(self) if entry.name != "text" and not entry.name.startswith("_")]
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return f"<Export: {self.format}, {self.question}, {'complete' if self.complete else 'a relaxation'}>"
