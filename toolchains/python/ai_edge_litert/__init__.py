"""Another name for tflite-forge's tflite_runtime. It is not Google's LiteRT."""

import tflite_runtime


def __getattr__(name):
    # Looking up the version is slow on a Pi, so it is not done on import.
    if name != "__version__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return tflite_runtime.__version__
