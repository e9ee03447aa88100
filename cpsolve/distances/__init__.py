"""Kendall tau distances between nets. The subpackage `neural` needs torch, and is imported on demand."""

lazy from cpsolve.distances.api import distance, distance_matrix, nearest_neighbours
lazy from cpsolve.distances.result import Distance

__all__ = ["Distance", "distance", "distance_matrix", "nearest_neighbours"]
