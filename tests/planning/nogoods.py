"""Forbidden combinations of values, as each solver's constraints. A nogood is a list of (attribute, value) pairs."""

import itertools

from ortools.sat.python import cp_model
from pysat.formula import CNF

from cpsolve.planning import Asp, Cnf, CpSat


def build_cnf(attributes, nogoods):
    variables = itertools.count(1)
    binding = {name: {value: next(variables) for value in domain} for name, domain in attributes.items()}
    clauses = [[-binding[name][value] for name, value in nogood] for nogood in nogoods]
    return Cnf(CNF(from_clauses=clauses), binding)


def build_asp(attributes, nogoods):
    rules = [f"{{ {name}(0..{len(domain) - 1}) }}." for name, domain in attributes.items()]
    for nogood in nogoods:
        body = ", ".join(f"{name}({value})" for name, value in nogood)
        rules.append(f":- {body}.")
    return Asp("\n".join(rules))


def build_cpsat(attributes, nogoods):
    model = cp_model.CpModel()
    variables = {name: model.new_int_var(0, len(domain) - 1, name) for name, domain in attributes.items()}
    for nogood in nogoods:
        model.add_forbidden_assignments([variables[name] for name, _ in nogood], [[int(value) for _, value in nogood]])
    return CpSat(model, variables)
