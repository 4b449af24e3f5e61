"""Writes, reads and evaluates .tflite models on this machine."""
