"""Checks, without running them, whether binaries will load and run on a board and a system."""
