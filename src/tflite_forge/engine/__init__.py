"""Containers: two engines behind one small interface."""
