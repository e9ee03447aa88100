"""Generic algorithms on graphs, orders, bitsets and arrays, with no knowledge of CP-nets."""
