"""Write synthetic_commutes.csv, the tutorial's survey. No person took it: every answer is simulated here.

Each respondent picks one of three journeys, ten times, by the utility below plus random noise.
"""

import csv
import math
import random
from pathlib import Path

MODE_RANKINGS = {
    ("worker", "dry"): ["bike", "train", "bus"],
    ("worker", "wet"): ["train", "bus", "bike"],
    ("student", "dry"): ["bike", "bus", "train"],
    ("student", "wet"): ["bus", "train", "bike"],
}
FARE_WEIGHTS = {"worker": 0.5, "student": 1.0}
RESPONDENT_COUNT = 80
QUESTION_COUNT = 10
ALTERNATIVE_COUNT = 3


def compute_utility(group, weather, mode, departure, music, fare):
    """Score a journey. Cyclists prefer to leave early, and passengers late. Music adds a little."""
    mode_rank = MODE_RANKINGS[group, weather].index(mode)
    has_preferred_departure = (departure == "early") == (mode == "bike")
    return -2.2 * mode_rank + 1.5 * has_preferred_departure + 0.6 * (music == "yes") - FARE_WEIGHTS[group] * fare


def sample_journey(rng):
    """Return a random (mode, departure, music, fare)."""
    mode = rng.choice(["bike", "bus", "train"])
    departure = rng.choice(["early", "late"])
    music = rng.choice(["yes", "no"])
    fare = rng.randrange(10, 61) / 10
    return mode, departure, music, fare


def sample_gumbel(rng):
    """Return standard Gumbel noise, under which the choices follow a logit model."""
    return -math.log(-math.log(rng.random()))


rng = random.Random(1)
with Path("synthetic_commutes.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["person", "group", "question", "weather", "mode", "departure", "music", "fare", "chosen"])
    for person in range(1, RESPONDENT_COUNT + 1):
        group = "student" if person % 4 == 0 else "worker"
        for question in range(1, QUESTION_COUNT + 1):
            weather = rng.choice(["dry", "wet"])
            journeys = [sample_journey(rng) for _ in range(ALTERNATIVE_COUNT)]
            utilities = [compute_utility(group, weather, *journey) + sample_gumbel(rng) for journey in journeys]
            for journey, utility in zip(journeys, utilities):
                writer.writerow([person, group, question, weather, *journey, int(utility == max(utilities))])
