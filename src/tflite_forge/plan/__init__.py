"""Turns a variant into Bazel flags and commands, and lints it. Nothing here touches a file."""
