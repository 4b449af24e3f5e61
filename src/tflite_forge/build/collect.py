"""Copies the built products into an artifact folder, with their libraries, headers and licenses."""

import posixpath
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tflite_forge.base.dt_needed import with_needed
from tflite_forge.base.errors import BuildFailed
from tflite_forge.base.files import file_digest, remove
from tflite_forge.build.container import Builder
from tflite_forge.build.manifest import ShippedFile
from tflite_forge.config.model_spec import ModelEntry
from tflite_forge.config.platforms import ANDROID_ABI, TRIPLE
from tflite_forge.config.profile import Profile
from tflite_forge.engine.base import Engine
from tflite_forge.plan.plan import STATE, WHEELS, Output

_INCLUDE = re.compile(rb'^\s*#\s*include\s+["<]([^">]+)[">]', re.MULTILINE)
# The libraries that TFLite's public headers include, as folders below Bazel's repositories.
_LIBRARY_FOLDERS = ("flatbuffers/include", "com_google_absl")
_LICENSE_FILES = ("LICENSE*", "COPYING*", "NOTICE*", "readme2d.txt", "share/doc/*/copyright")
# Copies each product and moves its symbols into a .debug file. The arguments are the binutils
# prefix, and then pairs of a built file and the name of its copy.
_SPLIT = """
tools=$1; shift
while [ $# -gt 0 ]; do
  cp -L --no-preserve=mode "$1" "$2"
  if [ "$(head -c 4 "$2" | tail -c 3)" = ELF ]; then
    "${tools}objcopy" --only-keep-debug "$2" "$2.debug"
    "${tools}objcopy" --strip-unneeded --add-gnu-debuglink="$2.debug" "$2"
  fi
  shift 2
done
"""


def collect(builder: Builder, engine: Engine, folder: Path) -> tuple[ShippedFile, ...]:
    """Fills `folder` after a build, and returns the manifest's list of files."""
    plan = builder.plan
    shipment = _Shipment(folder, plan.variant.profile.size_budgets)
    split = _split_symbols(builder, engine)
    for output in plan.outputs:
        product = output.product
        fields = {"owner": product.name, "role": product.role, "exports": product.exports}
        shipment.add(split / output.file, output.shipped, kind="product", **fields)
        if (symbols := split / f"{output.file}.debug").exists():
            shipment.add(symbols, f"debug/{symbols.name}", kind="debug", owner=product.name)
        headers = _header_closure(output, builder.workspace, builder.repositories)
        for header, original in headers.items():
            path = f"include/{Path(header).name if product.flat_headers else header}"
            shipment.add(original, path, kind="header", owner=product.name)
    remove(split)
    _add_runtime_libraries(builder, shipment)
    if module := plan.variant.python_module:
        for name, path in module.files.items():
            shipment.add(builder.workspace / path, f"{WHEELS}/{name}", kind="header")
    for owner, text in _licenses(builder):
        shipment.add(text, f"licenses/{owner}/{text.name}", kind="license", owner=owner)
    for file, place in _model_paths(plan.variant.profile).items():
        shipment.add(Path(file), place, kind="model")
    shipment.add(builder.run / "profile.bazelrc", f"{plan.variant.name}.bazelrc", kind="fragment")
    return tuple(shipment.files[path] for path in sorted(shipment.files))


def _model_paths(profile: Profile) -> dict[str, str]:
    """Maps the path of each model and input file to its path in the artifact folder."""
    paths: dict[str, str] = {}
    entries = profile.model_entries
    wanted = [(entry.path, "models") for entry in entries]
    wanted += [(file, "models/inputs") for entry in entries for file in entry.files[1:]]
    for number, (file, folder) in enumerate(wanted):
        name = Path(file).name
        while f"{folder}/{name}" in paths.values():
            name = f"{number}-{name}"
        paths.setdefault(file, f"{folder}/{name}")
    return paths


def shipped_entries(profile: Profile) -> tuple[ModelEntry, ...]:
    """The profile's models, with the paths that they have in the artifact folder."""
    paths = _model_paths(profile)
    return tuple(entry.with_paths(paths.__getitem__) for entry in profile.model_entries)


class _Shipment:
    """An artifact folder that is being filled, and the manifest entries of its files."""

    def __init__(self, folder: Path, budgets: dict[str, int]) -> None:
        self.folder = folder
        self.budgets = budgets
        self.files: dict[str, ShippedFile] = {}

    def add(self, original: Path, path: str, **fields: Any) -> Path:
        copy = self.folder / path
        if path not in self.files:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, copy)
            copy.chmod(0o755 if fields["kind"] in ("product", "runtime") else 0o644)
            self.files[path] = ShippedFile(
                path=path,
                sha256=file_digest(copy),
                size=copy.stat().st_size,
                size_budget=self.budgets.get(copy.name),
                **fields,
            )
        return copy


def _header_closure(output: Output, workspace: Path, repositories: Path) -> dict[str, Path]:
    """A product's headers and everything they include, keyed by the name used in #include."""
    roots = [workspace, *(repositories / folder for folder in _LIBRARY_FOLDERS)]
    found: dict[str, Path] = {}
    for name in output.headers:
        if not (root := _root_of(name, roots)):
            raise BuildFailed(
                f"The workspace has no {name}.", f"Correct the headers of {output.product.name}."
            )
        found[name] = root
    pending = list(found)
    for header in pending:
        # A library's includes of another library are optional, so they are not followed.
        visible = roots if found[header] == workspace else [found[header]]
        for included in map(bytes.decode, _INCLUDE.findall((found[header] / header).read_bytes())):
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(header), included))
            for name in (beside, included):
                if name not in found and (root := _root_of(name, visible)):
                    found[name] = root
                    pending.append(name)
    return {name: root / name for name, root in found.items()}


def _root_of(name: str, roots: Sequence[Path]) -> Path | None:
    if ".." in name.split("/") or name.startswith("/"):
        return None
    return next((root for root in roots if (root / name).is_file()), None)


def _split_symbols(builder: Builder, engine: Engine) -> Path:
    folder = builder.state / "collected"
    remove(folder)
    folder.mkdir()
    tools = f"/usr/bin/{TRIPLE[builder.plan.variant.profile.arch]}-"
    pairs = [it for o in builder.plan.outputs for it in (f"{STATE}/bazel-bin/{o.built}", o.file)]
    script = f"cd {STATE}/collected\n{_SPLIT}"
    status, output = engine.capture(builder.job("sh", "-ec", script, "sh", tools, *pairs))
    if status:
        raise BuildFailed(
            f"Bazel succeeded, but a product could not be collected: {output.strip()}",
            "If a label's output has another name than the label, give it as the product's `file`.",
        )
    return folder


def _needed(path: Path) -> list[str]:
    from elftools.elf.dynamic import DynamicSection
    from elftools.elf.elffile import ELFFile

    with path.open("rb") as stream:
        if stream.read(4) != b"\x7fELF":
            return []
        section = ELFFile(stream).get_section_by_name(".dynamic")
        tags = section.iter_tags("DT_NEEDED") if isinstance(section, DynamicSection) else ()
        return [getattr(tag, "needed") for tag in tags]  # noqa: B009


def _add_runtime_libraries(builder: Builder, shipment: _Shipment) -> None:
    """Adds libraries that products need and the system lacks. The audit reports any not found."""
    system = builder.plan.variant.platform.system

    def ship(_: Path, name: str) -> Path | None:
        if name in system.libraries or f"lib/{name}" in shipment.files or "/" in name:
            return None
        for owner, library in _providers(builder, name):
            return shipment.add(library, f"lib/{name}", kind="runtime", owner=owner)
        return None

    products = [shipment.folder / it.path for it in shipment.files.values() if it.kind == "product"]
    with_needed(products, _needed, ship)


def _providers(builder: Builder, name: str) -> Iterator[tuple[str, Path]]:
    """Each copy of a shared library in the sysroot or the NDK, with the package that owns it."""
    inputs, arch = builder.inputs, builder.plan.variant.profile.arch
    if inputs.sysroot and (path := inputs.sysroot.path / "usr/lib" / TRIPLE[arch] / name).exists():
        stem = name.partition(".so")[0].lower()
        packages = (it.name for it in inputs.sysroot.packages)
        yield next((it for it in packages if re.match(rf"{re.escape(stem)}-?\d", it)), stem), path
    if inputs.ndk:
        triple = "arm-linux-androideabi" if arch == "armv7" else f"{arch}-linux-android"
        for folder in (
            f"sources/cxx-stl/llvm-libc++/libs/{ANDROID_ABI[arch]}",
            f"toolchains/llvm/prebuilt/linux-x86_64/sysroot/usr/lib/{triple}",
        ):
            if (path := inputs.ndk.folder / folder / name).exists():
                yield "ndk", path


def _licenses(builder: Builder) -> Iterator[tuple[str, Path]]:
    """The license files of every input, with their owners, whether or not it was linked in."""
    inputs, source = builder.inputs, builder.plan.variant.source
    folders = {tree.component.name: tree.folder for tree in (*inputs.trees, *inputs.overlays)}
    if inputs.ndk:
        folders["ndk"] = inputs.ndk.folder
    folders |= builder.dependency_folders()
    for owner, folder in folders.items():
        for pattern in _LICENSE_FILES:
            yield from ((owner, path) for path in sorted(folder.glob(pattern)) if path.is_file())
    if inputs.sysroot:
        groups = source.sysroots.values()
        lists = (names for it in groups for names in (it.include, it.alone, *it.borrowed.values()))
        for name in sorted({name for names in lists for name in names}):
            if (path := inputs.sysroot.path / "usr/share/doc" / name / "copyright").is_file():
                yield name, path
    if inputs.python_headers:
        for path in sorted(inputs.python_headers.path.glob("usr/share/doc/*-dev/copyright")):
            yield path.parent.name, path
    if inputs.zig:
        yield from ((it.parent.name, it) for it in sorted(inputs.zig.folder.glob("licenses/*/*")))
