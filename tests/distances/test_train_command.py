"""The checks of `train` that need no torch. `neural/test_training.py` has the others."""

import subprocess
import sys

import pytest


def test_train_without_torch_names_extra():
    code = "import sys; sys.modules['torch'] = None; from cpsolve.cli.main import main; main()"
    process = subprocess.run([sys.executable, "-c", code, "train"], capture_output=True, text=True)
    assert process.returncode == 2
    assert "'neural' extra" in process.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--fold 1", "--fold needs --model cpmetric"),
        ("--model prob", "did you mean 'probe'"),
        ("-o missing/weights.safetensors", "cannot write"),
        ("-o run.safetensors --checkpoint run.safetensors", "named twice"),
    ],
)
def test_train_invalid_usage_writes_nothing(cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = cli("train", *options.split())
    assert result.status == 2
    assert message in result.err
    assert not list(tmp_path.iterdir())
