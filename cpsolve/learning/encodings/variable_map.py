"""The meanings of an exported encoding's atoms, in the user's names. docs/encodings.md lists the kinds."""

from typing import Any

import numpy as np

from cpsolve.compile.templates import Atom
from cpsolve.learning.encodings.cpt_slots import SlotCpts
from cpsolve.learning.encodings.cpt_sparse import FIRST_SPARE_ROW_ID, SparseCpts
from cpsolve.learning.encodings.flips import EMPTY_CONTEXT_ID, CodedOutcome, FlipVariables
from cpsolve.learning.presolve import PresolvedProblem

type Meaning = dict[str, Any]


class VariableMap:
    """Describes the watched atoms of an eager encoding of `presolved`."""

    def __init__(self, presolved: PresolvedProblem, cpts: SlotCpts | SparseCpts, flips: FlipVariables) -> None:
        self._presolved = presolved
        self._cpts = cpts
        self._names = presolved.data.attributes.names
        self._domains = presolved.data.attributes.domains
        self._flip_keys = list(flips.flip_ids)
        self._outcomes = list(flips.outcome_ids)
        # The data's indices, grouped by the comparison of the problem into which they were merged (CSR layout).
        self._data_indices = np.argsort(presolved.problem_indices, kind="stable")
        group_ids = np.arange(len(presolved.problem.comparisons) + 1)
        self._group_offsets = np.searchsorted(presolved.problem_indices[self._data_indices], group_ids)

    def describe_atom(self, atom: Atom) -> Meaning | None:
        """Return the meaning of `atom`, or None if it is only the negation of another atom."""
        match atom:
            case "arc", parent, child:
                return {"kind": "edge", "parent": self._names[parent], "child": self._names[child]}
            case "improves", flip_id if flip_id > 0:
                return self._describe_flip(*self._flip_keys[flip_id - 1])
            case "prefers", attribute, row_id, better, worse:
                return self._describe_cell(attribute, row_id, better, worse)
            case "picks", attribute, row_id, parent, value:
                return {
                    "kind": "spare context",
                    "attribute": self._names[attribute],
                    "spare": FIRST_SPARE_ROW_ID - row_id,
                    "when": {self._names[parent]: self._domains[parent][value]},
                }
            case "dropped", comparison:
                start, stop = self._group_offsets[comparison : comparison + 2]
                return self._describe_dropped(self._data_indices[start:stop])
            case ("doomed",):
                return self._describe_dropped(self._presolved.always_violated)
        return None

    def _describe_cell(self, attribute: int, row_id: int, better: int, worse: int) -> Meaning:
        if isinstance(self._cpts, SlotCpts):
            digits = self._cpts.layouts[attribute].list_digits(row_id)
            return self._describe_pair("cell", attribute, better, worse) | {"row": digits}
        if row_id <= FIRST_SPARE_ROW_ID:
            return self._describe_pair("spare cell", attribute, better, worse) | {"spare": FIRST_SPARE_ROW_ID - row_id}
        context = () if row_id == EMPTY_CONTEXT_ID else self._outcomes[row_id]
        return self._describe_flip(attribute, context, better, worse)

    def _describe_pair(self, kind: str, attribute: int, better: int, worse: int) -> Meaning:
        domain = self._domains[attribute]
        return {"kind": kind, "attribute": self._names[attribute], "better": domain[better], "worse": domain[worse]}

    def _describe_flip(self, attribute: int, context: CodedOutcome, better: int, worse: int) -> Meaning:
        conditions = {
            self._names[other]: self._domains[other][value] for other, value in enumerate(context) if other != attribute
        }
        return self._describe_pair("flip", attribute, better, worse) | {"when": conditions}

    def _describe_dropped(self, data_indices: np.ndarray) -> Meaning:
        meaning: Meaning = {"kind": "dropped", "rows": data_indices.tolist()}
        lines = self._presolved.data.lines
        if lines is not None:
            meaning["lines"] = lines[data_indices].tolist()
        return meaning
