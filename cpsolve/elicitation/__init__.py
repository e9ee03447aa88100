"""Active learning of a net from swap queries."""

lazy from cpsolve.elicitation.api import elicit
lazy from cpsolve.elicitation.interview import Interview
lazy from cpsolve.elicitation.online import SwapLearner, TreeLearner
lazy from cpsolve.elicitation.questions import AnsweredQuestion, Question, SwapAnswer
lazy from cpsolve.elicitation.result import Elicitation

__all__ = [
    "AnsweredQuestion",
    "Elicitation",
    "Interview",
    "Question",
    "SwapAnswer",
    "SwapLearner",
    "TreeLearner",
    "elicit",
]
