"""Fitting one attribute's CPT to its answers, and finding the answers that contradict it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from cpsolve.elicitation.questions import Swap, SwapAnswer, SwapAnswers
from cpsolve.model import Attributes, ConditionalPreferenceTable
from cpsolve.model.table import require_cpt_within_limits


def add_answer_to_order(order: np.ndarray, first: int, second: int, answer: SwapAnswer) -> None:
    """Add an answer and its transitive consequences to `order`, unless `order` states the opposite.

    Args:
        order: A transitively closed CPT row of shape (domain_size, domain_size), updated in place.
        first: The code of the question's first value.
        second: The code of the question's second value.
        answer: Only `FIRST` and `SECOND` change the order.
    """
    if answer not in (SwapAnswer.FIRST, SwapAnswer.SECOND):
        return
    better, worse = (first, second) if answer is SwapAnswer.FIRST else (second, first)
    if order[worse, better]:
        return
    upper_set = order[:, better].copy()
    upper_set[better] = True
    lower_set = order[worse].copy()
    lower_set[worse] = True
    order[upper_set] |= lower_set


def fit_cpt(
    attributes: Attributes, attribute: int, parents: Sequence[int], answers: SwapAnswers
) -> ConditionalPreferenceTable:
    """Give each pair of values in each CPT row its majority answer. A cycle loses the answer with the fewest votes."""
    parents = sorted(parents)
    parent_sizes = [attributes.sizes[parent] for parent in parents]
    domain_size = attributes.sizes[attribute]
    require_cpt_within_limits(attributes.names[attribute], parent_sizes, domain_size)
    votes: dict[tuple[tuple[int, ...], int, int], Counter[SwapAnswer]] = defaultdict(Counter)
    for swap, answer in answers.items():
        if answer is not SwapAnswer.SKIPPED:
            votes[swap.get_parent_values(parents), swap.first, swap.second][answer] += 1
    prefers = np.zeros((*parent_sizes, domain_size, domain_size), bool)
    for (parent_values, first, second), counts in sorted(votes.items(), key=lambda item: -max(item[1].values())):
        majority_answer = max(counts, key=counts.__getitem__)
        add_answer_to_order(prefers[parent_values], first, second, majority_answer)
    return ConditionalPreferenceTable(tuple(parents), prefers)


def find_contradicted_swaps(cpt: ConditionalPreferenceTable, answers: SwapAnswers) -> list[Swap]:
    """Return the swaps whose answer differs from that of `cpt`, in the order of `answers`."""
    return [swap for swap, answer in answers.items() if answer not in (SwapAnswer.SKIPPED, _predict_answer(cpt, swap))]


def find_conflict(cpt: ConditionalPreferenceTable, answers: SwapAnswers, contradicted: Swap) -> list[Swap]:
    """Return `contradicted`, the swaps that overruled it, and the witnesses of each parent.

    The witnesses are included because one wrong answer can introduce a false parent.
    """
    witnesses = [swap for parent in cpt.parents for swap in _find_parent_witnesses(answers, parent)]
    return list(dict.fromkeys([contradicted, *_find_overruling_swaps(cpt, answers, contradicted), *witnesses]))


def _predict_answer(cpt: ConditionalPreferenceTable, swap: Swap) -> SwapAnswer:
    order = cpt.prefers[swap.get_parent_values(cpt.parents)]
    if order[swap.first, swap.second]:
        return SwapAnswer.FIRST
    return SwapAnswer.SECOND if order[swap.second, swap.first] else SwapAnswer.NEITHER


def _find_parent_witnesses(answers: SwapAnswers, parent: int) -> tuple[Swap, ...]:
    """Return two swaps that differ only in `parent` and have different answers, or an empty tuple."""
    swaps_by_projection: dict[Swap, Swap] = {}
    for swap, answer in answers.items():
        if answer is not SwapAnswer.SKIPPED:
            projection = swap._replace(context=swap.context[:parent] + swap.context[parent + 1 :])
            earlier_swap = swaps_by_projection.setdefault(projection, swap)
            if answers[earlier_swap] is not answer:
                return earlier_swap, swap
    return ()


def _find_overruling_swaps(cpt: ConditionalPreferenceTable, answers: SwapAnswers, contradicted: Swap) -> list[Swap]:
    """Return one swap of the same values and CPT row that `cpt` agrees with, or else those of the values in between."""
    parent_values = contradicted.get_parent_values(cpt.parents)
    agreeing_swaps = {
        (swap.first, swap.second): swap
        for swap, answer in answers.items()
        if swap.get_parent_values(cpt.parents) == parent_values and answer is _predict_answer(cpt, swap)
    }
    first, second = contradicted.first, contradicted.second
    if (first, second) in agreeing_swaps:
        return [agreeing_swaps[first, second]]
    order = cpt.prefers[parent_values]
    is_between = (order[first] & order[:, second]) | (order[second] & order[:, first])
    is_between[[first, second]] = True
    return [
        swap
        for swap in agreeing_swaps.values()
        if is_between[swap.first] and is_between[swap.second] and answers[swap] is not SwapAnswer.NEITHER
    ]
