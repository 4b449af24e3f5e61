"""Everything about this machine that a build or a check depends on."""

from collections.abc import Iterator

from tflite_forge.build.container import jobs_that_fit
from tflite_forge.config.forge import Forge
from tflite_forge.engine.select import open_engine
from tflite_forge.errors import EnvironmentFault
from tflite_forge.resolve.host import Requirement, basics, extras


def examine(forge: Forge) -> Iterator[Requirement]:
    yield from basics(forge.cache)
    engines = {name: _engine(forge, name) for name in ("embedded", "docker")}
    for name, (works, detail, fix) in engines.items():
        either_works = any(works for works, _, _ in engines.values())
        yield Requirement(f"{name} engine", works, detail, fix, optional=either_works)
    yield from extras()


def _engine(forge: Forge, name: str) -> tuple[bool, str, str]:
    try:
        cores, memory = open_engine(name, forge.cache, forge.reporter).resources()
    except EnvironmentFault as fault:
        return False, fault.message, fault.fix
    jobs = jobs_that_fit(cores, memory)
    return True, f"{cores} cores and {memory / 1e9:.1f} GB, so {jobs} jobs", ""
