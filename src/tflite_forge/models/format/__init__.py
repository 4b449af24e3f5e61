"""Reads and edits .tflite files."""
