"""One driver for each kind of product that can run a model."""
