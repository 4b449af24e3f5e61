"""Reads tensors from files, and compares them."""
