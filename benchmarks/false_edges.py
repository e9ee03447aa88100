"""The default `learn`: how often it selects an edge that is not there, and how often it finds one that is."""

import dataclasses

import numpy as np

from benchmarks import survey_simulations
from benchmarks.timing import build_parser, print_row
from cpsolve import learn, read_comparisons

# Each simulation without an edge, and the highest acceptable fraction of runs with one.
NULL_SIMULATIONS = {
    "integer sampling weights": (survey_simulations.simulate_sampling_weights, 0.05),
    "5 rankings of 16 profiles": (survey_simulations.simulate_long_rankings, 0.05),
    "60 respondents with personal tastes": (survey_simulations.simulate_personal_tastes, 0.05),
    "8 respondents with personal tastes": (survey_simulations.simulate_few_respondents, 0.05),
    "repeated answers": (survey_simulations.simulate_repeated_answers, 0.05),
    "12 swaps with 10% noise": (survey_simulations.simulate_noisy_swaps, 0.1),
}
MIN_REVERSAL_RATE = 0.9
SWISSMETRO_CONTEXT = "GA,PURPOSE,AGE,MALE,INCOME,FIRST,LUGGAGE,SURVEY"
SHUFFLE_COUNT = 10


def count_matching_runs(simulate, seeds, expected_edges):
    """Return the number of seeds on which the default net has exactly `expected_edges`."""
    return sum(learn(simulate(seed)).net.edges == expected_edges for seed in seeds)


def report_simulations(seeds):
    """Print the false-edge rates and the recovery rates."""
    run_count = len(seeds)
    for description, (simulate, max_rate) in NULL_SIMULATIONS.items():
        false_count = run_count - count_matching_runs(simulate, seeds, [])
        figure = f"{false_count} of {run_count}"
        is_met = false_count <= max_rate * run_count
        print_row(f"Runs with a false edge, {description}", figure, f"at most {max_rate:.0%}", is_met)
    exact_count = count_matching_runs(survey_simulations.simulate_reversal, seeds, [("group", "a")])
    print_row(
        "Runs with exactly the true edge, weak reversal between groups",
        f"{exact_count} of {run_count}",
        f"at least {MIN_REVERSAL_RATE:.0%}",
        exact_count >= MIN_REVERSAL_RATE * run_count,
    )
    exact_count = count_matching_runs(survey_simulations.simulate_shared_dependence, seeds, [("a", "b")])
    print_row("Runs with exactly the true edge, 4 respondents", f"{exact_count} of {run_count}")


def shuffle_contexts(data, seed):
    """Return `data` with the context attributes permuted between respondents."""
    _, first_indices, respondent_indices = np.unique(data.respondents, return_index=True, return_inverse=True)
    donor_indices = np.random.default_rng(seed).permutation(first_indices)[respondent_indices]
    is_context = np.isin(data.attributes.names, list(data.attributes.context))
    return dataclasses.replace(
        data,
        better=np.where(is_context, data.better[donor_indices], data.better),
        worse=np.where(is_context, data.better[donor_indices], data.worse),
    )


def report_swissmetro(path, first_seed):
    """Print the edges of Swissmetro, and how often any remain when its demographics are shuffled."""
    data = read_comparisons(path, lower="TT,CO,HE", context=SWISSMETRO_CONTEXT)
    print_row("Swissmetro, edges", ", ".join(f"{parent} -> {child}" for parent, child in learn(data).net.edges))
    seeds = range(first_seed, first_seed + SHUFFLE_COUNT)
    false_count = sum(learn(shuffle_contexts(data, seed)).edge_count > 0 for seed in seeds)
    description = "Runs with a false edge, Swissmetro with shuffled demographics"
    print_row(description, f"{false_count} of {SHUFFLE_COUNT}", "at most 1", false_count <= 1)


def main():
    """Print all rows."""
    parser = build_parser(__doc__)
    parser.add_argument("--runs", type=int, default=100, help="the number of seeds for each simulation")
    arguments = parser.parse_args()
    report_simulations(range(arguments.seed, arguments.seed + arguments.runs))
    if arguments.shared:
        report_swissmetro(arguments.shared / "data/choices/swissmetro.csv.gz", arguments.seed)


if __name__ == "__main__":
    main()
