"""The learning algorithms. Each is a `Strategy`, and `cpsolve.learning.schedule` decides when and how long it runs."""
