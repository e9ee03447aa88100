"""Mistake-bound learners, which ask swap queries only after a wrong prediction (section 6 of "Learning CP-nets")."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from cpsolve.elicitation.active_learner import ActiveLearner, Oracle
from cpsolve.elicitation.cpt_fitting import fit_cpt
from cpsolve.elicitation.cpt_search import CptSearch, find_parent_by_bisection
from cpsolve.elicitation.questions import QueryCoroutine, Swap, SwapAnswer, SwapAnswers, SwapPrompt
from cpsolve.errors import InputError, reject_unknown_options
from cpsolve.model import ConditionalPreferenceTable, CPNet, HypothesisClass, Outcome, Structure
lazy from cpsolve.reasoning import dominates


class OnlineLearner(ActiveLearner, ABC):
    """The base class of the online learners. The initial hypothesis is the empty net.

    Attributes:
        oracle: The function that answers questions, or None.
        mistakes: The number of comparisons that were predicted wrongly.
        questions: The number of questions that have been answered.
    """

    def __init__(self, attributes: Mapping[str, Iterable[Any]], oracle: Oracle | None = None) -> None:
        super().__init__(attributes)
        self.oracle = oracle
        self.mistakes = 0
        self.questions = 0
        self._parent_sets: list[list[int]] = [[] for _ in self.attributes]
        self._cpts = [ConditionalPreferenceTable.empty(domain_size) for domain_size in self.attributes.sizes]
        self._cached_net: CPNet | None = None

    @property
    def net(self) -> CPNet:
        """The current hypothesis."""
        if self._cached_net is None:
            self._cached_net = CPNet(self.attributes, self._cpts)
        return self._cached_net

    @abstractmethod
    def predict(self, better: Outcome, worse: Outcome) -> bool:
        """Return whether the hypothesis prefers `better` to `worse`."""

    # `label` stays positional so that `observe(*example)` takes a labeled triple.
    def observe(self, better: Outcome, worse: Outcome, label: bool = True) -> bool:  # noqa: FBT001, FBT002
        """Predict one labeled comparison, and revise the hypothesis if the prediction is wrong.

        A revision may ask questions. With an `oracle` they are answered at once. Otherwise answer them through `ask`
        and `tell` before the next call.

        Args:
            better: The first outcome.
            worse: The second outcome.
            label: True if `better` is preferred to `worse`, and False if it is not.

        Returns:
            Whether the prediction was wrong.

        Raises:
            InputError: A question is pending, or an argument is invalid.

        Example:
            >>> learner = SwapLearner({"tea": ["black", "green"]})
            >>> [learner.observe({"tea": "green"}, {"tea": "black"}) for _ in range(2)]
            [True, False]
        """
        self._require_no_pending_question("the next comparison")
        if label not in (True, False):
            raise InputError(f"label must be True or False, not {label!r}")
        if self.predict(better, worse) == label:
            return False
        self.mistakes += 1
        better_codes = self.attributes.encode(better)
        worse_codes = self.attributes.encode(worse)
        self._start_coroutine(self._revise_hypothesis(better_codes, worse_codes, label=bool(label)))
        if self.oracle is not None:
            self.query_oracle(self.oracle)
        return True

    @abstractmethod
    def _revise_hypothesis(self, better: list[int], worse: list[int], *, label: bool) -> QueryCoroutine[None]:
        """Correct the hypothesis after a mistake on two coded outcomes."""

    def _record_answer(self, swap: Swap, answer: SwapAnswer) -> None:
        self.questions += 1
        self._send_answer(answer)

    def _refit_cpt(self, attribute: int, answers: SwapAnswers) -> None:
        self._cpts[attribute] = fit_cpt(self.attributes, attribute, self._parent_sets[attribute], answers)
        self._cached_net = None


class SwapLearner(OnlineLearner):
    """An online learner of acyclic binary nets from labeled swaps, with no bound on parents (section 6.1).

    For a target with r rules and e edges over n attributes, it makes at most r + e mistakes and asks at most
    e * ceil(log2 n) questions. `net`, `mistakes` and `questions` hold its state.

    Args:
        attributes: The two values of each attribute.
        oracle: A function as in `elicit`, or None to answer through `ask` and `tell`.

    Raises:
        InputError: `attributes` is invalid, or an attribute with preferences has more than two values.

    Example:
        >>> learner = SwapLearner({"tea": ["black", "green"]})
        >>> learner.observe({"tea": "green"}, {"tea": "black"})
        True
        >>> print(learner.net)
        tea: green > black
    """

    @reject_unknown_options
    def __init__(self, attributes: Mapping[str, Iterable[Any]], oracle: Oracle | None = None) -> None:
        super().__init__(attributes, oracle)
        for attribute in self.attributes.flippable:
            name = self.attributes.names[attribute]
            domain_size = self.attributes.sizes[attribute]
            if domain_size > 2:
                raise InputError(f"SwapLearner needs binary attributes, but {name!r} has {domain_size} values")
        # For each attribute and CPT row, the observed swap that supports the rule.
        self._supports: list[dict[tuple[int, ...], tuple[Swap, SwapAnswer]]] = [{} for _ in self.attributes]

    def predict(self, better: Outcome, worse: Outcome) -> bool:
        """Predict the label of a swap.

        Args:
            better: The first outcome.
            worse: An outcome that differs from `better` in exactly one finite attribute.

        Returns:
            Whether the hypothesis prefers `better` to `worse`.

        Raises:
            InputError: The outcomes are invalid or do not form a swap.

        Example:
            >>> SwapLearner({"tea": ["black", "green"]}).predict({"tea": "green"}, {"tea": "black"})
            False
        """
        swap, claimed_answer = self._encode_swap(self.attributes.encode(better), self.attributes.encode(worse))
        for name in self.attributes.numeric:
            if better.get(name) != worse.get(name):
                raise InputError(f"SwapLearner needs outcomes that agree on the numeric attribute {name!r}")
        support = self._get_support(swap)
        return support is not None and support[1] is claimed_answer

    def _get_support(self, swap: Swap) -> tuple[Swap, SwapAnswer] | None:
        return self._supports[swap.attribute].get(swap.get_parent_values(self._parent_sets[swap.attribute]))

    def _encode_swap(self, better: list[int], worse: list[int]) -> tuple[Swap, SwapAnswer]:
        """Return the swap of two coded outcomes, and the answer that prefers `better`."""
        differing = _list_differing_attributes(better, worse)
        if len(differing) != 1 or differing[0] not in self.attributes.flippable:
            names = [self.attributes.names[attribute] for attribute in differing]
            raise InputError(
                f"SwapLearner needs outcomes that differ in exactly one non-context attribute, not {names}"
            )
        attribute = differing[0]
        answer = SwapAnswer.SECOND if better[attribute] else SwapAnswer.FIRST
        return Swap.from_outcome(attribute, better, (0, 1)), answer

    def _revise_hypothesis(self, better: list[int], worse: list[int], *, label: bool) -> QueryCoroutine[None]:
        swap, claimed_answer = self._encode_swap(better, worse)
        parents = self._parent_sets[swap.attribute]
        answers = dict(self._supports[swap.attribute].values())
        refuted_support = self._get_support(swap)
        if refuted_support is not None:
            refuted_swap, refuted_answer = refuted_support
            parent = yield from find_parent_by_bisection(refuted_swap, refuted_answer, swap.context, _ask_swap)
            if parent is None:
                del answers[refuted_swap]  # The two swaps are identical, so the newer label replaces the older.
            else:
                parents.append(parent)
        if label:
            answers[swap] = claimed_answer
        self._supports[swap.attribute] = {
            support.get_parent_values(parents): (support, answer) for support, answer in answers.items()
        }
        self._refit_cpt(swap.attribute, answers)


class TreeLearner(OnlineLearner):
    """An online learner of tree-structured nets from any pairs of outcomes, labeled by dominance (Proposition 16).

    For a binary target with k nonempty CPTs over n attributes, it makes at most k mistakes and asks at most
    k * (ceil(log2 n) + 4) questions. Larger domains cost more questions, but no more mistakes. `net`, `mistakes` and
    `questions` hold its state.

    Args:
        attributes: The values of each attribute.
        oracle: A function as in `elicit`, or None to answer through `ask` and `tell`.

    Raises:
        InputError: `attributes` is invalid.

    Example:
        >>> learner = TreeLearner({"rooms": [1, 2, 3]}, lambda a, b: a["rooms"] > b["rooms"])
        >>> learner.observe({"rooms": 3}, {"rooms": 1})
        True
        >>> print(learner.net)
        rooms: 3 > 2 > 1
    """

    @reject_unknown_options
    def __init__(self, attributes: Mapping[str, Iterable[Any]], oracle: Oracle | None = None) -> None:
        super().__init__(attributes, oracle)
        self._hypothesis_class = HypothesisClass(self.attributes, Structure.TREE)
        self._unasked_attributes = set(self.attributes.flippable)

    def predict(self, better: Outcome, worse: Outcome) -> bool:
        """Predict the label of a pair of outcomes.

        Args:
            better: The first outcome.
            worse: The second outcome.

        Returns:
            Whether `better` dominates `worse` in the hypothesis.

        Raises:
            InputError: An outcome is invalid.

        Example:
            >>> TreeLearner({"tea": ["black", "green"]}).predict({"tea": "green"}, {"tea": "black"})
            False
        """
        return bool(dominates(self.net, better, worse))

    def _revise_hypothesis(self, better: list[int], worse: list[int], *, label: bool) -> QueryCoroutine[None]:
        """Elicit the CPTs of the differing attributes and their ancestors, which alone decide the comparison."""
        if not label:
            return
        pending = _list_differing_attributes(better, worse)
        while pending:
            attribute = pending.pop()
            if attribute in self._unasked_attributes:
                answers: SwapAnswers = {}
                search = CptSearch(self._hypothesis_class, self._parent_sets, attribute, answers)
                self._parent_sets[attribute] = yield from search.find_parents()
                self._refit_cpt(attribute, answers)
                self._unasked_attributes.remove(attribute)
                pending += self._parent_sets[attribute]


def _ask_swap(swap: Swap) -> QueryCoroutine[SwapAnswer]:
    return (yield SwapPrompt(swap))


def _list_differing_attributes(first: list[int], second: list[int]) -> list[int]:
    return [attribute for attribute, value in enumerate(first) if value != second[attribute]]
