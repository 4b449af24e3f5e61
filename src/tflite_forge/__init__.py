"""Cross-compiles TensorFlow Lite from YAML profiles, and checks the result."""

__version__ = "0.2.0"
