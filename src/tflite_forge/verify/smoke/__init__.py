"""Smoke: checks that a binary loads on a device and computes the right outputs."""
