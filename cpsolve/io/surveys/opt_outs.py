"""Encoding of the alternatives of opt-out tasks, which must not change the domains of the comparisons."""

from collections.abc import Mapping

import numpy as np

from cpsolve.io.tabular.column import Column
from cpsolve.io.tabular.levels import compute_level_key
from cpsolve.model.attributes import Attributes


def encode_opt_out_values(
    attributes: Attributes, columns: Mapping[str, Column], outcome_count: int
) -> tuple[Attributes, np.ndarray]:
    """Return `attributes` with the values that only `columns` have, and the codes of `columns` in that encoding.

    Args:
        attributes: The attributes of the comparisons.
        columns: The cells of each finite attribute.
        outcome_count: The length of each column.
    """
    domains = {}
    code_columns = []
    for name, domain in attributes.items():
        values = list(domain)
        codes_by_text = {value: code for code, value in enumerate(values)}
        codes_by_key = {compute_level_key(value): code for code, value in enumerate(values)}
        column = columns[name]
        level_codes = np.zeros(len(column.levels), np.int32)
        for index in column.list_codes_by_appearance():
            level = column.levels[index]
            code = codes_by_text.get(level, codes_by_key.setdefault(compute_level_key(level), len(values)))
            if code == len(values):
                values.append(level)
            level_codes[index] = code
        domains[name] = values
        code_columns.append(level_codes[column.codes])
    extended = Attributes(domains, attributes.context, attributes.numeric)
    return extended, np.array(code_columns, extended.dtype).reshape(len(attributes), outcome_count).T
