"""The model that is measured when the user names none."""

from pathlib import Path

from tflite_forge.cache import Cache
from tflite_forge.files import write_atomically
from tflite_forge.verify.models.realistic import realistic_model


def default_model(cache: Cache) -> Path:
    path = cache.area("models") / "mobilenet-v1-float.tflite"
    content = realistic_model("float")
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)
    return path
