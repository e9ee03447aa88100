"""Attributes, nets, comparisons and classes of nets."""

from cpsolve.model.attributes import Attributes, Outcome
from cpsolve.model.comparisons import Comparisons
from cpsolve.model.hypothesis_class import HypothesisClass, Semantics, Structure
from cpsolve.model.net import CPNet
from cpsolve.model.observations import OptOuts, SetAside
from cpsolve.model.rules import Rule
from cpsolve.model.table import ConditionalPreferenceTable
from cpsolve.model.utility import Utility
lazy from cpsolve.model.schema import SurveySchema

__all__ = [
    "Attributes",
    "CPNet",
    "Comparisons",
    "ConditionalPreferenceTable",
    "HypothesisClass",
    "OptOuts",
    "Outcome",
    "Rule",
    "Semantics",
    "SetAside",
    "Structure",
    "SurveySchema",
    "Utility",
]
