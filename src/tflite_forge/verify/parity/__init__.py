"""Holds the answers of a build against the reference, and names the cause of wrong ones."""
