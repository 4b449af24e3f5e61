"""Smoke, parity and bench. Each decides which runs to make, and checks their results."""
