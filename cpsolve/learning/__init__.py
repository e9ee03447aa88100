"""Learning nets from comparisons."""

lazy from cpsolve.learning.analysis.backbone import Explanation, explain
lazy from cpsolve.learning.analysis.enumeration import fitting_nets
lazy from cpsolve.learning.analysis.pareto import edge_front
lazy from cpsolve.learning.analysis.sample_complexity import examples_needed, vc_dimension
lazy from cpsolve.learning.api import learn, solve
lazy from cpsolve.learning.certificates.checker.verification import Verification, verify_certificate
lazy from cpsolve.learning.certificates.report import CertificateReport
lazy from cpsolve.learning.encodings.export import Export, encode
lazy from cpsolve.learning.encodings.export_map import read_export
lazy from cpsolve.learning.groups import Segments, held_out_accuracy, learn_each
lazy from cpsolve.learning.incremental import IncrementalSolver
lazy from cpsolve.learning.result import Result, Status

__all__ = [
    "CertificateReport",
    "Explanation",
    "Export",
    "IncrementalSolver",
    "Result",
    "Segments",
    "Status",
    "Verification",
    "edge_front",
    "encode",
    "examples_needed",
    "explain",
    "fitting_nets",
    "held_out_accuracy",
    "learn",
    "learn_each",
    "read_export",
    "solve",
    "vc_dimension",
    "verify_certificate",
]
