"""Utilities that extend nets: their likelihoods, fitting and use for prediction."""

lazy from cpsolve.utility.completion import Completion, fit_completion
lazy from cpsolve.utility.prediction import Prediction, Predictions, predict

__all__ = [
    "Completion",
    "Prediction",
    "Predictions",
    "fit_completion",
    "predict",
]
