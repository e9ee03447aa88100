"""The minimum-weight feedback vertex set of an explicit graph: annealing for upper bounds, and an LP for lower ones."""
