"""Text for the parts of a result."""

from collections.abc import Sequence

from cpsolve.model import Comparisons, HypothesisClass, Structure
from cpsolve.model.comparisons import simplify_number
from cpsolve.model.notation import format_outcome

MAX_LISTED_COMPARISONS = 10
_IRREGULAR_PLURALS = {"child": "children"}
_STRUCTURE_ADJECTIVES = {Structure.CHAIN: "chain-structured", Structure.TREE: "tree-structured"}


def format_count(count: int, noun: str) -> str:
    """Return `count` with the singular or the plural of `noun`."""
    plural = _IRREGULAR_PLURALS.get(noun, f"{noun}s")
    return f"{count:,} {noun if count == 1 else plural}"


def format_weight(weight: float) -> str:
    """Return a cost or a bound, without the rounding noise of a sum."""
    return f"{weight:,.12g}"


def format_class(hypothesis_class: HypothesisClass, constraint_files: Sequence[str]) -> str:
    """Return a description such as "acyclic nets with at most 2 parents each"."""
    names = hypothesis_class.attributes.names
    bounds = [
        (hypothesis_class.max_parents, "parent", " each"),
        (hypothesis_class.max_children, "child", " each"),
        (hypothesis_class.max_tables, "table", ""),
        (hypothesis_class.max_edges, "edge", ""),
    ]
    terms = [f"at most {format_count(bound, noun)}{suffix}" for bound, noun, suffix in bounds if bound is not None]
    for prefix, edges in (("the edge", hypothesis_class.required_edges), ("no edge", hypothesis_class.forbidden_edges)):
        terms += [f"{prefix} {names[parent]} -> {names[child]}" for parent, child in sorted(edges)]
    terms += [f"the constraints in {path}" for path in constraint_files]
    adjective = _STRUCTURE_ADJECTIVES.get(hypothesis_class.structure, hypothesis_class.structure)
    nets = f"partial {adjective} nets" if hypothesis_class.partial else f"{adjective} nets"
    return f"{nets} with {', '.join(terms)}" if terms else nets


def format_comparison(data: Comparisons, index: int) -> str:
    """Return the location of a comparison, the values that differ in it, and those that its outcomes share."""
    better, worse = data.pair(index)
    shared = {name: value for name, value in better.items() if worse[name] == value}
    better_text = format_outcome({name: value for name, value in better.items() if name not in shared})
    worse_text = format_outcome({name: value for name, value in worse.items() if name not in shared})
    relation = ">" if data.labels[index] else "not >"
    text = f"{data.place(index)}: {better_text}  {relation}  {worse_text}"
    if shared:
        text += f"  when {format_outcome(shared)}"
    if data.weights[index] != 1:
        text += f"  (weight {simplify_number(data.weights[index])})"
    return text


def format_comparison_list(
    heading: str, data: Comparisons, indices: Sequence[int], max_count: int = MAX_LISTED_COMPARISONS
) -> str:
    """Return `heading`, and an indented line for each of the first `max_count` comparisons at `indices`."""
    lines = [heading, *(f"  {format_comparison(data, index)}" for index in indices[:max_count])]
    if len(indices) > max_count:
        lines.append(f"  and {len(indices) - max_count:,} more")
    return "\n".join(lines)


def format_conflict(data: Comparisons, indices: Sequence[int], *, is_minimal: bool) -> str:
    """Return an unsat core: all of a minimal one, and the start of any other."""
    if not indices:
        return "The class has no net at all, whatever the rows."
    if not is_minimal:
        heading = "No net fits these rows together (time ran out, so fewer of them may conflict too):"
        return format_comparison_list(heading, data, indices)
    if len(indices) == 1:
        return format_comparison_list("No net fits this row:", data, indices)
    heading = "No net fits these rows together, but without any one of them some net does:"
    return format_comparison_list(heading, data, indices, max_count=len(indices))
