"""Loads profiles from text."""

import pytest

from tflite_forge.config.catalog import Catalog
from tflite_forge.config.variant import load_variant
from tflite_forge.config.yaml_files import ConfigError


def load(forge, content, *overrides, **others):
    """`content` becomes the profile `mine`; each keyword becomes another profile."""
    for name, text in (others | {"mine": content}).items():
        path = forge.catalog.project / f"configs/profiles/{name}.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_variant(Catalog(forge.catalog.project), "mine", overrides)


def problems(forge, content, *overrides, **others):
    with pytest.raises(ConfigError) as caught:
        load(forge, content, *overrides, **others)
    return [str(it).removeprefix("configs/profiles/") for it in caught.value.problems]
