"""Exposes tflite-forge's tasks to `invoke`."""

from tflite_forge.cli import namespace

__all__ = ["namespace"]
