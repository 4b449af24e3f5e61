"""Generates test models: seeded random graphs with their expected outputs, and fixed networks."""
