"""Decoding of the choice column of a wide table, which holds labels, positions or item ids."""

import string
from collections.abc import Callable, Sequence

import numpy as np

from cpsolve.errors import InputError, build_unknown_name_error
from cpsolve.io.surveys import conventions
from cpsolve.io.surveys.options import SurveyOptions, split_entries
from cpsolve.io.surveys.roles import RoleAssignment
from cpsolve.io.surveys.wide_header import WideHeader, sort_labels
from cpsolve.io.tabular import cells
from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.levels import compute_level_key
from cpsolve.io.tabular.names import compute_name_key, split_words

OPT_OUT = -1
NO_CHOICE = -2
_NEGATIONS = {"no", "not", "neither", "nor", "or", "and"}


def build_opt_out_matcher(options: SurveyOptions) -> Callable[[str], bool]:
    """Return the predicate for the answers and labels that mean "none of the alternatives"."""
    keys = {compute_level_key(code) for code in (*options.opt_out, *split_entries(options.opt_out))}
    return lambda text: conventions.is_opt_out_text(text) or (bool(keys) and compute_level_key(text) in keys)


def find_label_index(answer: str, labels: Sequence[str]) -> int | None:
    """Return the index of the label that `answer` names, as "B" and "Option B" do."""
    for compute_key in (compute_level_key, compute_name_key):
        keys = [compute_key(label) for label in labels]
        if compute_key(answer) in keys:
            return keys.index(compute_key(answer))
        if not isinstance(compute_level_key(answer), str):
            return None
    words = split_words(answer)
    named = [word for word in words if word in labels]
    if len(named) != 1 or _NEGATIONS.intersection(words):
        return None
    is_final_position = named[0] == words[-1] and conventions.is_position_label(named[0])
    return labels.index(named[0]) if len(words) == 2 or is_final_position else None


def parse_position(answer: str) -> int | None:
    """Return the whole number in an answer such as "2" or "Option 2", or None."""
    key = compute_level_key(answer)
    if not isinstance(key, str):
        return int(key) if key == key.to_integral_value() else None
    words = split_words(answer)
    if len(words) == 2 and words[0] in conventions.ALTERNATIVE_WORDS and words[1].isdecimal():
        return parse_position(words[1])
    return None


class ChoiceDecoder:
    """Maps each row's answer to the index of a label, to `OPT_OUT` or to `NO_CHOICE`.

    Args:
        roles: The assignment, which receives a note on how positions were decoded.
        choice: The choice column.
        header: The header, with its labels in the order of their positions.
        is_available: Shape (label_count, row_count), or None if the table has no availability flags.
    """

    def __init__(
        self, roles: RoleAssignment, choice: Column, header: WideHeader, is_available: np.ndarray | None
    ) -> None:
        self._roles = roles
        self._choice = choice
        self._header = header
        self._is_available = is_available
        self._is_opt_out = build_opt_out_matcher(roles.options)

    def decode_rows(self, items: Column | None) -> np.ndarray:
        """Return the decoded answers. `items` are the concatenated item ids, if the answers may be ids."""
        indices: dict[str, int | None] = {}
        for answer in self._choice.levels:
            if self._is_opt_out(answer):
                indices[answer] = OPT_OUT
            elif conventions.is_undecided_answer(answer):
                indices[answer] = NO_CHOICE
        answers = [answer for answer in self._choice.levels if answer not in indices]
        if items is not None and self._may_be_ids(answers):
            chosen = self._decode_ids(items, self._map_levels({**dict.fromkeys(answers, 0), **indices}), answers)
            if chosen is not None:
                return chosen
        indices |= self._decode_answers(answers)
        labels = self._header.labels
        for answer, index in indices.items():
            if index is None:
                raise self._build_unknown_answer_error(answer)
            if index >= 0 and self._is_opt_out(labels[index]):
                indices[answer] = OPT_OUT
        return self._map_levels(indices)

    def _map_levels(self, indices: dict[str, int | None]) -> np.ndarray:
        return np.array([indices[answer] for answer in self._choice.levels], np.int32).take(self._choice.codes)

    def _may_be_ids(self, answers: Sequence[str]) -> bool:
        labels = self._header.labels
        if len(answers) > len(labels):
            return True
        return any(index is None or index < 0 for index in self._decode_with_base(answers, 1).values())

    def _decode_ids(self, items: Column, decoded: np.ndarray, answers: Sequence[str]) -> np.ndarray | None:
        """Decode the rows where `decoded` is not negative as item ids, if most of them are."""
        joined = Column.concatenate(self._choice.name, [self._choice, items])
        joined = joined.rename_levels([str(compute_level_key(level)) for level in joined.levels])
        codes = joined.codes.reshape(len(self._header.labels) + 1, -1)
        is_chosen = codes[1:] == codes[0]
        is_answered = decoded >= 0
        is_unmatched = is_answered & ~is_chosen.any(axis=0)
        if 2 * np.count_nonzero(is_unmatched) >= np.count_nonzero(is_answered):
            return None
        if is_unmatched.any():
            if all(parse_position(answer) in range(len(self._header.labels) + 1) for answer in answers):
                return None
            row = int(is_unmatched.argmax())
            location = self._choice.format_location(row)
            raise InputError(f"{location}: the choice {self._choice.get_text(row)!r} is not among the row's items")
        return np.where(is_answered, is_chosen.argmax(axis=0), decoded)

    def _decode_answers(self, answers: Sequence[str]) -> dict[str, int | None]:
        labels = self._header.labels
        base = self._roles.options.index_base
        if base is None:
            base = self._infer_index_base(answers)
        indices = self._decode_with_base(answers, base)
        uses_positions = any(find_label_index(answer, labels) is None for answer in answers)
        if uses_positions and sort_labels(labels) is None and None not in indices.values():
            self._require_consistent_order()
            codes = ", ".join(f"{code} = {label}" for code, label in enumerate(self._header.format_labels(), base))
            self._roles.notes.append(f"in {self._choice.name!r}, {codes}")
        return indices

    def _decode_with_base(self, answers: Sequence[str], base: int) -> dict[str, int | None]:
        labels = self._header.labels
        has_numeric_labels = any(map(str.isdecimal, labels))
        is_shifted = base == 0 and "0" not in labels
        indices = {}
        for answer in answers:
            position = parse_position(answer)
            index = None if is_shifted and position is not None else find_label_index(answer, labels)
            if index is None and position is None and has_numeric_labels:
                index = _find_letter_index(answer, len(labels))
            elif index is None and position is not None:
                if position < base:
                    index = NO_CHOICE
                elif position - base < len(labels) and (is_shifted or not has_numeric_labels):
                    index = position - base
            indices[answer] = index
        return indices

    def _infer_index_base(self, answers: Sequence[str]) -> int:
        """Return 0 if the answer 0 is the first alternative, and 1 if it is no choice or does not occur."""
        labels = self._header.labels
        positions = [parse_position(answer) for answer in answers]
        if 0 not in positions or "0" in labels or None in positions:
            return 1
        if max(position or 0 for position in positions) >= len(labels):
            return 1
        feasible_bases = [base for base in (0, 1) if self._agrees_with_availability(answers, base)]
        if len(feasible_bases) == 1:
            return feasible_bases[0]
        problem = (
            f"0 could be the first alternative ({self._header.format_labels()[0]!r}) or no choice; "
            "give the option index_base as 0 (first alternative) or 1 (no choice)"
        )
        if set(positions) <= {0, 1}:
            problem += ". If each row is one alternative, give the option task"
        raise self._choice.build_error(answers[positions.index(0)], problem)

    def _agrees_with_availability(self, answers: Sequence[str], base: int) -> bool:
        if self._is_available is None:
            return True
        indices = {**dict.fromkeys(self._choice.levels, NO_CHOICE), **self._decode_with_base(answers, base)}
        chosen = self._map_levels({answer: NO_CHOICE if index is None else index for answer, index in indices.items()})
        rows = np.flatnonzero(chosen >= 0)
        return bool(self._is_available[chosen[rows], rows].all())

    def _require_consistent_order(self) -> None:
        header = self._header
        if self._roles.options.alternatives:
            return
        for stem, group in header.groups.items():
            if list(group) != [label for label in header.labels if label in group]:
                other_order = ",".join(header.spellings.get(label, label) for label in group)
                raise InputError(
                    f"the positions in the column {self._choice.name!r} could follow "
                    f"{','.join(header.format_labels())}, or {other_order} as in the columns of {stem!r}; "
                    "list the labels in order in the option alternatives"
                )

    def _build_unknown_answer_error(self, answer: str) -> InputError:
        problem = str(build_unknown_name_error("alternative", answer, self._header.format_labels()))
        if cells.parse_flag(answer) is not None:
            advice = "If each row is one alternative, give the option task"
        else:
            advice = f"If it means none of the alternatives, give the option opt_out as {answer!r}"
        return self._choice.build_error(answer, f"{problem}{'' if problem.endswith('?') else '.'} {advice}")


def _find_letter_index(answer: str, label_count: int) -> int | None:
    """Return the index that an answer such as "Candidate B" means among numbered alternatives."""
    if cells.parse_flag(answer) is not None:
        return None
    return find_label_index(answer, list(string.ascii_lowercase[:label_count]))
