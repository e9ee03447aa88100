"""The ask-and-tell interface that all active learners share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from cpsolve.elicitation.questions import QueryCoroutine, Question, Swap, SwapAnswer, SwapPrompt, decode_prompt
from cpsolve.errors import InputError
from cpsolve.model import Attributes

type Preference = bool | None
type Oracle = Callable[[dict[str, Any], dict[str, Any]], Preference]


class ActiveLearner:
    """The base class that runs a learner's `QueryCoroutine` one question at a time."""

    def __init__(self, attributes: Mapping[str, Iterable[Any]]) -> None:
        self.attributes = Attributes.coerce(attributes)
        # An oracle receives the caller's own objects, since a test such as `size == 1` would silently fail on "1".
        self._original_domains = [(name, list(values)) for name, values in attributes.items()]
        self._prompt: SwapPrompt | None = None

    def ask(self) -> Question | None:
        """Return the pending question. Calling it again changes nothing.

        Returns:
            The question, or None if none is pending.

        Example:
            >>> from cpsolve import Interview
            >>> Interview({"tea": ["black", "green"]}).ask().values
            ('black', 'green')
        """
        return None if self._prompt is None else decode_prompt(self.attributes, self._prompt)

    def tell(self, preferred: Preference) -> None:
        """Answer the pending question.

        Args:
            preferred: True if its first value is better, False if its second is, and None if neither is.

        Raises:
            InputError: No question is pending, or `preferred` is not True, False or None.

        Example:
            >>> from cpsolve import Interview
            >>> interview = Interview({"tea": ["black", "green"]})
            >>> interview.tell(False)
            >>> print(interview.result().net)
            tea: green > black
        """
        self._record_answer(self._get_pending_swap(), SwapAnswer.from_preference(preferred))

    def query_oracle(self, oracle: Oracle) -> None:
        """Answer questions with `oracle` until none is pending.

        Args:
            oracle: A function of two whole outcomes that returns what `tell` takes.

        Raises:
            InputError: `oracle` is not callable, or returns something other than True, False or None.

        Example:
            >>> from cpsolve import Interview
            >>> interview = Interview({"rooms": [1, 2, 3]})
            >>> interview.query_oracle(lambda first, second: first["rooms"] > second["rooms"])
            >>> print(interview.result().net)
            rooms: 3 > 2 > 1
        """
        if not callable(oracle):
            raise InputError(f"oracle must be a function of two outcomes, not {oracle!r}")
        while self._prompt is not None:
            swap = self._prompt.swap
            outcome = {name: domain[code] for (name, domain), code in zip(self._original_domains, swap.context)}
            name, domain = self._original_domains[swap.attribute]
            self.tell(oracle(outcome | {name: domain[swap.first]}, outcome | {name: domain[swap.second]}))

    def __getstate__(self) -> dict[str, Any]:
        # A generator cannot be pickled or copied, but a finished one is no longer needed.
        self._require_no_pending_question("copying or pickling")
        return {name: value for name, value in vars(self).items() if name != "_coroutine"}

    def _require_no_pending_question(self, action: str) -> None:
        if self._prompt is not None:
            raise InputError(f"a question is still waiting: answer it with tell() before {action}")

    def _get_pending_swap(self) -> Swap:
        if self._prompt is None:
            raise InputError("no question is waiting for an answer")
        return self._prompt.swap

    def _start_coroutine(self, coroutine: QueryCoroutine[None]) -> None:
        self._coroutine = coroutine
        self._prompt = next(coroutine, None)

    def _record_answer(self, swap: Swap, answer: SwapAnswer) -> None:
        """Handle the answer to the pending `swap`. Subclasses add their bookkeeping."""
        self._send_answer(answer)

    def _send_answer(self, answer: SwapAnswer) -> None:
        try:
            self._prompt = self._coroutine.send(answer)
        except StopIteration:
            self._prompt = None
