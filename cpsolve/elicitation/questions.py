"""Swap queries and their answers, in coded form for the algorithms and in named form for users."""

from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

from cpsolve.errors import InputError
from cpsolve.model import Attributes
from cpsolve.model.validation import validate_choice, validate_list, validate_mapping

type SwapContext = tuple[int, ...]


class SwapAnswer(StrEnum):
    """Which value of a question is preferred. `NEITHER` states that they are unordered; `SKIPPED` states nothing."""

    FIRST = "first"
    SECOND = "second"
    NEITHER = "neither"
    SKIPPED = "skipped"

    @classmethod
    def from_preference(cls, preferred: object) -> SwapAnswer:
        """Convert an oracle's True, False or None."""
        if preferred is None:
            return cls.NEITHER
        if not isinstance(preferred, int | np.bool_ | np.integer) or preferred not in (0, 1):
            raise InputError(f"an answer is True (the first), False (the second) or None (neither), not {preferred!r}")
        return cls.FIRST if preferred else cls.SECOND


_REVERSED_ANSWERS = {SwapAnswer.FIRST: SwapAnswer.SECOND, SwapAnswer.SECOND: SwapAnswer.FIRST}


class Swap(NamedTuple):
    """A coded swap query.

    Attributes:
        attribute: The index of the attribute that is swapped.
        context: A coded outcome, with 0 at `attribute`.
        first: The lower of the two value codes.
        second: The higher of the two value codes.
    """

    attribute: int
    context: SwapContext
    first: int
    second: int

    @classmethod
    def from_outcome(cls, attribute: int, outcome: Iterable[int], values: Iterable[int]) -> Self:
        """Build the swap of two `values` of `attribute`, in either order, with all else as in `outcome`."""
        context = list(outcome)
        context[attribute] = 0
        return cls(attribute, tuple(context), *sorted(values))

    def get_parent_values(self, parents: Iterable[int]) -> tuple[int, ...]:
        """Return the values of `parents` in the context, which index a CPT row."""
        return tuple(self.context[parent] for parent in parents)


type SwapAnswers = dict[Swap, SwapAnswer]


class SwapPrompt(NamedTuple):
    """A swap to ask. If it is a repeat, `conflict` holds the contradictory answers."""

    swap: Swap
    conflict: tuple[tuple[Swap, SwapAnswer], ...] = ()


# A learning algorithm is a generator that yields prompts and receives their answers.
type QueryCoroutine[Value] = Generator[SwapPrompt, SwapAnswer, Value]


@dataclass(frozen=True)
class Question:
    """A swap query: which of two values of an attribute is better, with all other attributes fixed?

    Attributes:
        attribute: The name of the attribute.
        values: The two values to compare.
        given: The value of every other finite attribute.
        conflict: Empty, unless the question is repeated. Then it lists the earlier answers that contradict each other.

    Example:
        >>> from cpsolve import Interview
        >>> Interview({"main": ["meat", "fish"], "wine": ["red", "white"]}).ask()
        Question(attribute='main', values=('meat', 'fish'), given={'wine': 'red'}, conflict=())
    """

    attribute: str
    values: tuple[str, str]
    given: Mapping[str, str]
    conflict: tuple[AnsweredQuestion, ...] = ()


class AnsweredQuestion(NamedTuple):
    """A question with its answer."""

    question: Question
    answer: SwapAnswer

    def to_dict(self) -> dict[str, Any]:
        """Return the entry of this answer in a saved interview."""
        return {
            "attribute": self.question.attribute,
            "values": list(self.question.values),
            "given": dict(self.question.given),
            "answer": str(self.answer),
        }

    def __str__(self) -> str:
        first, second = self.question.values
        statements = {
            SwapAnswer.FIRST: f"{first} > {second}",
            SwapAnswer.SECOND: f"{second} > {first}",
            SwapAnswer.NEITHER: f"no preference between {first} and {second}",
            SwapAnswer.SKIPPED: f"{first} or {second} skipped",
        }
        text = f"{self.question.attribute}: {statements[self.answer]}"
        conditions = ", ".join(f"{name} = {value}" for name, value in self.question.given.items())
        return f"{text}  with {conditions}" if conditions else text


def decode_prompt(attributes: Attributes, prompt: SwapPrompt) -> Question:
    """Replace the codes of `prompt` with names."""
    swap = prompt.swap
    name = attributes.names[swap.attribute]
    domain = attributes.domains[swap.attribute]
    given = attributes.decode(swap.context)
    del given[name]
    conflict = tuple(decode_answer(attributes, *entry) for entry in prompt.conflict)
    return Question(name, (domain[swap.first], domain[swap.second]), given, conflict)


def decode_answer(attributes: Attributes, swap: Swap, answer: SwapAnswer) -> AnsweredQuestion:
    """Replace the codes of an answered swap with names."""
    return AnsweredQuestion(decode_prompt(attributes, SwapPrompt(swap)), answer)


def parse_answer(attributes: Attributes, entry: object) -> tuple[Swap, SwapAnswer]:
    """Validate and encode an entry that `AnsweredQuestion.to_dict` wrote."""
    fields = validate_mapping(entry, "an answer", ("attribute", "values", "given", "answer"))
    attribute = attributes.get_index(fields.get("attribute"))
    name = attributes.names[attribute]
    if attribute not in attributes.flippable:
        raise InputError(f"'attribute' is {name!r}, which is a context attribute or has only one value")
    values = validate_list(fields.get("values"), "'values'")
    codes = [attributes.get_code(attribute, value) for value in values]
    if len(codes) != 2 or codes[0] == codes[1]:
        raise InputError(f"'values' must be two different values of {name!r}, not {values!r}")
    given = validate_mapping(fields.get("given", {}), "'given'")
    outcome = attributes.encode({**given, name: attributes.domains[attribute][0]})
    answer = validate_choice(fields.get("answer"), SwapAnswer, "answer")
    if codes[0] > codes[1]:
        answer = _REVERSED_ANSWERS.get(answer, answer)
    return Swap.from_outcome(attribute, outcome, codes), answer


def update_answer(answers: SwapAnswers, swap: Swap, answer: SwapAnswer) -> None:
    """Store `answer`. It replaces an earlier answer to the same swap, unless it is a skip."""
    if answer is not SwapAnswer.SKIPPED or swap not in answers:
        answers[swap] = answer
