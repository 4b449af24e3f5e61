"""Runs what was built, and checks its answers and its speed."""
