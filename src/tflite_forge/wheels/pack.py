"""Writes reproducible wheels: a build's extension module, and the wheels with LiteRT's names."""

import stat
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from wheel.wheelfile import WheelFile

from tflite_forge import __version__
from tflite_forge.audit.elf.file import read_elf
from tflite_forge.audit.rules.versions import oldest_glibc
from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import ShippedFile
from tflite_forge.config.catalog import COMMAND_LINE
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import Platform, python_tag
from tflite_forge.config.products import Role
from tflite_forge.config.variant import Variant
from tflite_forge.plan.plan import WHEELS, BuildPlan, Output

RUNTIME = "tflite-runtime"
ALIAS = "tflite-forge-litert-alias"
_PACKAGE = "tflite_runtime"
_ABOUT_RUNTIME = """\
TensorFlow Lite {tensorflow} for Python, built by tflite-forge. It is not Google's build.
"""
_ABOUT_SELECTION = """
This is a selective build. It has only the operators and tensor types of these models: {models}.
"""
_ABOUT_ALIAS = """\
Lets programs that import `ai_edge_litert.interpreter` run on tflite-forge's `tflite_runtime`.

This package is not Google's, and holds no part of LiteRT. Do not install it beside Google's
`ai-edge-litert`, since both install the folder `ai_edge_litert`.
"""
_ABOUT_STAND_IN = """\
Satisfies a requirement for `ai-edge-litert` on 32-bit systems and musl, where Google has no wheel.

This package is not Google's. It is empty, and only requires tflite-forge's alias and runtime.
"""
# `release` changes only the metadata, so the version has to be read from there.
_INIT = """\
__git_version__ = "v{tensorflow}"


def __getattr__(name):
    if name != "__version__":
        raise AttributeError(f"module {{__name__!r}} has no attribute {{name!r}}")
    from importlib import metadata

    try:
        return metadata.version("tflite-runtime")
    except metadata.PackageNotFoundError:
        return "{version}"
"""


@dataclass(frozen=True)
class Distribution:
    """A wheel's metadata."""

    name: str
    version: str
    summary: str
    # In Markdown.
    description: str
    requires: Sequence[str]
    python: str


def pack_wheels(
    forge: Forge, plan: BuildPlan, folder: Path, files: Sequence[ShippedFile]
) -> tuple[ShippedFile, ...]:
    """Replaces the loose Python files in `folder` with wheels. Returns the new list of files."""
    loose = [file for file in files if file.path.startswith(f"{WHEELS}/")]
    package = {Path(it.path).name: (folder / it.path).read_bytes() for it in loose if not it.owner}
    licenses = {
        file.path.partition("/")[2]: (folder / file.path).read_bytes()
        for file in files
        if file.kind == "license"
    }
    module = next(output for output in plan.outputs if output.is_python_module)
    owner, budgets = module.product.name, plan.variant.profile.size_budgets

    def shipped(path: Path, role: Role) -> ShippedFile:
        path.chmod(0o755)
        return ShippedFile(
            path=f"{WHEELS}/{path.name}",
            kind="product",
            sha256=file_digest(path),
            size=path.stat().st_size,
            owner=owner,
            role=role,
            size_budget=budgets.get(owner) if role == "wheel" else None,
        )

    wheels = [shipped(_runtime_wheel(plan.variant, folder, module, package, licenses), "wheel")]
    wheels.append(shipped(_alias_wheel(forge, plan.variant, folder), "wheel-alias"))
    for file in loose:
        (folder / file.path).unlink()
    return tuple(sorted({*files, *wheels} - {*loose}, key=lambda file: file.path))


def _version(variant: Variant) -> str:
    return f"{variant.source.tensorflow}+forge.{__version__}"


def _runtime_wheel(
    variant: Variant,
    folder: Path,
    module: Output,
    package: dict[str, bytes],
    licenses: dict[str, bytes],
) -> Path:
    assert variant.source.python
    version, binary, python = (
        _version(variant),
        folder / module.shipped,
        variant.source.python.oldest,
    )
    init = _INIT.format(version=version, tensorflow=variant.source.tensorflow)
    files = package | {"__init__.py": init.encode(), module.file: binary.read_bytes()}
    about = _ABOUT_RUNTIME.format(tensorflow=variant.source.tensorflow)
    if models := dict.fromkeys(Path(it.path).name for it in variant.profile.model_entries):
        about += _ABOUT_SELECTION.format(models=", ".join(models))
    distribution = Distribution(
        RUNTIME,
        version,
        "TensorFlow Lite's interpreter, built by tflite-forge",
        about,
        [f"numpy>={variant.source.python.numpy}"],
        f">={python}",
    )
    platform = variant.platform
    tag = f"{python_tag(python)}-abi3-{_policy(platform, binary)}_{platform.wheel_arch}"
    members = {f"{_PACKAGE}/{name}": content for name, content in files.items()}
    return write_wheel(folder / WHEELS, distribution, tag, members, licenses)


def _policy(platform: Platform, module: Path) -> str:
    if platform.system.musl:
        return "musllinux_{}_{}".format(*version_tuple(platform.system.musl))
    # pip takes no manylinux wheel on ARMv6.
    glibc = None if platform.arch == "armv6" else oldest_glibc([read_elf(module)])
    return "manylinux_{}_{}".format(*glibc) if glibc else "linux"


def _alias_wheel(forge: Forge, variant: Variant, folder: Path) -> Path:
    source = forge.catalog.data("toolchains/python/ai_edge_litert", COMMAND_LINE)
    files = {f"{source.name}/{path.name}": path.read_bytes() for path in source.glob("*.py")}
    distribution = Distribution(
        ALIAS,
        _version(variant),
        "Offers tflite_runtime as ai_edge_litert.interpreter. Not Google's package",
        _ABOUT_ALIAS,
        [f"{RUNTIME}=={_version(variant)}"],
        ">=3.8",
    )
    return write_wheel(folder / WHEELS, distribution, "py3-none-any", files, {})


def write_wheel(
    folder: Path,
    distribution: Distribution,
    tag: str,
    files: Mapping[str, bytes],
    licenses: Mapping[str, bytes],
) -> Path:
    """Writes a wheel whose bytes depend only on the arguments."""
    stem = f"{distribution.name.replace('-', '_')}-{distribution.version}"
    dist_info = {f"licenses/{name}": text for name, text in licenses.items()}
    dist_info["WHEEL"] = _headers(
        ("Wheel-Version", "1.0"),
        ("Generator", f"tflite-forge {__version__}"),
        ("Root-Is-Purelib", str(tag.endswith("-any")).lower()),
        ("Tag", tag),
    )
    dist_info["METADATA"] = _headers(
        ("Metadata-Version", "2.4"),
        ("Name", distribution.name),
        ("Version", distribution.version),
        ("Summary", distribution.summary),
        ("Requires-Python", distribution.python),
        *(("Requires-Dist", it) for it in distribution.requires),
        *(("License-File", it) for it in sorted(licenses)),
        ("Description-Content-Type", "text/markdown"),
    )
    dist_info["METADATA"] += f"\n{distribution.description}".encode()
    members = [*sorted(files.items())]
    members += [(f"{stem}.dist-info/{name}", text) for name, text in sorted(dist_info.items())]
    return _write_members(folder / f"{stem}-{tag}.whl", members)


def with_version(wheel: Path, version: str, folder: Path) -> Path:
    """Copies one of our wheels into `folder` under another version. Only its metadata changes."""
    name, old, tag = wheel.name.split("-", 2)
    old_info, new_info = (f"{name}-{it}.dist-info/" for it in (old, version))
    with ZipFile(wheel) as source:
        members = {it.replace(old_info, new_info): source.read(it) for it in source.namelist()}
    del members[f"{new_info}RECORD"]
    metadata = f"{new_info}METADATA"
    members[metadata] = members[metadata].replace(old.encode(), version.encode())
    return _write_members(folder / f"{name}-{version}-{tag}", members.items())


def litert_stand_in(runtime: Path) -> Path:
    """Writes an empty `ai-edge-litert` beside a runtime wheel, for the same platform only."""
    _, version, tag = runtime.stem.split("-", 2)
    summary = "Installs tflite-forge's runtime in place of LiteRT. Not Google's package"
    requires = [f"{ALIAS}=={version}"]
    distribution = Distribution(
        "ai-edge-litert", version, summary, _ABOUT_STAND_IN, requires, ">=3.8"
    )
    return write_wheel(runtime.parent, distribution, tag, {}, {})


def _write_members(path: Path, members: Iterable[tuple[str, bytes]]) -> Path:
    with _ReproducibleWheelFile(path, "w") as wheel:
        for name, content in members:
            wheel.writestr(name, content)
    return path


class _ReproducibleWheelFile(WheelFile):  # type: ignore[misc]
    """Gives every member a fixed time. WheelFile would use the current time for RECORD."""

    def writestr(self, name: str, content: bytes | str, *_: object) -> None:
        member = ZipInfo(name)
        member.compress_type = ZIP_DEFLATED
        member.external_attr = (stat.S_IFREG | (0o755 if name.endswith(".so") else 0o644)) << 16
        super().writestr(member, content)


def _headers(*fields: tuple[str, str]) -> bytes:
    return "".join(f"{key}: {value}\n" for key, value in fields).encode()
