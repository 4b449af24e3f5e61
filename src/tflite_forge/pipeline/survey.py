"""How far a profile has been proven: by its author, and on this machine."""

from tflite_forge.config.forge import Forge
from tflite_forge.config.variant import Variant
from tflite_forge.errors import InputError

_PROVEN = {
    "run": "built and run",
    "rendered": "only rendered and checked",
    "no": "not stated",
}


def survey(forge: Forge, variant: Variant) -> dict[str, str]:
    profile = variant.profile
    return {
        "name": profile.name,
        "arch": profile.arch,
        "board": profile.board,
        "system": profile.system,
        "source": profile.source,
        "toolchain": profile.toolchain,
        "proven": _PROVEN[profile.proven],
        "here": _here(forge, profile.name),
        "description": profile.description,
    }


def _here(forge: Forge, name: str) -> str:
    if not (forge.artifacts / name).is_dir():
        return "-"
    from tflite_forge.build.manifest import Artifacts
    from tflite_forge.checks import load_records, overall

    try:
        artifacts = Artifacts.open(forge.artifacts / name)
        records = [it for it in load_records(artifacts.folder) if it.digests == artifacts.digests]
    except InputError:
        return "damaged"
    return f"smoke {overall(record.state for record in records if record.kind == 'smoke')}"
