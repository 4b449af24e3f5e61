"""Lays out the workspace, runs Bazel in a container, and collects what it built.

Start with `Builder` in container.py. lean.py and upstream.py implement it, and select.py picks one.
"""
