"""The builds and libraries that bench compares, each with the product and setups to measure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.audit.packages.wheels import is_wheel, python_of, wheel_tags
from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts, by_name
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import System
from tflite_forge.config.products import Role
from tflite_forge.request.checking import BenchRequest
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.drivers.products import require_product
from tflite_forge.run.foreign import default_system, open_library
from tflite_forge.run.setups import BUILTIN, DEFAULT, Setup
from tflite_forge.verify.setups import named_delegates, setups_for, why_not_applicable

_PREFERRED: tuple[Role, ...] = ("benchmark", "tflite-c", "wheel")


@dataclass(frozen=True, eq=False)
class Entrant:
    name: str
    binaries: Binaries
    role: Role
    setups: list[Setup]
    # None for a library from elsewhere.
    artifacts: Artifacts | None = None


def open_entrants(
    forge: Forge, builds: Sequence[Artifacts], request: BenchRequest
) -> list[Entrant]:
    """The builds come first. Beside a library, they run through the same kind of product."""
    libraries = list(_libraries(forge, builds, request))
    kinds = dict.fromkeys(it.role for it in libraries)
    entrants = []
    for name, artifacts in by_name(builds).items():
        binaries = Binaries.of_build(artifacts, forge.catalog)
        binaries = binaries.with_plugin(request.delegate_library, request.delegate_options)
        alike = [role for role in kinds if role in binaries.by_role]
        usual = [role for role in _PREFERRED if role in binaries.by_role][:1] or _PREFERRED[:1]
        roles: Sequence[Role] = ["wheel"] if request.wheel else alike or usual
        for role in roles:
            require_product(name, binaries, role)
            setups = setups_for(name, binaries, role, request)
            entrants.append(Entrant(name, binaries, role, setups, artifacts))
    return entrants + libraries


def _libraries(
    forge: Forge, builds: Sequence[Artifacts], request: BenchRequest
) -> Iterator[Entrant]:
    own = builds[0].manifest.platform if builds else None
    board = request.board or (own.board.name if own else "")
    usual = own.system.name if own else default_system(forge, board)
    # forge compiles a runner only for Linux.
    shipped = builds[0].with_role("runner") if own and own.system.os != "linux" else None
    runner = builds[0].folder / shipped.path if shipped else None
    for path, name in short_names(request.libraries, taken=[*by_name(builds)]).items():
        if not path.is_file():
            raise InputError(f"There is no file {path}.", "Give a wheel or a shared library.")
        system = request.system or _system_for(forge, path, usual)
        binaries = open_library(forge, path, board, system, runner)
        if own and binaries.platform.arch != own.arch and not (request.board or request.system):
            raise InputError(
                f"{path} is for {binaries.platform.arch}, and {builds[0].manifest.profile} for "
                f"{own.arch}, so they need different systems.",
                f"Choose a profile that matches. To compare them anyway, add --board {board}.",
            )
        binaries = binaries.with_plugin(request.delegate_library, request.delegate_options)
        [role] = binaries.by_role
        if role == "speech":
            raise InputError(f"{path} is a speech library.", "Give a wheel or libtensorflowlite_c.")
        # A stock C library cannot turn its default delegate off, and a wheel can choose no other.
        wanted = (BUILTIN, DEFAULT) if role == "wheel" else (DEFAULT, *binaries.built_with)
        wanted = named_delegates(request) or wanted
        usable = tuple(it for it in wanted if not why_not_applicable(it, binaries, role))
        options = request.model_copy(update={"delegates": usable or (DEFAULT,)})
        yield Entrant(name, binaries, role, setups_for(name, binaries, role, options))


def short_names(paths: Sequence[Path], taken: Sequence[str] = ()) -> dict[Path, str]:
    """Names each file by its name, a wheel without its tags, or by its path where two match."""
    names = {it: "-".join(it.name.split("-")[:2]) if is_wheel(it) else it.name for it in paths}
    every = [*names.values(), *taken]
    return {path: name if every.count(name) == 1 else str(path) for path, name in names.items()}


def _system_for(forge: Forge, path: Path, usual: str) -> str:
    """A wheel for one Python needs a system that has it. One of the usual family is preferred."""
    python = python_of(wheel_tags(path.name)) if is_wheel(path) else ""
    having = [it for it in forge.catalog.every(System) if it.python == python and it.debian_suite]
    if not having or forge.catalog.get(System, usual).python == python:
        return usual
    return max(having, key=lambda it: it.name.split("-")[0] == usual.split("-")[0]).name
