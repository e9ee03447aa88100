"""Finding one attribute's parents and CPT rows with swap queries.

With j parents known and at most k in all, each CPT row can still depend on k - j other attributes. So it is sorted in
one context and then verified on a covering array of that strength. Two different answers within a row lead to a new
parent by bisection between their contexts. If no answers differ, exactly one CPT of the class fits them.
"""

import itertools
import operator
import random
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from cpsolve.algorithms import graphs
from cpsolve.elicitation.covering_arrays import build_covering_array
from cpsolve.elicitation.cpt_fitting import add_answer_to_order, find_conflict, find_contradicted_swaps, fit_cpt
from cpsolve.elicitation.questions import (
    QueryCoroutine,
    Swap,
    SwapAnswer,
    SwapAnswers,
    SwapContext,
    SwapPrompt,
    update_answer,
)
from cpsolve.model import HypothesisClass, Structure

MAX_CONFLICT_REVIEWS = 3  # For each attribute. Further contradictions are fitted as noise.
_MAX_SPLIT_ATTEMPTS = 3  # For one bisection step whose questions are skipped.


def find_parent_by_bisection(
    start: Swap, start_answer: SwapAnswer, end: SwapContext, ask_swap: Callable[[Swap], QueryCoroutine[SwapAnswer]]
) -> QueryCoroutine[int | None]:
    """Find an attribute that changes an answer between two contexts, in log2(Hamming distance) questions.

    Args:
        start: A swap that has been answered.
        start_answer: Its answer.
        end: A context in which the same swap has another answer.
        ask_swap: Obtains the answer to a swap.

    Returns:
        The attribute's index, or None if the contexts are equal or too many questions are skipped.
    """
    candidates = [attribute for attribute, value in enumerate(start.context) if value != end[attribute]]
    while len(candidates) > 1:
        split = len(candidates) // 2
        for _ in range(min(_MAX_SPLIT_ATTEMPTS, len(candidates))):
            context = list(start.context)
            for attribute in candidates[:split]:
                context[attribute] = end[attribute]
            midpoint = start._replace(context=tuple(context))
            answer = yield from ask_swap(midpoint)
            if answer is not SwapAnswer.SKIPPED:
                break
            candidates.append(candidates.pop(0))
        else:
            return None
        if answer is start_answer:
            start = midpoint
            candidates = candidates[split:]
        else:
            candidates = candidates[:split]
    return candidates[0] if candidates else None


class CptSearch:
    """The queries that identify the CPT of one attribute.

    Args:
        hypothesis_class: The class that the net is assumed to be in.
        parent_sets: The parents found so far for the other attributes.
        attribute: The index of the attribute.
        answers: Its known answers, which are not asked again. The search adds the new ones.
    """

    def __init__(
        self, hypothesis_class: HypothesisClass, parent_sets: graphs.Parents, attribute: int, answers: SwapAnswers
    ) -> None:
        self._hypothesis_class = hypothesis_class
        self._parent_sets = parent_sets
        self._attribute = attribute
        self._answers = answers
        self._domain_sizes = hypothesis_class.attributes.sizes
        descendants = set(graphs.find_ancestor_closure(graphs.compute_children(parent_sets), [attribute]))
        self._non_descendants = [
            other for other, size in enumerate(self._domain_sizes) if size > 1 and other not in descendants
        ]
        self._reset_parents()

    def find_parents(self, check_count: int = 0) -> QueryCoroutine[list[int]]:
        """Ask until the CPT is identified, then ask `check_count` random swaps, and return the parents."""
        self._reset_parents()
        while True:
            while disagreement := self._find_closest_disagreement():
                yield from self._add_parent(*disagreement)
            if (yield from self._verify_rows()):
                for swap in itertools.islice(self._iter_random_swaps(), check_count):
                    yield from self._ask_swap(swap)
                if not self._find_closest_disagreement():
                    return self._parents

    def find_parents_with_review(self, check_count: int) -> QueryCoroutine[list[int]]:
        """Run `find_parents`, repeat the contradictory questions, and restart whenever an answer changes."""
        parents = yield from self.find_parents(check_count)
        repeated_swaps: set[Swap] = set()
        for _ in range(MAX_CONFLICT_REVIEWS):
            cpt = fit_cpt(self._hypothesis_class.attributes, self._attribute, parents, self._answers)
            unreviewed = [swap for swap in find_contradicted_swaps(cpt, self._answers) if swap not in repeated_swaps]
            if not unreviewed:
                break
            if (yield from self._repeat_questions(find_conflict(cpt, self._answers, unreviewed[0]), repeated_swaps)):
                parents = yield from self.find_parents(check_count)
        return parents

    def _reset_parents(self) -> None:
        self._parents: list[int] = []
        self._candidates = self._non_descendants.copy()
        self._parent_budget = min(self._hypothesis_class.parent_bound, len(self._candidates))

    def _ask_swap(self, swap: Swap) -> QueryCoroutine[SwapAnswer]:
        if swap not in self._answers:
            self._answers[swap] = yield SwapPrompt(swap)
        return self._answers[swap]

    def _repeat_questions(self, swaps: list[Swap], repeated_swaps: set[Swap]) -> QueryCoroutine[bool]:
        """Ask `swaps` again, each at most once, until an answer changes. Return whether one did."""
        conflict = tuple((swap, self._answers[swap]) for swap in swaps)
        for swap, earlier_answer in conflict:
            if swap not in repeated_swaps:
                repeated_swaps.add(swap)
                answer = yield SwapPrompt(swap, conflict)
                update_answer(self._answers, swap, answer)
                if self._answers[swap] is not earlier_answer:
                    return True
        return False

    def _find_closest_disagreement(self) -> tuple[Swap, Swap] | None:
        """Return the nearest two swaps of one CPT entry whose answers differ, if another parent may be added."""
        if not self._parent_budget:
            return None
        swaps_by_entry: dict[object, dict[SwapAnswer, list[Swap]]] = defaultdict(lambda: defaultdict(list))
        for swap, answer in self._answers.items():
            if answer is not SwapAnswer.SKIPPED:
                swaps_by_entry[swap.get_parent_values(self._parents), swap.first, swap.second][answer].append(swap)
        disagreements = (
            disagreement
            for swaps_by_answer in swaps_by_entry.values()
            for swap_lists in itertools.combinations(swaps_by_answer.values(), 2)
            for disagreement in itertools.product(*swap_lists)
        )
        return min(disagreements, key=_compute_context_distance, default=None)

    def _add_parent(self, start: Swap, end: Swap) -> QueryCoroutine[None]:
        parent = yield from find_parent_by_bisection(start, self._answers[start], end.context, self._ask_swap)
        if parent is not None and self._is_parent_allowed(parent):
            self._parents.append(parent)
            self._candidates.remove(parent)
            self._parent_budget -= 1
        else:
            self._parent_budget = 0  # The disagreement remains, and is reported as a contradiction.

    def _is_parent_allowed(self, parent: int) -> bool:
        if parent not in self._candidates:
            return False
        if self._hypothesis_class.structure in (Structure.TREE, Structure.ACYCLIC):
            return True
        parent_sets = list(self._parent_sets)
        parent_sets[self._attribute] = [*self._parents, parent]
        return self._hypothesis_class.admits_graph(parent_sets)

    def _verify_rows(self) -> QueryCoroutine[bool]:
        """Sort each CPT row and verify it on a covering array. Return False at the first answer that differs."""
        other_sizes = [size for other, size in enumerate(self._domain_sizes) if size > 1 and other != self._attribute]
        candidate_sizes = [self._domain_sizes[candidate] for candidate in self._candidates]
        # The first row is all zeros, and so stands for the base context itself.
        shifts = build_covering_array(candidate_sizes, self._parent_budget, other_sizes)[1:]
        for base_context in self._iter_base_contexts():
            order = yield from self._sort_values(base_context)
            if not len(shifts):
                continue
            expected_answers = {
                values: self._answers[Swap(self._attribute, base_context, *values)]
                for values in _list_defining_pairs(order)
            }
            contexts = np.tile(base_context, (len(shifts), 1))
            contexts[:, self._candidates] = (contexts[:, self._candidates] + shifts) % candidate_sizes
            for context, values in itertools.product(map(tuple, contexts.tolist()), expected_answers):
                answer = yield from self._ask_swap(Swap(self._attribute, context, *values))
                if expected_answers[values] is SwapAnswer.SKIPPED:
                    expected_answers[values] = answer
                elif answer not in (expected_answers[values], SwapAnswer.SKIPPED):
                    return False
        return True

    def _iter_base_contexts(self) -> Iterator[SwapContext]:
        """Yield a context for each CPT row: the earliest that has been asked about, if there is one."""
        asked_contexts = {swap.get_parent_values(self._parents): swap.context for swap in reversed(self._answers)}
        for parent_values in itertools.product(*(range(self._domain_sizes[parent]) for parent in self._parents)):
            default_context = [0] * len(self._domain_sizes)
            for parent, value in zip(self._parents, parent_values):
                default_context[parent] = value
            yield asked_contexts.get(parent_values, tuple(default_context))

    def _sort_values(self, context: SwapContext) -> QueryCoroutine[np.ndarray]:
        """Sort the values in `context` by binary insertion into a partial order, shape (domain_size, domain_size)."""
        domain_size = self._domain_sizes[self._attribute]
        order = np.zeros((domain_size, domain_size), bool)
        for value in range(1, domain_size):
            uncompared = np.argsort(order[:value, :value].sum(axis=0), kind="stable").tolist()
            while uncompared:
                pivot = uncompared.pop(len(uncompared) // 2)
                answer = yield from self._ask_swap(Swap(self._attribute, context, pivot, value))
                add_answer_to_order(order, pivot, value, answer)
                uncompared = [other for other in uncompared if not (order[other, value] or order[value, other])]
        return order

    def _iter_random_swaps(self) -> Iterator[Swap]:
        # Only `random()` is stable across Python versions, which resumed interviews rely on.
        draw_fraction = random.Random(self._attribute).random
        domain_size = self._domain_sizes[self._attribute]
        while True:
            first = int(draw_fraction() * domain_size)
            second = (first + 1 + int(draw_fraction() * (domain_size - 1))) % domain_size
            outcome = [int(draw_fraction() * size) for size in self._domain_sizes]
            yield Swap.from_outcome(self._attribute, outcome, (first, second))


def _compute_context_distance(swaps: tuple[Swap, ...]) -> int:
    """Return the Hamming distance between the contexts of two swaps."""
    return sum(map(operator.ne, swaps[0].context, swaps[1].context))


def _list_defining_pairs(order: np.ndarray) -> list[tuple[int, int]]:
    """List the covering pairs and the incomparable pairs of a partial order, which together determine it."""
    is_implied = order.astype(np.float32) @ order > 0
    return [(first, second) for first, second in np.argwhere(~(is_implied | is_implied.T)).tolist() if first < second]
