"""Comparison of backends on the same problems."""

lazy from cpsolve.benchmarking.compare import compare_backends
lazy from cpsolve.benchmarking.instances import FAMILIES, Task, family_tasks
lazy from cpsolve.benchmarking.report import BackendReport, DisagreementError
lazy from cpsolve.benchmarking.run import Run

__all__ = ["FAMILIES", "BackendReport", "DisagreementError", "Run", "Task", "compare_backends", "family_tasks"]
