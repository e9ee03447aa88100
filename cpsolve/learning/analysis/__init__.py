"""Analysis of a learning problem: backbones, model enumeration, Pareto fronts and sample complexity."""
