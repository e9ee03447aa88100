"""`CpSat` on the features and failures of CP-SAT models."""

import pytest
from ortools.sat.python import cp_model

from cpsolve.errors import InputError
from cpsolve.planning import CpSat, best_feasible
from tests.planning.nets import DINNER


@pytest.fixture
def model():
    return cp_model.CpModel()


@pytest.fixture
def fish(model):
    return model.new_bool_var("fish")


@pytest.fixture
def wine(model):
    return model.new_int_var(0, 9, "wine")


@pytest.fixture
def binding(fish, wine):
    return {"main": {"meat": ~fish}, "wine": (wine, {"red": 5, "white": 9})}


def test_cpsat_objective_and_assumptions_apply_and_model_is_unchanged(model, fish, wine, binding):
    tip = model.new_int_var(0, 20, "tip")
    sober = model.new_bool_var("sober")
    model.add(wine != 5).only_enforce_if(sober)
    model.add_assumption(sober)
    model.maximize(tip + 100 * fish + wine)
    original_proto = str(model.proto)
    choice = best_feasible(DINNER, CpSat(model, binding))
    assert choice.outcome == {"main": "meat", "wine": "none"}
    assert [choice.solution.value(variable) for variable in (fish, wine, tip)] == [0, 8, 20]
    assert str(model.proto) == original_proto


def test_cpsat_float_objective_chooses_solution(model, wine, binding):
    tip = model.new_int_var(0, 20, "tip")
    model.maximize(0.5 * tip - 1.5 * wine)
    choice = best_feasible(DINNER, CpSat(model, binding))
    assert (choice.outcome["wine"], choice.solution.value(tip)) == ("red", 20)


@pytest.mark.parametrize("coefficient", [1e30, float("inf"), 2**62])
def test_cpsat_huge_objective_coefficient_raises_input_error_with_reason(model, wine, binding, coefficient):
    model.maximize(coefficient * wine)
    with pytest.raises(InputError, match=r"(?is)the CP-SAT model is invalid: .*objective"):
        best_feasible(DINNER, CpSat(model, binding))


def test_cpsat_overflowing_constraint_raises_input_error_with_reason(model, wine, binding):
    model.add(2**62 * wine >= 1)
    with pytest.raises(InputError, match=r"the CP-SAT model is invalid: .*overflow"):
        best_feasible(DINNER, CpSat(model, binding))


@pytest.mark.parametrize("number", [10, 2**63 - 1, 10**30])
def test_cpsat_number_outside_domain_is_infeasible(model, wine, binding, number):
    binding["wine"] = (wine, {"red": number, "none": 0})
    assert best_feasible(DINNER, CpSat(model, binding)).outcome["wine"] == "none"


@pytest.mark.parametrize(
    ("build_entry", "message"),
    [
        (lambda wine: wine, "what each value is"),
        (lambda wine: {"meat": wine}, "'wine' is not Boolean"),
        (lambda wine: (wine, {"meat": 0.5}), "must be a whole number, not 0.5"),
        (lambda wine: {"meat": cp_model.CpModel().new_bool_var("meat")}, "not a variable of this model"),
    ],
)
def test_cpsat_invalid_binding_raises_input_error(model, wine, binding, build_entry, message):
    binding["main"] = build_entry(wine)
    with pytest.raises(InputError, match=message):
        best_feasible(DINNER, CpSat(model, binding))
