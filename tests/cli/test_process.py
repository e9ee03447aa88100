"""The program in a real process, where standard output can fail and signals arrive."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = [sys.executable, "-m", "cpsolve"]

# Sends SIGINT while the named module is imported. With "wrap", the import fails as that of an extension module does.
INTERRUPT_SCRIPT = """
import signal, sys
from cpsolve.cli.main import main

module_name, mode = sys.argv.pop(1), sys.argv.pop(1)

class InterruptingFinder:
    def find_spec(self, name, *arguments):
        if name == module_name:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if mode == "wrap":
                    raise ImportError("initialization failed") from None
                raise

sys.meta_path.insert(0, InterruptingFinder())
main()
"""


@pytest.fixture
def net_file(tmp_path):
    path = tmp_path / "tea.cpnet"
    path.write_text("thé: vert > noir\n", encoding="utf-8")
    return path


@pytest.mark.parametrize(("pair", "expected"), [(("thé=vert", "thé=noir"), 0), (("thé=noir", "thé=vert"), 1)])
def test_main_closed_pipe_keeps_exit_status(net_file, pair, expected):
    read_end, write_end = os.pipe()
    os.close(read_end)
    process = subprocess.run([*PROGRAM, "dominates", net_file, *pair], stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (process.returncode, process.stderr) == (expected, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_main_full_disk_exits_with_2(net_file):
    with Path("/dev/full").open("w") as full_device:
        process = subprocess.run([*PROGRAM, "best", net_file], stdout=full_device, stderr=subprocess.PIPE, text=True)
    assert process.returncode == 2
    assert process.stderr == "cpsolve: cannot write to standard output: No space left on device\n"


def test_main_redirected_output_is_utf8_in_any_locale(net_file):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    process = subprocess.run([*PROGRAM, "convert", net_file], capture_output=True, env=environment)
    assert process.stdout.decode().strip() == "thé: vert > noir"


def test_main_crash_exits_with_2(net_file):
    script = "import cpsolve.reasoning as r, cpsolve.cli.main as m; r.best_outcome = None; m.main()"
    process = subprocess.run([sys.executable, "-c", script, "best", net_file], capture_output=True, text=True)
    assert process.returncode == 2
    assert "TypeError" in process.stderr


@pytest.mark.parametrize(("module_name", "mode"), [("typer", "raise"), ("numpy", "raise"), ("numpy", "wrap")])
def test_main_interrupt_during_startup_exits_with_130(net_file, module_name, mode):
    command = [sys.executable, "-c", INTERRUPT_SCRIPT, module_name, mode, "best", net_file]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stderr.strip()) == (130, "")


@pytest.mark.skipif(not Path("/dev/stdin").exists(), reason="needs /dev/stdin")
def test_main_pipe_input_is_read_whole():
    text = "better_tea,worse_tea\n" + "green,black\n" * 100_000
    process = subprocess.run([*PROGRAM, "convert", "/dev/stdin"], input=text, capture_output=True, text=True)
    assert "100,000 comparisons" in process.stdout
