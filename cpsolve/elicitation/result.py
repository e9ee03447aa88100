"""The result of an interview."""

from dataclasses import dataclass
from typing import Any

from cpsolve.elicitation.questions import AnsweredQuestion
from cpsolve.model import CPNet, Structure

_MAX_PRINTED_ANSWERS = 5


@dataclass(frozen=True)
class Elicitation:
    """The net that `elicit` or an `Interview` found, and whether the answers determine it.

    Attributes:
        net: A net of the assumed class, possibly partial.
        questions: The number of questions asked, including skipped and repeated ones.
        structure: The assumed class of graphs.
        max_parents: The assumed maximum number of parents, or None for no bound.
        finished: Whether no question is left.
        skipped: The number of questions that have no answer.
        contradicted: The answers that the net overrules.

    Example:
        >>> from cpsolve import elicit
        >>> result = elicit({"rooms": [1, 2]}, lambda a, b: a["rooms"] > b["rooms"])
        >>> result.questions, result.identified
        (1, True)
    """

    net: CPNet
    questions: int
    structure: Structure
    max_parents: int | None
    finished: bool
    skipped: int
    contradicted: tuple[AnsweredQuestion, ...]

    @property
    def identified(self) -> bool:
        """Whether the net is the only one of its class that gives these answers. Other classes may have more."""
        return self.finished and not self.skipped and not self.contradicted

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON-compatible document that `cpsolve elicit --json` prints."""
        return {
            "net": self.net.to_dict(),
            "questions": self.questions,
            "structure": str(self.structure),
            "max_parents": self.max_parents,
            "finished": self.finished,
            "identified": self.identified,
            "skipped": self.skipped,
            "contradicted": [answer.to_dict() for answer in self.contradicted],
        }

    def __str__(self) -> str:
        assumed_class = format_assumed_class(self.structure, self.max_parents)
        lines = [str(self.net).rstrip(), "", f"Questions: {self.questions}. Class assumed: {assumed_class}."]
        if self.identified:
            lines.append("No other net of this class gives these answers. Preferences outside it can go unnoticed.")
        if not self.finished:
            lines.append("The interview is unfinished: only its finished attributes have rules.")
        if self.skipped:
            lines.append(f"Skipped: {self.skipped}. The net may lack rules or parents that those would have shown.")
        if self.contradicted:
            lines.append(
                f"Answers overruled, as errors or as signs that the class is too narrow: {len(self.contradicted)}."
            )
            lines += [f"  {answer}" for answer in self.contradicted[:_MAX_PRINTED_ANSWERS]]
        return "\n".join(lines).lstrip()


def format_assumed_class(structure: Structure, max_parents: int | None) -> str:
    """Describe a class of nets, as in "acyclic, at most 2 parents each"."""
    if max_parents is None:
        return f"{structure}, any number of parents"
    noun = "parent" if max_parents == 1 else "parents"
    return f"{structure}, at most {max_parents} {noun} each"
