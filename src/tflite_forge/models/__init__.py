"""Reads, writes and generates .tflite models, and computes their expected outputs."""
