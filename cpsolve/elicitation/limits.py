"""The size limits of an interview."""

from cpsolve.elicitation.covering_arrays import is_array_within_limits
from cpsolve.errors import LimitError
from cpsolve.model import HypothesisClass
from cpsolve.model.table import require_cpt_within_limits

MAX_INTERVIEW_ATTRIBUTES = 1_000
MAX_CHECKS = 1_000


def require_interview_within_limits(hypothesis_class: HypothesisClass, checks: int) -> None:
    """Raise a `LimitError` if the interview, one of its covering arrays or one of its CPTs could be too large."""
    attributes = hypothesis_class.attributes
    if len(attributes) > MAX_INTERVIEW_ATTRIBUTES:
        raise LimitError(f"an interview takes at most {MAX_INTERVIEW_ATTRIBUTES:,} attributes, not {len(attributes):,}")
    if checks > MAX_CHECKS:
        raise LimitError(f"checks is {checks:,}; the limit is {MAX_CHECKS:,}")
    max_parents = hypothesis_class.parent_bound
    descending_sizes = sorted((size for size in attributes.sizes if size > 1), reverse=True)
    names_by_size = {attributes.sizes[attribute]: attributes.names[attribute] for attribute in attributes.flippable}
    for domain_size, name in names_by_size.items():
        other_sizes = descending_sizes.copy()
        other_sizes.remove(domain_size)
        if not is_array_within_limits(other_sizes, max_parents):
            raise LimitError(
                f"with up to {max_parents} parents, there are too many contexts in which to ask about {name!r}; "
                "lower max_parents, or use fewer attributes or values"
            )
        require_cpt_within_limits(name, other_sizes[:max_parents], domain_size)
