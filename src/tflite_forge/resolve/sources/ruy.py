"""Chooses between ruy's source and Debian's prebuilt ruy, and remembers a failed download."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tflite_forge.base.files import value_digest, write_atomically
from tflite_forge.config.forge import Forge
from tflite_forge.config.variant import Variant
from tflite_forge.resolve.components import Substitution
from tflite_forge.resolve.declared import RUY
from tflite_forge.resolve.network.download import Unavailable
from tflite_forge.resolve.sources.trees import ResolvedTree

# After a failed download, builds use the fallback for this long without waiting for the network.
MEMORY_SECONDS = 24 * 3600


def ruy_or_fallback(
    forge: Forge, variant: Variant, fetch: Callable[[Forge], ResolvedTree], *, ask_again: bool
) -> ResolvedTree | Substitution:
    """ruy's source if `fetch` can get it, or else a record that the prebuilt ruy replaces it."""
    marker = failure_marker(forge, variant)
    is_recent = marker.exists() and time.time() - marker.stat().st_mtime < MEMORY_SECONDS
    remembered = is_recent and not ask_again
    try:
        # An offline fetch still finds an archive that the user has supplied since the failure.
        tree = fetch(replace(forge, offline=True) if remembered else forge)
    except Unavailable as failure:
        if not remembered and not forge.offline:
            if not failure.is_temporary:
                write_atomically(marker, failure.message)
            forge.reporter.note(failure.message)
        return prebuilt_instead(variant)
    marker.unlink(missing_ok=True)
    return tree


def failure_marker(forge: Forge, variant: Variant) -> Path:
    """The file in the cache whose age says when ruy's download last failed."""
    pins = [origin.pin for origin in variant.source.trees[RUY].origins]
    return forge.cache.area("choices") / f"ruy-unavailable-{value_digest(pins)[:16]}"


def prebuilt_instead(variant: Variant) -> Substitution:
    return Substitution(
        wanted="ruy built from source",
        used="Debian's prebuilt ruy",
        reason="ruy's source could not be downloaded; --refresh tries again",
        consequence="its NEON kernels are tflite-forge's, and not ruy's own assembly"
        if variant.profile.arch == "armv7"
        else "it is not the ruy commit that TensorFlow pins",
    )
