"""Computes the expected outputs with LiteRT, in a child process."""
