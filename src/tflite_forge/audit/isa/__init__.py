"""Finds the ARM instructions that a CPU lacks."""
