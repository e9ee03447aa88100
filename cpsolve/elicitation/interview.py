"""Learning a whole net from swap queries alone (Proposition 17 of "Learning CP-nets"), one question at a time."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypedDict, Unpack

from cpsolve.elicitation.active_learner import ActiveLearner
from cpsolve.elicitation.cpt_fitting import find_contradicted_swaps, fit_cpt
from cpsolve.elicitation.cpt_search import CptSearch
from cpsolve.elicitation.limits import require_interview_within_limits
from cpsolve.elicitation.questions import (
    AnsweredQuestion,
    QueryCoroutine,
    Swap,
    SwapAnswer,
    SwapAnswers,
    decode_answer,
    parse_answer,
    update_answer,
)
from cpsolve.elicitation.result import Elicitation
from cpsolve.errors import InputError, add_error_location, reject_unknown_options
from cpsolve.io.text import format_json, parse_json, read_text
from cpsolve.model import Attributes, ConditionalPreferenceTable, CPNet, HypothesisClass
from cpsolve.model.validation import validate_count, validate_document, validate_list, validate_mapping
from cpsolve.runtime.atomic_write import PathLike, write_atomically

INTERVIEW_FORMAT = "cpsolve.interview/1"
_OPTION_KEYS = ("structure", "max_parents", "checks")
_DOCUMENT_KEYS = ("format", "attributes", "context", "numeric", "answers", *_OPTION_KEYS)


class InterviewOptions(TypedDict, total=False):
    """The options of `Interview` that may be replaced on resuming. An absent key keeps the saved value."""

    structure: str
    max_parents: int | None
    checks: int


class Interview(ActiveLearner):
    """The algorithm of `elicit`, one question at a time, for an application to embed.

    The list of answers is the whole state, so an interview can be saved, resumed and pickled at any point.

    Args:
        attributes: The values of each attribute.
        structure: The class of graphs to assume, as in `learn`.
        max_parents: The maximum number of parents to assume, or None for no bound.
        checks: The number of extra random questions for each attribute.

    Raises:
        InputError: An argument is invalid.
        LimitError: There are too many attributes, checks, or contexts to ask about.

    Example:
        >>> interview = Interview({"tea": ["black", "green"]})
        >>> while question := interview.ask():
        ...     interview.tell(question.values[0] == "green")
        >>> print(interview.result().net)
        tea: green > black
    """

    @reject_unknown_options
    def __init__(
        self,
        attributes: Mapping[str, Iterable[Any]],
        structure: str = "acyclic",
        max_parents: int | None = 2,
        *,
        checks: int = 0,
    ) -> None:
        super().__init__(attributes)
        self._hypothesis_class = HypothesisClass.from_options(self.attributes, structure, max_parents=max_parents)
        self.structure = self._hypothesis_class.structure
        self.max_parents = self._hypothesis_class.max_parents
        self.checks = validate_count(checks, "checks")
        require_interview_within_limits(self._hypothesis_class, self.checks)
        self._history: list[tuple[Swap, SwapAnswer]] = []
        self._replay_history()

    @property
    def questions(self) -> int:
        """The number of questions that have been answered or skipped."""
        return len(self._history)

    @property
    def progress(self) -> tuple[int, int]:
        """The number of attributes that are finished, and the number that are asked about."""
        return len(self._finished_attributes), len(self.attributes.flippable)

    @property
    def parent_bound(self) -> int | None:
        """`max_parents`, or the structure's own bound if that is lower."""
        bound = self._hypothesis_class.parent_bound
        return bound if bound < len(self.attributes) - 1 else self.max_parents

    def skip(self) -> None:
        """Leave the pending question unanswered. Unlike `tell(None)`, this states nothing about the two values.

        Raises:
            InputError: No question is pending.

        Example:
            >>> interview = Interview({"tea": ["black", "green"]})
            >>> interview.skip()
            >>> interview.result().skipped
            1
        """
        self._record_answer(self._get_pending_swap(), SwapAnswer.SKIPPED)

    def undo(self) -> AnsweredQuestion | None:
        """Remove the last answer.

        Returns:
            That answer with its question, or None if there is none.

        Example:
            >>> interview = Interview({"tea": ["black", "green"]})
            >>> interview.tell(True)
            >>> print(interview.undo())
            tea: black > green
        """
        if not self._history:
            return None
        swap, answer = self._history.pop()
        self._replay_history()
        return decode_answer(self.attributes, swap, answer)

    def result(self) -> Elicitation:
        """Fit a net to the answers so far.

        Returns:
            The net and its status. Until the interview ends, only the finished attributes have rules.

        Example:
            >>> Interview({"tea": ["black", "green"]}).result().finished
            False
        """
        answers_by_attribute: list[SwapAnswers] = [{} for _ in self.attributes]
        for swap, answer in self._history:
            update_answer(answers_by_attribute[swap.attribute], swap, answer)
        cpts = [ConditionalPreferenceTable.empty(domain_size) for domain_size in self.attributes.sizes]
        contradicted = []
        for attribute in self._finished_attributes:
            answers = answers_by_attribute[attribute]
            cpts[attribute] = fit_cpt(self.attributes, attribute, self._parent_sets[attribute], answers)
            for swap in find_contradicted_swaps(cpts[attribute], answers):
                contradicted.append(decode_answer(self.attributes, swap, answers[swap]))
        final_answers = [answer for answers in answers_by_attribute for answer in answers.values()]
        return Elicitation(
            net=CPNet(self.attributes, cpts),
            questions=self.questions,
            structure=self.structure,
            max_parents=self.parent_bound,
            finished=self._prompt is None,
            skipped=final_answers.count(SwapAnswer.SKIPPED),
            contradicted=tuple(contradicted),
        )

    def to_dict(self) -> dict[str, Any]:
        """Serialize the interview.

        Returns:
            A JSON-compatible document from which `from_dict` resumes.

        Example:
            >>> Interview({"tea": ["black", "green"]}).to_dict()["format"]
            'cpsolve.interview/1'
        """
        return {
            "format": INTERVIEW_FORMAT,
            **self.attributes.to_dict(),
            "structure": str(self.structure),
            "max_parents": self.max_parents,
            "checks": self.checks,
            "answers": [decode_answer(self.attributes, swap, answer).to_dict() for swap, answer in self._history],
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], **options: Unpack[InterviewOptions]) -> Self:
        """Resume an interview from a document.

        Args:
            document: What `to_dict` returned.
            **options: `structure`, `max_parents` or `checks`, to replace the saved ones. The answers are kept.

        Returns:
            The interview, at its next question.

        Raises:
            InputError: `document` is not a valid saved interview, or an option is invalid.

        Example:
            >>> document = Interview({"tea": ["black", "green"]}).to_dict()
            >>> Interview.from_dict(document, checks=3).checks
            3
        """
        if "answers" not in validate_document(document, INTERVIEW_FORMAT):
            raise InputError("this is not a saved interview: the key 'answers' is missing")
        validate_mapping(document, "the document", _DOCUMENT_KEYS)
        merged_options = {key: document[key] for key in _OPTION_KEYS if key in document}
        merged_options.update(options)
        interview = cls(Attributes.from_dict(document), **merged_options)
        for number, entry in enumerate(validate_list(document["answers"], "'answers'"), start=1):
            with add_error_location(f"answer {number}"):
                interview._history.append(parse_answer(interview.attributes, entry))
        interview._replay_history()
        return interview

    def save(self, path: PathLike) -> None:
        """Write the interview atomically as JSON.

        Args:
            path: The file to create or replace.

        Raises:
            InputError: The file cannot be written.

        Example:
            >>> import tempfile
            >>> with tempfile.TemporaryDirectory() as directory:
            ...     Interview({"tea": ["black", "green"]}).save(f"{directory}/tea.json")
        """
        write_atomically(path, format_json(self.to_dict()))

    @classmethod
    def load(cls, path: PathLike, **options: Unpack[InterviewOptions]) -> Self:
        """Resume an interview from a file.

        Args:
            path: A file that `save` wrote.
            **options: `structure`, `max_parents` or `checks`, to replace the saved ones. The answers are kept.

        Returns:
            The interview, at its next question.

        Raises:
            InputError: The file is unreadable or not a valid saved interview, or an option is invalid.

        Example:
            >>> import tempfile
            >>> with tempfile.TemporaryDirectory() as directory:
            ...     Interview({"tea": ["black", "green"]}).save(f"{directory}/tea.json")
            ...     Interview.load(f"{directory}/tea.json").ask().attribute
            'tea'
        """
        with add_error_location(path):
            return cls.from_dict(parse_json(read_text(path)), **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dict, (self.to_dict(),)

    def _record_answer(self, swap: Swap, answer: SwapAnswer) -> None:
        self._history.append((swap, answer))
        self._send_answer(answer)
        self._send_unused_answers()

    def _replay_history(self) -> None:
        """Restart the algorithm and feed it the recorded answers."""
        self._unused_answers: dict[Swap, deque[SwapAnswer]] = defaultdict(deque)
        for swap, answer in self._history:
            self._unused_answers[swap].append(answer)
        self._parent_sets: list[list[int]] = [[] for _ in self.attributes]
        self._finished_attributes: list[int] = []
        self._start_coroutine(self._elicit_graph())
        self._send_unused_answers()

    def _send_unused_answers(self) -> None:
        while self._prompt is not None and self._unused_answers.get(self._prompt.swap):
            self._send_answer(self._unused_answers[self._prompt.swap].popleft())

    def _elicit_graph(self) -> QueryCoroutine[None]:
        for attribute in self.attributes.flippable:
            self._parent_sets[attribute] = yield from self._elicit_parents(attribute)
            self._finished_attributes.append(attribute)

    def _elicit_parents(self, attribute: int) -> QueryCoroutine[list[int]]:
        answers: SwapAnswers = {}
        search = CptSearch(self._hypothesis_class, self._parent_sets, attribute, answers)
        parents = yield from search.find_parents_with_review(self.checks)
        # Recorded answers that the search did not request, such as those given under other options, count too.
        unused_swaps = [swap for swap, queue in self._unused_answers.items() if swap.attribute == attribute and queue]
        if not unused_swaps:
            return parents
        for swap in unused_swaps:
            for answer in self._unused_answers[swap]:
                update_answer(answers, swap, answer)
        return (yield from search.find_parents(self.checks))
