"""The published CPMetric network, retrained, beside its paper's Tables 2 and 3 (in parentheses).

The default run trains 30 networks, and takes about half an hour on one core.
"""

import argparse

import numpy as np

from cpsolve.distances.neural.experiment import FOLD_COUNT, train_cpmetric

# By autoencoder and attributes: Table 3's MAE, and Table 2's F-score, kappa and MAE in intervals.
PUBLISHED_SCORES = {
    "siamese": {
        3: (0.0421, 0.7295, 0.6860, 0.2734),
        4: (0.0243, 0.7459, 0.6796, 0.2548),
        5: (0.0262, 0.7278, 0.6393, 0.2831),
        6: (0.0256, 0.7161, 0.6081, 0.2969),
        7: (0.0252, 0.6884, 0.5549, 0.3266),
    },
    "none": {
        3: (0.0470, 0.6643, 0.6113, 0.3449),
        4: (0.0248, 0.7424, 0.6762, 0.2582),
        5: (0.0269, 0.7074, 0.6146, 0.3015),
        6: (0.0257, 0.6945, 0.5799, 0.3194),
        7: (0.0257, 0.6887, 0.5571, 0.3256),
    },
    "separate": {
        3: (0.0426, 0.7051, 0.6578, 0.2986),
        4: (0.0242, 0.7483, 0.6824, 0.2525),
        5: (0.0261, 0.7271, 0.6385, 0.2833),
        6: (0.0255, 0.7157, 0.6073, 0.2971),
        7: (0.0257, 0.6497, 0.4957, 0.3830),
    },
}


def score_fold(attribute_count, autoencoder, **options):
    """Return the four published metrics, and the accuracy on the closer-of-two task."""
    regression = train_cpmetric(attribute_count, "regression", autoencoder, **options).scores
    classification = train_cpmetric(attribute_count, "classification", autoencoder, **options).scores
    return regression.mae, classification.f_score, classification.kappa, classification.interval_mae, regression.closer


def main():
    """Print one table row for each autoencoder and number of attributes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3000, help="training steps, of 512 pairs each")
    parser.add_argument("--folds", type=int, default=1, choices=range(1, FOLD_COUNT + 1), help="folds to average over")
    parser.add_argument("--autoencoders", nargs="+", default=list(PUBLISHED_SCORES), choices=PUBLISHED_SCORES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    training_options = {"steps": options.steps, "seed": options.seed, "device": options.device}
    print("| Autoencoder | Attributes | MAE | F-score | Kappa | MAE in intervals | Closer of two |")
    print("|---|---|---|---|---|---|---|")
    for autoencoder in options.autoencoders:
        for attribute_count, published_scores in PUBLISHED_SCORES[autoencoder].items():
            fold_scores = [
                score_fold(attribute_count, autoencoder, fold=fold, **training_options) for fold in range(options.folds)
            ]
            *scores, closer_accuracy = np.mean(fold_scores, axis=0)
            cells = " | ".join(f"{score:.4f} ({published:.4f})" for score, published in zip(scores, published_scores))
            print(f"| {autoencoder} | {attribute_count} | {cells} | {closer_accuracy:.1%} |", flush=True)


if __name__ == "__main__":
    main()
