"""The answers to yes-or-no queries, with their proofs."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cpsolve.errors import UndecidedError
from cpsolve.model import Outcome
from cpsolve.model.notation import format_outcome

type OutcomeSequence = list[dict[str, Any]]

_UNDECIDED_MESSAGE = "Undecided within the limits of time and memory."


@dataclass(eq=False)
class QueryAnswer:
    """A three-valued answer. `bool(answer)` raises `UndecidedError` if it is undecided.

    Attributes:
        holds: True or False, which are proofs, or None if the time or memory limit ended the search.
    """

    holds: bool | None

    def __bool__(self) -> bool:
        if self.holds is None:
            raise UndecidedError("the answer is undecided, so it is neither true nor false; test `.holds is None`")
        return self.holds


@dataclass(eq=False)
class Dominance(QueryAnswer):
    """Whether one outcome dominates another. `dominates` returns it.

    Attributes:
        holds: True, False, or None if undecided. `bool(answer)` raises `UndecidedError` for None.
    """

    _build_proof: Callable[[], OutcomeSequence] = field(repr=False)

    @cached_property
    def flips(self) -> OutcomeSequence | None:
        """The outcomes from the worse to the better, each one improving flip from the last; None unless `holds`."""
        return self._build_proof() if self.holds else None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, with the keys `holds` and `flips`."""
        return {"holds": self.holds, "flips": self.flips}

    def __str__(self) -> str:
        if self.flips:
            return f"Yes, it dominates. {_format_flips(self.flips)}"
        return _UNDECIDED_MESSAGE if self.holds is None else "No, it does not dominate: no improving flips lead there."


@dataclass(eq=False)
class Consistency(QueryAnswer):
    """Whether no outcome dominates itself. `is_consistent` returns it.

    Attributes:
        holds: True, False, or None if undecided. `bool(answer)` raises `UndecidedError` for None.
        cycle: If `holds` is False, outcomes that are each one improving flip from the last. The last equals the first.
    """

    cycle: OutcomeSequence | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, with the keys `holds` and `cycle`."""
        return {"holds": self.holds, "cycle": self.cycle}

    def __str__(self) -> str:
        if self.cycle:
            return f"Inconsistent: an outcome dominates itself. {_format_flips(self.cycle)}"
        return _UNDECIDED_MESSAGE if self.holds is None else "Consistent: no outcome dominates itself."


@dataclass(eq=False)
class Agreement(QueryAnswer):
    """Whether two nets agree. `equivalent` and `subsumes` return it.

    Attributes:
        holds: True, False, or None if undecided. `bool(answer)` raises `UndecidedError` for None.
        counterexample: If `holds` is False, a pair (better, worse) that is a dominance in only one net.
        only_in: That net: "first" or "second".
    """

    counterexample: tuple[dict[str, Any], dict[str, Any]] | None = None
    only_in: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, with the keys `holds`, `counterexample` and `only_in`."""
        pair = None if self.counterexample is None else dict(zip(("better", "worse"), self.counterexample))
        return {"holds": self.holds, "counterexample": pair, "only_in": self.only_in}

    def __str__(self) -> str:
        if self.counterexample:
            better, worse = map(format_outcome, self.counterexample)
            return f"No. Only the {self.only_in} net prefers\n  {better}\nto\n  {worse}"
        return _UNDECIDED_MESSAGE if self.holds is None else "Yes."


def _format_flips(outcomes: Sequence[Outcome]) -> str:
    flip_count = len(outcomes) - 1
    noun = "flip" if flip_count == 1 else "flips"
    lines = [f"{flip_count} improving {noun}:", f"  from  {format_outcome(outcomes[0])}"]
    for before, after in itertools.pairwise(outcomes):
        changes = {name: value for name, value in after.items() if value != before[name]}
        lines.append(f"  flip  {format_outcome(changes)}")
    lines.append(f"  to    {format_outcome(outcomes[-1])}")
    return "\n".join(lines)
