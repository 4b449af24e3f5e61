"""Seeded random graphs, each with its inputs, its right outputs and how far they may be off."""
