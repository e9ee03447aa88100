"""Selection of the net that should predict best."""

from collections.abc import Callable

from cpsolve.learning.model_selection.mdl import search_by_mdl
from cpsolve.learning.model_selection.noise_free import SwapSolver, find_noise_free_net
from cpsolve.model import Comparisons, CPNet, HypothesisClass
from cpsolve.runtime.deadline import Deadline

NOISE_FREE_ELAPSED_FRACTION = 0.5


def select_net(
    evidence: Comparisons,
    hypothesis_class: HypothesisClass,
    deadline: Deadline,
    *,
    solve_swaps: SwapSolver | None = None,
    on_net: Callable[[CPNet], None] | None = None,
    mdl_time_fraction: float = 0.7,
    noise_free_time_fraction: float = 0.3,
    min_noise_free_seconds: float = 3.0,
) -> CPNet:
    """Return the complete net, with a completion, that describes the evidence in the fewest nats.

    Unless a time limit cuts a search short, the result depends only on `evidence` and `hypothesis_class`.

    Args:
        evidence: Comparisons with label True, with their tasks, respondents and counts.
        hypothesis_class: A class of complete nets.
        deadline: A net is returned even if it has expired.
        solve_swaps: If all comparisons are swaps, a function that returns a consistent net of a class, or None.
        on_net: Called with each intermediate net, which the caller can use after a KeyboardInterrupt.
        mdl_time_fraction: The fraction of the time for the search under a noise model.
        noise_free_time_fraction: The fraction of the remaining time for the search for a net with no errors.
        min_noise_free_seconds: That search also stops after half the time elapsed so far, but not before this.

    Raises:
        InfeasibleError: If the class has no complete net.
    """
    mdl_deadline = deadline.take_fraction(mdl_time_fraction)
    for net in search_by_mdl(evidence, hypothesis_class, mdl_deadline):
        if on_net is not None:
            on_net(net)
    max_seconds = max(min_noise_free_seconds, deadline.elapsed * NOISE_FREE_ELAPSED_FRACTION)
    noise_free_deadline = deadline.take_fraction(noise_free_time_fraction).limit_to(max_seconds)
    return find_noise_free_net(evidence, hypothesis_class, net, noise_free_deadline, solve_swaps) or net
