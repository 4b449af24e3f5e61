"""Leads from a board and the system on it to the profile to build."""

from collections.abc import Sequence
from dataclasses import dataclass

from tflite_forge.base.errors import InputError
from tflite_forge.config.catalog import Catalog
from tflite_forge.config.fields import Arch, version_tuple
from tflite_forge.config.platforms import Board, System
from tflite_forge.config.variant import Variant, load_variant

_WHEEL = "products=tflite_runtime"


@dataclass(frozen=True)
class Advice:
    boards: tuple[str, ...]
    arch: str
    system: str
    # What to type after --profile.
    library: str
    wheel: str
    note: str = ""


def advise(
    catalog: Catalog, variants: Sequence[Variant], board: str = "", system: str = ""
) -> list[Advice]:
    """Without `board` it covers every Pi, and without `system` their usual systems."""
    boards = (
        [catalog.get(Board, board)] if board else [it for it in catalog.every(Board) if it.family]
    )
    starts: dict[tuple[Arch, str], list[str]] = {}
    for it in boards:
        for arch, cpu in it.arches.items():
            if cpu.profile:
                starts.setdefault((arch, cpu.profile), []).append(it.name)
    systems = [catalog.get(System, system)] if system else _usual_systems(catalog, boards)
    if (board and not starts) or any(it.os != "linux" for it in systems):
        raise InputError(
            f"There is no advice for {' with '.join(filter(None, [board, system]))}.",
            "Run `profiles` alone, which lists them all.",
        )
    advice = []
    for (arch, name), names in starts.items():
        start = load_variant(catalog, name)
        python = start.source.python.oldest if start.source.python else "0"
        for on in systems:
            library = _choose(catalog, variants, start, on)
            wheel = _choose(catalog, variants, start, on, _WHEEL)
            is_old = version_tuple(on.python or python) < version_tuple(python)
            note = f"install Python {python} or later first" if is_old else ""
            advice.append(Advice(tuple(names), arch, on.name, library, wheel, note))
    return sorted(advice, key=lambda it: (not it.arch.startswith("armv"), it.arch))


def _usual_systems(catalog: Catalog, boards: Sequence[Board]) -> list[System]:
    """The newest first. Debian's own have the same advice as Raspberry Pi OS."""
    other = "debian-" if any(it.family for it in boards) else "raspios-"
    linux = (it for it in catalog.every(System) if it.os == "linux")
    return sorted((it for it in linux if not it.name.startswith(other)), key=_age, reverse=True)


def _age(system: System) -> tuple[int, ...]:
    return version_tuple(system.libc_version)


def _choose(
    catalog: Catalog, variants: Sequence[Variant], start: Variant, system: System, *more: str
) -> str:
    """The profile that is `start` for the newest system that fits, or else the options for one."""
    fitting = [
        it
        for it in variants
        if (own := it.platform.system).libc == system.libc and _age(own) <= _age(system)
        if (it.profile.arch, it.source.name) == (start.profile.arch, start.source.name)
    ]
    for it in sorted(fitting, key=lambda it: _age(it.platform.system), reverse=True):
        wanted = load_variant(catalog, start.name, [f"system={it.profile.system}", *more])
        if _settings(it) == _settings(wanted):
            return it.name
    if more:
        return f"{_choose(catalog, variants, start, system)} --set {_WHEEL}"
    return f"{start.name} --set system={system.name}"


def _settings(variant: Variant) -> dict[str, object]:
    return variant.profile.model_dump(exclude={"name", "description", "proven"})
