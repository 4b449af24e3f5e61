"""Finds mistakes in a profile before it is built."""
