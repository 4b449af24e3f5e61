"""Parity: compares a build's outputs with the reference, and explains wrong ones."""
