"""Cross-compiles TensorFlow Lite from YAML profiles, and proves the result."""

__version__ = "0.1.0"
