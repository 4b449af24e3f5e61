"""The model that is measured when the user names none."""

from pathlib import Path

from tflite_forge.cache import Cache
from tflite_forge.files import write_atomically
from tflite_forge.verify.models.realistic import mobilenet


def default_model(cache: Cache) -> Path:
    """Small enough for qemu, and to fit between two interruptions on a busy machine."""
    path = cache.area("models") / "mobilenet-v1-0.5-128.tflite"
    content = mobilenet("float", width=0.5, size=128)
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)
    return path
