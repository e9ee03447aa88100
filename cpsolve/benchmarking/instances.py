"""Benchmark tasks, and the built-in families of generated problems."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from cpsolve.datasets import CodedPairs, sample_additive_pairs, sample_conditional_pairs, sample_entailed_pairs
from cpsolve.errors import LimitError, build_unknown_name_error
from cpsolve.model import Comparisons
from cpsolve.model.validation import validate_count, validate_list

MAX_FAMILY_SIZE = 1_000
_MIN_FAMILY_SIZE = 2
_NOISE = 0.1
_SWAPS = [1]  # Hamming distances.


@dataclass(frozen=True)
class Task:
    """A named problem for `compare_backends`.

    Attributes:
        name: The name of the problem in the report.
        data: The comparisons.
        question: The function to call, "learn" or "solve".
        options: Arguments of that function, which override those given to `compare_backends`.

    Example:
        >>> Task("tiny", Comparisons.from_arrays([[1]], [[0]]), "solve", {"structure": "tree"}).question
        'solve'
    """

    name: str
    data: Comparisons
    question: str = "learn"
    options: Mapping[str, Any] = field(default_factory=dict)


class ProblemFamily(NamedTuple):
    """Problems over binary attributes, whose number is the size of a problem.

    Attributes:
        question: "learn" or "solve".
        sample_pairs: Generates comparisons from an attribute count, a pair count and a `seed`.
        pairs_per_attribute: The number of comparisons, divided by the size.
        sizes: The default sizes.
        structure: The class of dependency graphs.
        semantics: The semantics of the comparisons.
        max_parents: The bound on the number of parents, if any.
    """

    question: str
    sample_pairs: Callable[..., CodedPairs]
    pairs_per_attribute: int
    sizes: tuple[int, ...]
    structure: str
    semantics: str = "weak"
    max_parents: int | None = None


def _create_sampler(structure: str, hamming_distances: list[int], noise: float = 0) -> Callable[..., CodedPairs]:
    return partial(sample_conditional_pairs, structure=structure, hamming_distances=hamming_distances, noise=noise)


_sample_noisy_swaps = _create_sampler("acyclic", _SWAPS, _NOISE)
_sample_distant_pairs = _create_sampler("acyclic", [2, 3, 4])
_sample_noisy_pairs = _create_sampler("acyclic", [1, 2, 3], _NOISE)
_sample_entailed_pairs = partial(sample_entailed_pairs, structure="acyclic")

FAMILIES = {
    "separable": ProblemFamily("solve", partial(sample_additive_pairs, noise=0), 500, (50, 100, 200), "separable"),
    "separable-noisy": ProblemFamily(
        "learn", partial(sample_additive_pairs, noise=_NOISE), 100, (10, 18, 26), "separable"
    ),
    "chain": ProblemFamily("solve", _create_sampler("chain", _SWAPS), 10, (50, 100, 200), "chain"),
    "tree": ProblemFamily("solve", _create_sampler("tree", _SWAPS), 100, (50, 100, 200), "tree"),
    "singly-connected": ProblemFamily(
        "solve", _create_sampler("singly-connected", _SWAPS), 20, (15, 30, 50), "singly-connected", max_parents=2
    ),
    "swaps-noisy": ProblemFamily("learn", _sample_noisy_swaps, 100, (10, 20, 30), "acyclic", max_parents=2),
    "polytree-noisy": ProblemFamily("learn", _sample_noisy_swaps, 100, (8, 12, 16), "polytree", max_parents=2),
    "weak": ProblemFamily("solve", _sample_distant_pairs, 40, (6, 9, 12), "acyclic", max_parents=2),
    "strong": ProblemFamily("solve", _sample_distant_pairs, 40, (6, 9, 12), "acyclic", "strong", max_parents=2),
    "implicative": ProblemFamily(
        "solve", _sample_entailed_pairs, 20, (6, 8, 10), "acyclic", "implicative", max_parents=2
    ),
    "weak-noisy": ProblemFamily("learn", _sample_noisy_pairs, 15, (5, 7, 8), "acyclic", max_parents=2),
}


def family_tasks(name: str, sizes: Iterable[int] | None = None, seed: int = 0) -> list[Task]:
    """Generate problems of a built-in family.

    Args:
        name: The family, such as "chain" or "weak-noisy".
        sizes: The number of attributes of each problem. By default, three sizes that take seconds to solve.
        seed: The seed of the planted net and of the comparisons.

    Returns:
        One task for each size, with the question, structure and semantics of the family.

    Raises:
        InputError: The family is unknown, or a size or the seed is invalid.
        LimitError: A size exceeds 1,000.

    Example:
        >>> [(task.name, task.question, len(task.data)) for task in family_tasks("chain", [5, 8])]
        [('chain-5', 'solve', 50), ('chain-8', 'solve', 80)]
    """
    if name not in FAMILIES:
        raise build_unknown_name_error("family", name, FAMILIES)
    family = FAMILIES[name]
    seed = validate_count(seed, "seed")
    options: dict[str, Any] = {"structure": family.structure, "semantics": family.semantics}
    if family.max_parents is not None:
        options["max_parents"] = family.max_parents
    tasks = []
    for size in family.sizes if sizes is None else validate_list(sizes, "sizes"):
        if validate_count(size, "an entry of sizes", _MIN_FAMILY_SIZE) > MAX_FAMILY_SIZE:
            raise LimitError(f"sizes has {size:,}, but the limit is {MAX_FAMILY_SIZE:,} attributes")
        pairs = family.sample_pairs(size, size * family.pairs_per_attribute, seed=seed)
        tasks.append(Task(f"{name}-{size}", Comparisons.from_arrays(*pairs), family.question, dict(options)))
    return tasks
