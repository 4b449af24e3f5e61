"""Data sets: their samples and labels, and the outputs that the reference gives for them."""
