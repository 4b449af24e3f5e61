"""Turns a model and its settings into inputs, expected outputs and tolerances."""
