from pathlib import Path

import numpy as np
import pytest

from cpsolve import CPNet, InputError, distance, random_nets
lazy from cpsolve.distances.neural.cpmetric import compute_cpt_matrix, compute_laplacian
lazy from cpsolve.distances.neural.experiment import split_nets, train_cpmetric
lazy from cpsolve.distances.neural.storage import load_tensors
lazy from cpsolve.distances.neural.training import train_probe_model

pytest.importorskip("safetensors")
torch = pytest.importorskip("torch")

RELEASED_WEIGHTS = Path(__file__).parents[2] / "data" / "released" / "probe.safetensors"


def test_train_probe_model_resumed_run_equals_uninterrupted(tmp_path):
    def interrupt_at_third_step(step, step_count):
        if (step, step_count) == (3, 5):
            raise KeyboardInterrupt

    checkpoint = tmp_path / "run.safetensors"
    rng_state = torch.get_rng_state()
    with pytest.raises(KeyboardInterrupt):
        train_probe_model(steps=5, checkpoint=checkpoint, progress=interrupt_at_third_step)
    reports = []
    resumed = train_probe_model(steps=5, checkpoint=checkpoint, progress=lambda *report: reports.append(report))
    assert (1, 5) not in reports
    assert resumed.scores == train_probe_model(steps=5).scores
    assert torch.equal(rng_state, torch.get_rng_state())
    with pytest.raises(InputError, match="no checkpoint"):
        train_probe_model(steps=5, seed=1, checkpoint=checkpoint)


def test_train_command_output_has_released_layout_and_replaces_shipped_weights(cli, tmp_path):
    weights = tmp_path / "own.safetensors"
    nets = random_nets(5, 2)
    assert cli("train", "--steps", 2, "-o", weights, "--json").json["steps"] == 2
    assert distance(*nets, "neural", weights=weights).value != distance(*nets, "neural").value
    tensors, metadata = load_tensors(weights)
    released_tensors, released_metadata = load_tensors(RELEASED_WEIGHTS)
    assert tensors.keys() == released_tensors.keys()
    assert metadata == {"settings": released_metadata["settings"] | {"steps": 2}}


def test_train_command_checkpoint_that_holds_weights_is_kept(cli, tmp_path):
    weights = RELEASED_WEIGHTS.copy_into(tmp_path)
    result = cli("train", "--steps", 100, "--checkpoint", weights)
    assert result.status == 2
    assert "no checkpoint" in result.err
    assert weights.read_bytes() == RELEASED_WEIGHTS.read_bytes()


def test_train_command_unknown_device_names_it(cli):
    result = cli("train", "--device", "abacus")
    assert result.status == 2
    assert "abacus" in result.err


@pytest.mark.parametrize(("task", "autoencoder"), [("regression", "siamese"), ("classification", "separate")])
def test_train_command_cpmetric_beats_chance(cli, task, autoencoder):
    options = "--attributes", 3, "--task", task, "--autoencoder", autoencoder, "--steps", 120
    assert cli("train", "--model", "cpmetric", *options, "--json").json["closer"] > 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [({"attributes": 11}, "attributes must be from 3 to 10"), ({"fold": 10}, "fold must be from 0 to 9")],
)
def test_train_cpmetric_option_out_of_range_raises(options, message):
    with pytest.raises(InputError, match=message):
        train_cpmetric(**options)


def test_cpmetric_images_worked_example_match():
    rules = [("a", {}, [1, 0]), ("b", {"a": 0}, [0, 1]), ("b", {"a": 1}, [1, 0]), ("c", {}, [0, 1])]
    net = CPNet.from_rules({name: [0, 1] for name in "abc"}, rules)
    assert compute_laplacian(net).tolist() == [[1, -1, 0], [0, 1, 0], [0, 0, 1]]
    assert compute_cpt_matrix(net).tolist() == [[1, 1, 1, 1], [-1, -1, 1, 1], [-1, -1, -1, -1]]


def test_split_nets_all_folds_partition_nets():
    folds = [split_nets(95, fold) for fold in range(10)]
    for train_indices, test_indices in folds:
        assert sorted([*train_indices, *test_indices]) == list(range(95))
    assert sorted(np.concatenate([test_indices for _, test_indices in folds])) == list(range(95))
