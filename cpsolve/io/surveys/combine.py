"""Concatenation of the comparisons of several files."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cpsolve.errors import InputError, add_error_location
from cpsolve.io.surveys.opt_outs import encode_opt_out_values
from cpsolve.io.tabular.column import Column, Origin
from cpsolve.io.tabular.levels import encode_domain
from cpsolve.io.tabular.names import match_name
from cpsolve.model import Attributes, Comparisons
from cpsolve.model.observations import OptOuts, SetAside, renumber_tasks
from cpsolve.model.schema import Role, SurveyLayout, SurveySchema

_FILE_ORIGIN = Origin("file")


def add_file_context(data: Comparisons, name: str, value: str) -> Comparisons:
    """Return `data` with a new first attribute `name`, a context that is `value` in every outcome."""
    if name in data.attributes or name in data.attributes.numeric:
        raise InputError(f"file_context must be a new name, but {name!r} is an attribute already")

    def extend_attributes(attributes: Attributes) -> Attributes:
        return Attributes({name: [value], **attributes}, [name, *attributes.context], attributes.numeric)

    def extend_codes(codes: np.ndarray) -> np.ndarray:
        return np.pad(codes, ((0, 0), (1, 0)))

    opt_outs = data.opt_outs
    if opt_outs is not None:
        opt_outs = replace(
            opt_outs, attributes=extend_attributes(opt_outs.attributes), codes=extend_codes(opt_outs.codes)
        )
    return replace(
        data,
        attributes=extend_attributes(data.attributes),
        better=extend_codes(data.better),
        worse=extend_codes(data.worse),
        opt_outs=opt_outs,
    )


def combine_comparisons(parts: Sequence[Comparisons]) -> Comparisons:
    """Concatenate `parts` over the union of their domains. Each comparison keeps its line in its own file."""
    if len(parts) == 1:
        return parts[0]
    parts = _align_domains([_rename_attributes(part, parts[0]) for part in parts])
    if any(part.respondents is not None for part in parts):
        parts = [_qualify_respondents(part) for part in parts]
    return replace(
        parts[0],
        **_concatenate_rows(parts, Comparisons.ROW_FIELDS),
        source=", ".join(str(part.source) for part in parts),
        set_aside=tuple(
            SetAside(f"{part.source}: {entry.reason}", entry.lines) for part in parts for entry in part.set_aside
        ),
        opt_outs=_combine_opt_outs(parts[0].attributes, [part.opt_outs for part in parts if part.opt_outs is not None]),
        schema=_combine_schemas([part.schema for part in parts if part.schema is not None]),
    )


def _rename_attributes(part: Comparisons, first: Comparisons) -> Comparisons:
    """Return `part` with its attributes spelled as in `first`, after checking that they are the same."""
    known = [*first.attributes, *first.attributes.numeric]

    def rename(name: str) -> str:
        return match_name(name, known) or name

    def list_kinds(attributes: Attributes) -> set[tuple[str, object]]:
        return {*((name, name in attributes.context) for name in attributes), *attributes.numeric.items()}

    with add_error_location(part.source):
        attributes = Attributes(
            {rename(name): domain for name, domain in part.attributes.items()},
            [rename(name) for name in part.attributes.context],
            {rename(name): direction for name, direction in part.attributes.numeric.items()},
        )
        differing = [name for name, _ in list_kinds(attributes) ^ list_kinds(first.attributes)]
        if differing:
            raise InputError(f"its attributes differ from those of {first.source} in {min(differing)!r}")
    return replace(part, attributes=attributes)


def _align_domains(parts: Sequence[Comparisons]) -> list[Comparisons]:
    """Return `parts`, encoded with the same attributes."""
    first = parts[0].attributes
    unions = {}
    domains_by_part: list[dict[str, list[str]]] = [{} for _ in parts]
    for name in first:
        unions[name], respelled = _merge_domains(name, [list(part.attributes[name]) for part in parts])
        for domains, domain in zip(domains_by_part, respelled):
            domains[name] = domain
    attributes = Attributes(unions, first.context, first.numeric)
    return [_replace_domains(part, domains).align_to(attributes) for part, domains in zip(parts, domains_by_part)]


def _merge_domains(name: str, domains: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """Return the union of `domains`, and each of them as it is spelled there."""
    if all(set(domain) <= set(domains[0]) for domain in domains):
        return domains[0], domains
    sizes = [len(domain) for domain in domains]
    file_numbers = np.repeat(np.arange(len(domains)) + 1, sizes)
    union, codes = encode_domain(Column.from_cells(name, itertools.chain(*domains), file_numbers, _FILE_ORIGIN))
    return union, [[union[code] for code in own_codes] for own_codes in np.split(codes, np.cumsum(sizes)[:-1])]


def _replace_domains(part: Comparisons, domains: Mapping[str, list[str]]) -> Comparisons:
    own = part.attributes
    return replace(part, attributes=Attributes({name: domains[name] for name in own}, own.context, own.numeric))


def _qualify_respondents(part: Comparisons) -> Comparisons:
    """Name the respondents after the file if it has no column for them, so that they differ between files."""
    has_column = part.schema is None or part.schema.get_columns(Role.RESPONDENT)
    if part.respondents is not None and has_column:
        return part

    def qualify[Rows: (Comparisons, OptOuts)](rows: Rows) -> Rows:
        if rows.respondents is None:
            return replace(rows, respondents=np.full(len(rows), part.source))
        return replace(rows, respondents=np.strings.add(f"{part.source}/", rows.respondents))

    return replace(qualify(part), opt_outs=None if part.opt_outs is None else qualify(part.opt_outs))


def _concatenate_rows(parts: Sequence[Comparisons] | Sequence[OptOuts], names: Sequence[str]) -> dict[str, Any]:
    """Return the concatenation of each field in `names`. The tasks of different parts stay distinct."""
    arrays = {name: [getattr(part, name) for part in parts] for name in names}
    if any(part.counts is not None for part in parts):
        arrays["counts"] = [np.ones(len(part)) if part.counts is None else part.counts for part in parts]
    if any(part.tasks is not None for part in parts):
        tasks = [np.arange(len(part)) if part.tasks is None else renumber_tasks(part.tasks) for part in parts]
        offsets = np.cumsum([0, *(own_tasks.max(initial=-1) + 1 for own_tasks in tasks)])
        arrays["tasks"] = [own_tasks + offset for own_tasks, offset in zip(tasks, offsets)]
    return {
        name: None if any(array is None for array in own_arrays) else np.concatenate(own_arrays)
        for name, own_arrays in arrays.items()
    }


def _combine_opt_outs(attributes: Attributes, parts: Sequence[OptOuts]) -> OptOuts | None:
    if not parts:
        return None
    columns = {name: Column.concatenate(name, [_decode_column(part, name) for part in parts]) for name in attributes}
    extended, codes = encode_opt_out_values(attributes, columns, sum(map(len, parts)))
    numbers = []
    for part in parts:
        names = list(part.attributes.numeric)
        numbers.append(part.numbers[:, [names.index(match_name(name, names) or name) for name in attributes.numeric]])
    fields = _concatenate_rows(parts, ("tasks", "weights", "counts", "respondents"))
    return OptOuts(extended, codes, np.concatenate(numbers), **fields)


def _decode_column(opt_outs: OptOuts, name: str) -> Column:
    index = opt_outs.attributes.get_index(match_name(name, opt_outs.attributes) or name)
    levels = list(opt_outs.attributes.domains[index])
    return Column(name, levels, opt_outs.codes[:, index], opt_outs.tasks, _FILE_ORIGIN).drop_unused_levels()


def _combine_schemas(schemas: Sequence[SurveySchema]) -> SurveySchema | None:
    """Return a schema with every distinct column role, label and note."""
    if not schemas:
        return None

    def merge[Entry](sequences: Sequence[Sequence[Entry]]) -> tuple[Entry, ...]:
        return tuple(dict.fromkeys(itertools.chain(*sequences)))

    layouts = {schema.layout for schema in schemas}
    return SurveySchema(
        layouts.pop() if len(layouts) == 1 else SurveyLayout.MIXED,
        merge([schema.columns for schema in schemas]),
        merge([schema.alternatives for schema in schemas]),
        merge([schema.notes for schema in schemas]),
    )
