"""Validation of a binding, which maps each attribute value to a target in the user's problem."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cpsolve.errors import InputError, add_error_location
from cpsolve.model import Attributes
from cpsolve.model.validation import validate_mapping

type Binding = Mapping[str, Any]


def resolve_binding[Target](
    binding: Binding,
    attributes: Attributes,
    fixed_codes: Mapping[int, int],
    convert_target: Callable[[Any], Target],
    expand_entry: Callable[[Any, Sequence[str]], Any] = lambda entry, _: entry,
) -> list[dict[int, Target]]:
    """Return, for each attribute, the converted targets by value code.

    Args:
        binding: `{attribute: {value: target}}`. One value may be omitted, and then means "none of the others".
        attributes: The net's attributes.
        fixed_codes: Value codes by attribute index. These attributes may be absent from `binding`.
        convert_target: Validates a target, and converts it to the solver's representation.
        expand_entry: Converts an attribute's entry and its domain to `{value: target}`, to support shorthands.
    """
    entries = {attributes.get_index(name): entry for name, entry in validate_mapping(binding, "the binding").items()}
    resolved: list[dict[int, Target]] = []
    for attribute, (name, domain) in enumerate(attributes.items()):
        if attribute in fixed_codes and attribute not in entries:
            resolved.append({})
            continue
        with add_error_location(f"the binding of {name!r}"):
            entry = expand_entry(entries[attribute], domain) if attribute in entries else {}
            targets = {
                attributes.get_code(attribute, value): convert_target(target)
                for value, target in validate_mapping(entry, "its entry").items()
            }
            omitted = [value for code, value in enumerate(domain) if code not in targets]
            if len(omitted) > 1:
                raise InputError(f"only one value may be left out, but {omitted[0]!r} and {omitted[1]!r} are")
        resolved.append(targets)
    return resolved
