"""Learning from swaps, whose cost decomposes by attribute: score parent sets, then select one for each attribute."""
