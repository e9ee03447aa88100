"""Clause encoding of a pseudo-Boolean constraint by an adder network (Een and Sorensson).

It propagates less than a counter, but its size grows only with the logarithm of the weights.
"""

import itertools
from collections import defaultdict, deque
from collections.abc import Sequence

from cpsolve.compile.formula import Formula, Term

_FULL_ADDER_INPUT_COUNT = 3


def encode_sum_bound(formula: Formula, terms: Sequence[Term], bound: int) -> None:
    """Add clauses that limit the weight of the true literals in `terms` to `bound`, which is at least 0."""
    sum_bits = _encode_binary_sum(formula, terms)
    if bound >> len(sum_bits):
        return
    # The sum exceeds the bound if it has a 1 where the bound has a 0, and every higher 1 of the bound.
    higher_ones: list[int] = []
    for position, literal in reversed(list(enumerate(sum_bits))):
        if bound >> position & 1:
            higher_ones.append(-literal)
        else:
            formula.clauses.append([-literal, *higher_ones])


def _encode_binary_sum(formula: Formula, terms: Sequence[Term]) -> list[int]:
    """Return a literal for each bit of the weighted sum, least significant first."""
    columns: defaultdict[int, deque[int]] = defaultdict(deque)
    for literal, weight in terms:
        for position in range(weight.bit_length()):
            if weight >> position & 1:
                columns[position].append(literal)
    false_literal = formula.add_variable()
    formula.clauses.append([-false_literal])
    sum_bits: list[int] = []
    while columns:
        column = columns.pop(len(sum_bits), deque([false_literal]))
        while len(column) > 1:
            inputs = [column.popleft() for _ in range(min(len(column), _FULL_ADDER_INPUT_COUNT))]
            parity, carry = _encode_adder(formula, inputs)
            column.append(parity)
            columns[len(sum_bits) + 1].append(carry)
        sum_bits.append(column[0])
    return sum_bits


def _encode_adder(formula: Formula, inputs: Sequence[int]) -> tuple[int, int]:
    """Return the parity and the carry of two or three `inputs`."""
    parity = formula.add_variable()
    carry = formula.add_variable()
    for values in itertools.product((False, True), repeat=len(inputs)):
        negated_premises = [-literal if value else literal for literal, value in zip(inputs, values)]
        formula.clauses.append([*negated_premises, parity if sum(values) % 2 else -parity])
    for first, second in itertools.combinations(inputs, 2):
        formula.clauses.append([-first, -second, carry])
    for all_but_one in itertools.combinations(inputs, len(inputs) - 1):
        formula.clauses.append([*all_but_one, -carry])
    return parity, carry
