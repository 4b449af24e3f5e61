"""Errors, files, processes, the cache, git and credentials: what every package uses."""
