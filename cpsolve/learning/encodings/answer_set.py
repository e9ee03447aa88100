"""The true atoms of a solver's model."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from cpsolve.compile.templates import Atom


class AnswerSet:
    """The true watched atoms, grouped by predicate."""

    def __init__(self, atoms: Iterable[Atom]) -> None:
        self._arguments: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
        for atom in atoms:
            self._arguments[atom[0]].append(atom[1:])

    def get_arguments(self, predicate: str) -> list[tuple[Any, ...]]:
        """Return the argument tuple of each true atom of `predicate`."""
        return self._arguments[predicate]

    def list_dropped_comparisons(self) -> np.ndarray:
        """Return the ascending indices of the comparisons that the model does not claim to satisfy."""
        return np.array(sorted(index for (index,) in self._arguments["dropped"]), int)

    def list_penalty_atoms(self) -> list[Atom]:
        """Return the true atoms that determine the cost."""
        return [("penalized", key) for (key,) in self._arguments["penalized"]]

    def list_parent_sets(self, attribute_count: int) -> list[list[int]]:
        """Return each attribute's ascending parents in the model's graph, whose arcs may be redundant."""
        parent_sets: list[list[int]] = [[] for _ in range(attribute_count)]
        for parent, child in sorted(self._arguments["arc"]):
            parent_sets[child].append(parent)
        return parent_sets
