"""Learned distances: the probe model of `method="neural"`, and CPMetric as published. Both need torch."""

from cpsolve.errors import require_extra

with require_extra("neural", "a neural distance"):
    import safetensors  # noqa: F401
    import torch  # noqa: F401
