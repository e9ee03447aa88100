"""Parsing of the JSON form of comparisons."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cpsolve.errors import InputError, add_error_location
from cpsolve.model.attributes import Attributes
from cpsolve.model.observations import OptOuts, normalize_tasks
from cpsolve.model.validation import validate_document, validate_list, validate_mapping, validate_name, validate_number

COMPARISONS_FORMAT = "cpsolve.comparisons/1"
_DOCUMENT_KEYS = ("format", "attributes", "context", "numeric", "comparisons", "opt_outs")
_COMPARISON_KEYS = ("better", "worse", "label", "weight", "respondent", "task", "count")
_OPT_OUT_KEYS = ("alternatives", "weight", "respondent", "count")
_PARSED_FIELDS = (
    *("better", "better_numbers", "worse", "worse_numbers", "labels", "tasks"),
    *("weights", "counts", "respondents"),
)

type _TaskFields = tuple[float, float | None, str | None]


def parse_comparisons(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keyword arguments of `Comparisons.from_codes` for a JSON document."""
    validate_mapping(validate_document(document, COMPARISONS_FORMAT), "the document", _DOCUMENT_KEYS)
    entries = validate_list(document.get("comparisons"), "'comparisons'")
    if "attributes" not in document:
        document = {**document, "attributes": _infer_domains(entries, document)}
    attributes = Attributes.from_dict(document)
    records = []
    try:
        for entry in entries:
            records.append(_parse_comparison(attributes, entry))
    except InputError as error:
        raise type(error)(f"comparison {len(records) + 1}: {error}") from None
    columns = dict(zip(_PARSED_FIELDS, zip(*records))) if records else dict.fromkeys(_PARSED_FIELDS, ())
    return {
        **columns,
        "attributes": attributes,
        "tasks": _build_tasks(columns["tasks"], columns["respondents"]),
        "counts": _build_counts(columns["counts"]),
        "respondents": _build_respondents(columns["respondents"]),
        "opt_outs": _parse_opt_outs(attributes, validate_list(document.get("opt_outs", []), "'opt_outs'")),
    }


def _infer_domains(entries: list[Any], document: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the values that occur in `entries`, for a document that declares no attributes."""
    numeric = validate_mapping(document.get("numeric", {}), "numeric")
    domains: dict[str, dict[str, None]] = {}
    for number, entry in enumerate(entries, 1):
        with add_error_location(f"comparison {number}"):
            fields = validate_mapping(entry, "a comparison")
            for side in ("better", "worse"):
                outcome = validate_mapping(fields.get(side), f"without 'attributes', {side!r}")
                _add_values(domains, outcome, (name for name in outcome if name not in numeric))
    return {name: list(values) for name, values in domains.items()}


def _add_values(domains: dict[str, dict[str, None]], outcome: Mapping[str, Any], names: Iterable[str]) -> None:
    for name in names:
        value = validate_name(outcome[name], f"a value of {name!r}")
        domains.setdefault(name, {})[value] = None


def _parse_comparison(attributes: Attributes, entry: object) -> tuple[Any, ...]:
    """Return the values of `_PARSED_FIELDS` for one comparison."""
    fields = validate_mapping(entry, "a comparison", _COMPARISON_KEYS)
    better = _parse_outcome(attributes, fields.get("better"), "better")
    worse = _parse_outcome(attributes, fields.get("worse"), "worse")
    label = fields.get("label", True)
    if label not in (True, False):
        raise InputError(f"the label must be true or false, not {label!r}")
    task = validate_name(fields["task"], "the task") if "task" in fields else None
    return *better, *worse, label, task, *_parse_task_fields(fields)


def _parse_task_fields(fields: Mapping[str, Any]) -> _TaskFields:
    """Return the weight, count and respondent. The weight includes the count, and defaults to it."""
    count = None
    if "count" in fields:
        count = validate_number(fields["count"], "the count")
        if count < 1 or not count.is_integer():
            raise InputError(f"the count must be a whole number of at least 1, not {fields['count']!r}")
    weight = validate_number(fields.get("weight", count or 1), "the weight")
    if weight <= 0:
        raise InputError(f"the weight must be positive, not {fields['weight']!r}")
    respondent = validate_name(fields["respondent"], "the respondent") if "respondent" in fields else None
    return weight, count, respondent


def _parse_outcome(attributes: Attributes, outcome: object, key: str) -> tuple[list[int], list[float]]:
    """Return the codes and the numbers of an outcome that is a mapping or a list."""
    if type(outcome) is list and not attributes.numeric:
        codes = attributes.encode_exact(outcome)
        if codes is not None:
            return codes, []
    if not isinstance(outcome, Mapping):
        values = validate_list(outcome, repr(key))
        names = (*attributes.names, *attributes.numeric)
        if len(values) != len(names):
            raise InputError(f"{key!r} has {len(values)} values, but there are {len(names)} attributes")
        outcome = dict(zip(names, values))
    return attributes.encode(outcome), attributes.encode_numbers(outcome)


def _build_tasks(tasks: Sequence[str | None], respondents: Sequence[str | None]) -> np.ndarray | None:
    """Return an index for each (respondent, task). A comparison with no task is its own task."""
    if tasks.count(None) == len(tasks):
        return None
    first_indices: dict[tuple[str | None, str | None], int] = {}
    indices = [
        index if task is None else first_indices.setdefault((respondent, task), index)
        for index, (respondent, task) in enumerate(zip(respondents, tasks))
    ]
    return normalize_tasks(np.array(indices))


def _build_counts(counts: Sequence[float | None]) -> np.ndarray | None:
    return np.array([count or 1.0 for count in counts]) if any(counts) else None


def _build_respondents(respondents: Sequence[str | None]) -> np.ndarray | None:
    return np.array([respondent or "" for respondent in respondents]) if any(respondents) else None


def _parse_opt_outs(attributes: Attributes, entries: list[Any]) -> OptOuts | None:
    domains = {name: dict.fromkeys(domain) for name, domain in attributes.items()}
    records = []
    for task, entry in enumerate(entries):
        with add_error_location(f"opt-out {task + 1}"):
            fields = validate_mapping(entry, "an opt-out", _OPT_OUT_KEYS)
            for alternative in validate_list(fields.get("alternatives"), "'alternatives'"):
                outcome = validate_mapping(alternative, "an alternative")
                _add_values(domains, outcome, (name for name in attributes if name in outcome))
                records.append((outcome, task, *_parse_task_fields(fields)))
    if not records:
        return None
    outcomes, tasks, weights, counts, respondents = zip(*records)
    extended = Attributes(
        {name: list(values) for name, values in domains.items()}, attributes.context, attributes.numeric
    )
    with add_error_location("'opt_outs'"):
        codes = np.array([extended.encode(outcome) for outcome in outcomes], extended.dtype)
        numbers = np.array([extended.encode_numbers(outcome) for outcome in outcomes], float)
    return OptOuts(
        extended,
        codes,
        numbers,
        np.array(tasks),
        np.array(weights),
        _build_counts(counts),
        _build_respondents(respondents),
    )
