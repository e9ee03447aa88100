"""Simulated surveys with a known graph. Each `simulate_*` function takes a seed and returns comparisons."""

import itertools

import numpy as np
import pandas as pd

from cpsolve import Comparisons, read_comparisons

ATTRIBUTES = ["a", "b", "c", "d"]
PROFILES = np.array(list(itertools.product([0, 1], repeat=len(ATTRIBUTES))))
PART_WORTHS = np.array([1.0, 0.6, 0.3, 0.15])


def build_frame(profiles, utilities, rng, **person_columns):
    """Return a long frame in which the alternatives are ranked by their utilities plus Gumbel noise.

    `profiles` has shape (person, task, alternative, attribute), and `utilities` the first three of those axes.
    """
    person, task, _ = np.indices(utilities.shape).reshape(3, -1)
    ranks = (-(utilities + rng.gumbel(size=utilities.shape))).argsort(2).argsort(2).ravel() + 1
    values = np.char.add("v", profiles.reshape(len(person), -1).astype(str))
    frame = pd.DataFrame(values, columns=ATTRIBUTES).assign(person=person, task=task, rank=ranks)
    return frame.assign(**{name: column[person] for name, column in person_columns.items()})


def read_choices(frame, **options):
    """Read the best alternative of each task as the choice."""
    frame = frame.assign(chosen=(frame["rank"] == 1).astype(int)).drop(columns="rank")
    return read_comparisons(frame, respondent="person", task="task", choice="chosen", attributes=ATTRIBUTES, **options)


def read_rankings(frame, **options):
    """Read each task as a ranking."""
    return read_comparisons(frame, respondent="person", task="task", rank="rank", attributes=ATTRIBUTES, **options)


def draw_profiles(rng, person_count, task_count, alternative_count):
    """Draw distinct binary profiles for each task."""
    return PROFILES[rng.random((person_count, task_count, len(PROFILES))).argsort(2)[..., :alternative_count]]


def draw_personal_utilities(rng, profiles):
    """Draw part-worths for each respondent around a weak common taste, and return the profiles' utilities."""
    part_worths = PART_WORTHS / 3 + rng.normal(0, 2.5, (len(profiles), len(ATTRIBUTES)))
    return np.einsum("ptak,pk->pta", profiles, part_worths)


def simulate_sampling_weights(seed):
    """No edge. Each respondent has an integer sampling weight of 500 to 3,000."""
    rng = np.random.default_rng(seed)
    profiles = draw_profiles(rng, 100, 5, 2)
    frame = build_frame(profiles, profiles @ PART_WORTHS, rng, weight=rng.integers(500, 3000, 100))
    return read_choices(frame, weight="weight")


def simulate_long_rankings(seed):
    """No edge. Five respondents each rank all 16 profiles, which gives 120 dependent pairs each."""
    rng = np.random.default_rng(seed)
    profiles = draw_profiles(rng, 5, 1, 16)
    return read_rankings(build_frame(profiles, profiles @ PART_WORTHS, rng))


def simulate_personal_tastes(seed):
    """No edge. Tastes differ between respondents, and the context `season` is assigned to them at random."""
    rng = np.random.default_rng(seed)
    profiles = draw_profiles(rng, 60, 24, 2)
    utilities = draw_personal_utilities(rng, profiles)
    frame = build_frame(profiles, utilities, rng, season=rng.choice(["spring", "summer", "autumn"], 60))
    return read_choices(frame, context="season")


def simulate_few_respondents(seed):
    """No edge. As `simulate_personal_tastes`, with 8 respondents who each choose 40 times among 4 alternatives."""
    rng = np.random.default_rng(seed)
    profiles = draw_profiles(rng, 8, 40, 4)
    utilities = draw_personal_utilities(rng, profiles)
    frame = build_frame(profiles, utilities, rng, season=np.resize(["summer", "winter"], 8))
    return read_choices(frame, context="season")


def simulate_repeated_answers(seed):
    """No edge. Each of 30 respondents is asked 6 tasks 8 times, and always repeats the first answer."""
    rng = np.random.default_rng(seed)
    profiles = draw_profiles(rng, 30, 6, 2)
    frame = build_frame(profiles, profiles @ PART_WORTHS, rng)
    repetitions = [frame.assign(task=frame["task"] + 6 * repetition) for repetition in range(8)]
    return read_choices(pd.concat(repetitions, ignore_index=True))


def simulate_noisy_swaps(seed, swap_count=12):
    """No edge. Random swaps on 4 binary attributes, of which 10% are reversed."""
    rng = np.random.default_rng(seed)
    outcomes = rng.integers(0, 2, (swap_count, len(ATTRIBUTES)))
    is_swapped = np.eye(len(ATTRIBUTES), dtype=bool)[rng.integers(len(ATTRIBUTES), size=swap_count)]
    better_values = (rng.random((swap_count, 1)) >= 0.1).astype(int)
    better = np.where(is_swapped, better_values, outcomes)
    worse = np.where(is_swapped, 1 - better_values, outcomes)
    return Comparisons.from_arrays(better, worse)


def simulate_reversal(seed):
    """One edge, group -> a: of four groups, one prefers high values of `a`, one low values, and two are indifferent."""
    rng = np.random.default_rng(seed)
    profiles = rng.integers(0, 3, (400, 8, 2, len(ATTRIBUTES)))
    groups = rng.integers(0, 4, 400)
    slopes = np.array([0.35, -0.35, 0, 0])[groups, None, None]
    utilities = profiles[..., 0] * slopes + profiles[..., 1:] @ np.array([0.1, 0.2, 0.3])
    frame = build_frame(profiles, utilities, rng, group=np.array(["north", "south", "east", "west"])[groups])
    return read_choices(frame, context="group")


def simulate_shared_dependence(seed):
    """One edge, a -> b, in the choices of only 4 respondents, who agree."""
    rng = np.random.default_rng(seed)
    profiles = draw_profiles(rng, 4, 60, 3)
    utilities = 3 * profiles[..., 0] + 1.5 * (profiles[..., 0] == profiles[..., 1]) + profiles[..., 2:] @ [0.6, 0.3]
    return read_choices(build_frame(profiles, utilities, rng))
