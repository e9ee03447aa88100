"""`python -m cpsolve`."""

from cpsolve.cli.main import main

main()
