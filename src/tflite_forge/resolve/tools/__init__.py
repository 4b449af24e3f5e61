"""Bazel, the NDK and root file systems."""
