"""`--verbose`: the library's log records on standard error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from cpsolve.cli.console import print_line


class _ConsoleHandler(logging.Handler):
    """Prints records with control characters escaped, since they can contain users' text."""

    def emit(self, record: logging.LogRecord) -> None:
        print_line(f"[{record.relativeCreated / 1000:7.3f} s] {self.format(record)}", error=True)


@contextmanager
def print_log_records() -> Iterator[None]:
    """Print the records of level INFO and above that the `cpsolve` loggers emit in the block."""
    logger = logging.getLogger("cpsolve")
    previous_level = logger.level
    handler = _ConsoleHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
