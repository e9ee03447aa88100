"""Callbacks through which a lower layer uses a higher one without importing it. The package root registers them."""

from collections.abc import Callable
from typing import Any

net_renderers: dict[str, Callable[[Any], str | None]] = {}
"""For each notebook display format, a function that renders a `CPNet` or returns None."""
