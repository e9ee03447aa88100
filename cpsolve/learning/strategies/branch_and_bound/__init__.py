"""Branch and bound over dependency graphs and the value orders of their CPT rows, for small outcome spaces."""
