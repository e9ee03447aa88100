"""The default `learn`: held-out accuracy beside a conditional logit, agreement with it, and speed."""

import dataclasses
import itertools

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.timing import build_parser, measure_time, print_row
from cpsolve import Comparisons, fit_completion, learn, random_comparisons, random_nets, read_comparisons
from cpsolve.datasets import sample_conditional_pairs
from cpsolve.learning.model_selection.cross_validation import assign_folds
from cpsolve.utility.margins import compute_accuracy, compute_margins

FOLD_COUNT = 5
RIDGE_PENALTY = 0.1
SURVEYS_WITH_TARGET = ("immigration", "train", "cars by person")
SPLIT_COUNT_WITH_TARGET = 3


def build_design_matrix(data):
    """Return the logit's design matrix, with a column for each value and each numeric attribute."""
    indicator_differences = [
        np.eye(size)[data.better[:, attribute]] - np.eye(size)[data.worse[:, attribute]]
        for attribute, size in enumerate(data.attributes.sizes)
    ]
    return np.hstack([*indicator_differences, data.gains])


def fit_reference_logit(data):
    """Return the part-worths of a ridge logit on the pairs, fitted by SciPy."""
    design_matrix = build_design_matrix(data)
    scales = np.maximum(np.sqrt((design_matrix**2).mean(axis=0)), 1)
    design_matrix /= scales

    def compute_loss_and_gradient(part_worths):
        margins = design_matrix @ part_worths
        loss = data.weights @ np.logaddexp(0, -margins) + RIDGE_PENALTY * part_worths @ part_worths / 2
        gradient = RIDGE_PENALTY * part_worths - (data.weights * expit(-margins)) @ design_matrix
        return loss, gradient

    return minimize(compute_loss_and_gradient, np.zeros(len(scales)), jac=True, method="L-BFGS-B").x / scales


def measure_accuracies(training, held_out):
    """Return the accuracies, in percent, of the completion from `learn`, of a refitted one, and of the logit."""
    net = learn(training).net
    all_margins = [
        compute_margins(net, held_out),
        compute_margins(fit_completion(net, training).net, held_out),
        (build_design_matrix(held_out) @ fit_reference_logit(training)).round(9),
    ]
    return np.array([100 * compute_accuracy(margins, held_out) for margins in all_margins])


def cross_validate_accuracies(data, seed):
    """Return `measure_accuracies`, averaged over folds."""
    data = data.subset(data.is_informative)
    fold_indices = assign_folds(data, FOLD_COUNT, seed).fold_indices
    accuracies = [
        measure_accuracies(data.subset(fold_indices != fold), data.subset(fold_indices == fold))
        for fold in range(FOLD_COUNT)
    ]
    return np.average(accuracies, axis=0, weights=np.bincount(fold_indices))


def report_accuracies(description, trials, trial_unit, min_lead=None):
    """Print the mean of `measure_accuracies` over trials. Both completions must lead the logit by `min_lead` points."""
    attached, refitted, logit = np.mean(trials, axis=0)
    figure = f"{attached:.1f}%, refitted {refitted:.1f}%, logit {logit:.1f}%"
    if min_lead is None:
        print_row(description, figure)
        return
    worst_lead = min(min(trial[:2]) - trial[2] for trial in trials)
    figure += f"; least lead in {len(trials)} {trial_unit} {worst_lead:+.1f}"
    print_row(description, figure, f"logit {min_lead:+}", min(attached, refitted) - logit >= min_lead)


def read_surveys(directory):
    """Return the public surveys by name, each as a list of data sets that are learned separately."""
    immigration = read_comparisons(
        directory / "immigration/immigration.csv",
        task="CaseID,contest_no",
        choice="ChosenImmigrant",
        attributes="Education..LanguageSkills",
        respondent="CaseID",
    )
    cars = read_comparisons(
        directory / "cars/prefs1.csv",
        item_table=directory / "cars/items1.csv",
        ids="Item1 ID,Item2 ID",
        respondent="User ID",
        where="Is Control=0",
    )
    train_path = directory / "train/train.csv"
    return {
        "immigration": [immigration],
        "train": [read_comparisons(train_path, lower="price,time,change,comfort", respondent="id")],
        "cars by person": [cars.subset(cars.respondents == person) for person in np.unique(cars.respondents)],
        "train, numbers read as names": [read_comparisons(train_path, respondent="id")],
        "cars, pooled": [cars],
        "hotels": [read_comparisons(directory / "swaps/hotels_parsing_binarisation_10000.dat")],
        "MovieLens": [read_comparisons(directory / "swaps/movieLensDataset_user4222.dat")],
        "breakfast": [read_comparisons(sorted(directory.glob("preflib/00035-*.soc")), file_context="meal")],
    }


def report_surveys(surveys, first_seed):
    """Print the held-out accuracy and the time of each survey."""
    for name, data_sets in surveys.items():
        has_target = name in SURVEYS_WITH_TARGET
        seeds = range(first_seed, first_seed + (SPLIT_COUNT_WITH_TARGET if has_target else 1))
        trials = [np.mean([cross_validate_accuracies(data, seed) for data in data_sets], axis=0) for seed in seeds]
        report_accuracies(f"Held-out accuracy, {name}", trials, "splits", -1 if has_target else None)
        report_time(name, data_sets[0])


def report_order_agreement(immigration, structure, min_agreement):
    """Print the fraction of value pairs that the learned net orders as the logit does."""
    net = learn(immigration, structure).net
    all_part_worths = np.split(fit_reference_logit(immigration), np.cumsum(immigration.attributes.sizes))
    agreements = [
        (cpt.rows[:, first, second] == (part_worths[first] > part_worths[second])).mean()
        for cpt, part_worths in zip(net.tables, all_part_worths)
        for first, second in itertools.combinations(range(len(part_worths)), 2)
    ]
    agreement = np.mean(agreements)
    description = f"Immigration, value pairs ordered as by the logit, structure {structure}"
    print_row(description, f"{agreement:.1%}", f"at least {min_agreement:.0%}", agreement >= min_agreement)


def report_random_labels(description, data_sets, seed):
    """Print the number of edges that are learned from the data sets with random labels."""
    rng = np.random.default_rng(seed)
    randomized = [dataclasses.replace(data, labels=rng.random(len(data)) < 0.5) for data in data_sets]
    edge_count = sum(learn(data).edge_count for data in randomized)
    print_row(f"Edges from {len(data_sets)} sets of random labels, {description}", edge_count, "none", not edge_count)


def sample_planted_comparisons(attribute_count, pair_count, noise, seed):
    """Return comparisons from a planted acyclic net, with outcomes that differ in one to three attributes."""
    return Comparisons.from_arrays(
        *sample_conditional_pairs(attribute_count, pair_count, "acyclic", [1, 2, 3], noise, seed)
    )


def report_planted_accuracy(first_seed):
    """Print the accuracy on clean comparisons after learning from noisy ones."""
    trials = []
    for seed in range(first_seed, first_seed + 10):
        training = sample_planted_comparisons(10, 6000, 0.1, seed).subset(slice(3000))
        held_out = sample_planted_comparisons(10, 6000, 0, seed).subset(slice(3000, None))
        trials.append(measure_accuracies(training, held_out))
    report_accuracies("Accuracy on clean rows after 3,000 noisy ones, 10 attributes", trials, "seeds", 20)


def report_time(description, data):
    """Print the time and the edge count of the default `learn`."""
    seconds, result = measure_time(lambda: learn(data))
    print_row(f"Default learn, {description}", f"{seconds:.3f} s, {result.edge_count} edges")


def report_time_limit(description, data, time_limit=2):
    """Print by how much the default `learn` overruns a time limit."""
    seconds, _ = measure_time(lambda: learn(data, time_limit=time_limit))
    max_seconds = 1 + 1.1 * time_limit
    description = f"Default learn with a limit of {time_limit} s, {description}"
    print_row(description, f"{seconds:.2f} s", f"{max_seconds:g} s", seconds <= max_seconds)


def report_scaling(seed):
    """Print the time of the default `learn` on inputs of increasing size."""
    learn(sample_planted_comparisons(4, 8, 0.5, seed))  # Loads the modules.
    inputs = {}
    for attribute_count, pair_count, noise in [(4, 8, 0), (10, 3000, 0.1), (100, 10_000, 0.1), (100, 1_000_000, 0.1)]:
        description = f"{attribute_count} binary attributes and {pair_count:,} rows"
        inputs[description] = sample_planted_comparisons(attribute_count, pair_count, noise, seed)
    (planted_net,) = random_nets(12, 1, max_parents=2, domain_size=5, seed=seed)
    inputs["12 attributes of 5 values and 20,000 rows"] = random_comparisons(planted_net, 20_000, noise=0.1, seed=seed)
    for description, data in inputs.items():
        report_time(description, data)
        if len(data) >= 10_000:
            report_time_limit(description, data)


def main():
    """Print all rows."""
    arguments = build_parser(__doc__).parse_args()
    seed = arguments.seed
    report_scaling(seed)
    report_planted_accuracy(seed)
    report_random_labels("10 binary attributes", [sample_planted_comparisons(10, 3000, 0, seed)] * 10, seed)
    if arguments.shared:
        surveys = read_surveys(arguments.shared / "data")
        report_surveys(surveys, seed)
        report_order_agreement(surveys["immigration"][0], "auto", 0.9)
        report_order_agreement(surveys["immigration"][0], "separable", 0.8)
        report_random_labels("immigration", surveys["immigration"] * 5, seed)
        report_random_labels("cars by person", surveys["cars by person"], seed)


if __name__ == "__main__":
    main()
