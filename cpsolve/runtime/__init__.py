"""Plumbing that knows nothing of CP-nets: deadlines, files, compiled kernels, child processes and batches."""
