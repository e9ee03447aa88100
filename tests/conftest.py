import json
import signal
from typing import NamedTuple

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs start by ignoring it.


class CommandOutput(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class FakeClock:
    """A monotonic clock that advances only on request, and by `seconds_per_reading` whenever it is read."""

    def __init__(self):
        self.now = 0.0
        self.seconds_per_reading = 0.0

    def advance(self, seconds):
        self.now += seconds

    def monotonic(self):
        self.now += self.seconds_per_reading
        return self.now


@pytest.fixture
def fake_clock(monkeypatch):
    """Replace the clock of every `Deadline` in this process."""
    clock = FakeClock()
    monkeypatch.setattr("cpsolve.runtime.deadline.time", clock)
    return clock


@pytest.fixture
def cli(capsys):
    """Run a cpsolve command in this process."""
    from cpsolve.cli.application import run_command

    def run_captured(*arguments):
        status = run_command([str(argument) for argument in arguments])
        return CommandOutput(status, *capsys.readouterr())

    return run_captured
