"""The certificate of a result of `solve`: its search, and its files."""

import bisect
import logging
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from cpsolve.errors import BackendError, InputError, LimitError, UndecidedError
from cpsolve.io.text import format_json
from cpsolve.learning.certificates.checker.claim import Claim
from cpsolve.learning.certificates.checker.lemmas import ConflictFormula, Lemma
from cpsolve.learning.certificates.checker.verification import (
    CERTIFICATE_FORMAT,
    DOCUMENT_FILE,
    FORMULA_FILE,
    PROOF_FILE,
)
from cpsolve.learning.certificates.report import CertificateReport
from cpsolve.learning.result import Result
from cpsolve.model.comparisons import Comparisons, require_comparisons
from cpsolve.runtime.atomic_write import PathLike, replace_atomically, validate_path
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from cpsolve.runtime.outputs import check_outputs, create_directory
lazy from cpsolve.learning.certificates.lemma_search import find_lemmas
lazy from cpsolve.learning.certificates.refutation import build_refutation

logger = logging.getLogger(__name__)

_TRIMMING_FRACTION = 0.5


class _Proof(NamedTuple):
    lemmas: Sequence[Lemma]
    formula: ConflictFormula
    lrat_text: str
    used_lemmas: list[Lemma]


def list_certificate_files(directory: PathLike) -> list[Path]:
    """Return the paths of the files of a certificate."""
    return [validate_path(directory) / name for name in (DOCUMENT_FILE, FORMULA_FILE, PROOF_FILE)]


def check_certificate_directory(
    directory: PathLike, data: Comparisons, constraint_files: Iterable[PathLike], *, overwrite: bool
) -> None:
    """Raise an `InputError` if a certificate cannot be written to `directory`, or would replace a file."""
    require_comparisons(data)
    check_outputs(
        inputs=[data.source, *constraint_files], derived=list_certificate_files(directory), overwrite=overwrite
    )


def certify_result(result: Result, directory: PathLike, deadline: Deadline) -> CertificateReport:
    """Write a certificate for the conflict of `result`, or report why there is none. No failure loses `result`."""
    reason: str | None
    try:
        reason = _write_certificate(result, directory, deadline)
    except DeadlineExceededError:
        reason = "the time limit ended the proof; raise time_limit"
    except KeyboardInterrupt:
        reason = "Ctrl-C ended the proof"
    except MemoryError:
        reason = "the proof ran out of memory"
    except LimitError as error:
        reason = f"the proof exceeds a size limit: {error}"
    except (UndecidedError, InputError, BackendError) as error:
        reason = str(error)
    return CertificateReport(str(directory), reason)


def _write_certificate(result: Result, directory: PathLike, deadline: Deadline) -> str | None:
    """Return None after writing the files, or the reason why there is no certificate."""
    if result.conflict is None:
        return f"only the status 'inconsistent' has one, and the status is '{result.status}'"
    if result.interrupted:
        return "Ctrl-C ended the search"
    claim = Claim(result.hypothesis_class, result.semantics, result.conflict, result.data.subset(result.conflict))
    lemmas = find_lemmas(claim, deadline)
    if lemmas is None and result.constraints:
        return "the conflict depends on the constraints files, whose rules cannot be certified"
    if lemmas is None:
        return "a net of the class fits the conflict, so the status is wrong; this is a fault in the backend"
    logger.info("certificate: found %d lemmas after %.3g s", len(lemmas), deadline.elapsed)
    proof = _build_proof(claim, lemmas, deadline)
    if len(proof.used_lemmas) < len(lemmas):
        with suppress(DeadlineExceededError):
            proof = _build_proof(claim, proof.used_lemmas, deadline.take_fraction(_TRIMMING_FRACTION))
    logger.info("certificate: proved with %d lemmas after %.3g s", len(proof.lemmas), deadline.elapsed)
    document = {"format": CERTIFICATE_FORMAT, **claim.to_dict(), "lemmas": list(proof.lemmas)}
    texts = [format_json(document), "\n".join(proof.formula.iter_dimacs_lines()) + "\n", proof.lrat_text]
    create_directory(directory)
    with ExitStack() as renames:  # No file is replaced until all are written.
        for path, text in zip(list_certificate_files(directory), texts):
            renames.enter_context(replace_atomically(path)).write_bytes(text.encode(errors="backslashreplace"))
    return None


def _build_proof(claim: Claim, lemmas: Sequence[Lemma], deadline: Deadline) -> _Proof:
    formula = ConflictFormula(claim)
    first_clauses = []
    for lemma in lemmas:
        deadline.check()
        first_clauses.append(len(formula.clauses))
        formula.add_lemma(lemma)
    refutation = build_refutation(formula.clauses, len(formula.variables), deadline)
    used_indices = {bisect.bisect_right(first_clauses, clause) - 1 for clause in refutation.core}
    used_lemmas = [lemma for index, lemma in enumerate(lemmas) if index in used_indices]
    return _Proof(lemmas, formula, refutation.text, used_lemmas)
