"""`verify_certificate`."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cpsolve.errors import InputError, add_error_location
from cpsolve.io.text import parse_json, read_text
from cpsolve.learning.certificates.checker.claim import Claim
from cpsolve.learning.certificates.checker.lemmas import ConflictFormula
from cpsolve.learning.certificates.checker.lrat import check_refutation
from cpsolve.learning.formatting import format_class, format_count
from cpsolve.model import Comparisons
from cpsolve.model.comparisons import require_comparisons
from cpsolve.model.validation import validate_document, validate_list
from cpsolve.runtime.atomic_write import PathLike, validate_path

CERTIFICATE_FORMAT = "cpsolve.certificate/1"
DOCUMENT_FILE = "certificate.json"
FORMULA_FILE = "formula.cnf"
PROOF_FILE = "proof.lrat"


@dataclass(frozen=True, kw_only=True)
class Verification:
    """The verdict on a certificate. It is true if the certificate is valid.

    Attributes:
        claim: If the certificate is valid, its `hypothesis_class`, its `semantics` and the conflicting `rows`.
        reason: If it is rejected, the file, the location and the cause.
        lemma_count: The number of justifications that were checked.
        clause_count: The number of clauses of the CNF.
        step_count: The number of proof steps that were checked.
    """

    claim: Claim | None = None
    reason: str | None = None
    lemma_count: int = 0
    clause_count: int = 0
    step_count: int = 0

    @property
    def is_valid(self) -> bool:
        """Whether it is proved that no net of the stated class fits the data."""
        return self.claim is not None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form that `--json` prints."""
        document = {"status": "valid" if self else "rejected", "is_valid": self.is_valid, "reason": self.reason}
        if self.claim is None:
            return document
        counts = {"lemma_count": self.lemma_count, "clause_count": self.clause_count, "step_count": self.step_count}
        return {**document, **self.claim.describe_problem(), "conflict": self.claim.rows, **counts}

    def __bool__(self) -> bool:
        return self.is_valid

    def __str__(self) -> str:
        if self.claim is None:
            return f"Rejected: {self.reason}"
        counts = (
            format_count(len(self.claim.rows), "row"),
            format_count(self.lemma_count, "lemma"),
            format_count(self.clause_count, "clause"),
            format_count(self.step_count, "proof step"),
        )
        return (
            "Valid: it is proved that no net of the class fits every row.\n"
            f"Class: {format_class(self.claim.hypothesis_class, ())}; {self.claim.semantics} semantics\n"
            f"Checked: {', '.join(counts)}"
        )


def verify_certificate(directory: PathLike, data: Comparisons) -> Verification:
    """Check, without searching, that a certificate proves that no net of its class fits `data`.

    Args:
        directory: What `solve(data, certificate=directory)` wrote.
        data: The comparisons, read with the same options as for `solve`.

    Returns:
        The verdict, with the class and the semantics that it is about. A missing or damaged file is a rejection.

    Raises:
        InputError: If `directory` is not a directory, or `data` are not comparisons.

    Example:
        >>> import tempfile
        >>> from cpsolve import solve
        >>> data = Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]])
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     result = solve(data, "separable", certificate=directory)
        ...     result.status, verify_certificate(directory, data).is_valid
        ('inconsistent', True)
    """
    require_comparisons(data)
    path = validate_path(directory)
    if not path.is_dir():
        raise InputError(f"{path}: expected the directory of a certificate, but there is no such directory")
    try:
        return _check_files(path, data)
    except InputError as error:
        return Verification(reason=str(error))


def _check_files(directory: Path, data: Comparisons) -> Verification:
    with add_error_location(directory / DOCUMENT_FILE):
        document = validate_document(parse_json(read_text(directory / DOCUMENT_FILE)), CERTIFICATE_FORMAT)
        formula = ConflictFormula(Claim.from_dict(document, data))
        lemmas = validate_list(document.get("lemmas"), "lemmas")
        for number, lemma in enumerate(lemmas, 1):
            with add_error_location(f"lemma {number}"):
                formula.add_lemma(lemma)
    with add_error_location(directory / FORMULA_FILE):
        lines = read_text(directory / FORMULA_FILE).rstrip().split("\n")
        for number, (line, expected) in enumerate(itertools.zip_longest(lines, formula.iter_dimacs_lines()), 1):
            if line != expected:
                raise InputError(f"line {number}: it is not what the stated class and the lemmas give")
    with add_error_location(directory / PROOF_FILE):
        step_count = check_refutation(formula.clauses, read_text(directory / PROOF_FILE).split("\n"))
    clause_count = len(formula.clauses)
    return Verification(claim=formula.claim, lemma_count=len(lemmas), clause_count=clause_count, step_count=step_count)
