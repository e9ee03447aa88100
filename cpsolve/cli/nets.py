"""Writing the net that a command produces."""

from pathlib import Path

from cpsolve.cli.console import print_diagnostic
lazy from cpsolve.io import write_net
lazy from cpsolve.model import CPNet


def write_output_net(net: CPNet, path: Path) -> None:
    """Write `net` to `path`, and say on standard error if the format cannot hold its completion."""
    write_net(net, path)
    if net.completion is not None and path.suffix.lower() == ".xml":
        print_diagnostic(f"{path} has the rules only, since XML has no completion; write .cpnet or .json to keep it")
