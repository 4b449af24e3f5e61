"""Lays out the workspace, drives Bazel, and collects what it built."""
