"""lock and fetch."""

from pathlib import Path

from invoke.context import Context

from tflite_forge.cli.options import PROFILE, Option
from tflite_forge.cli.task import command

_PROFILES = PROFILE.unless_given("the whole matrix")


@command("--profile rpi3-ruy --strict", profile=_PROFILES)
def lock(
    context: Context,
    profile: list[str] | None = None,
    set_: list[str] | None = None,
    select: list[str] | None = None,
    strict: bool = False,
    refresh: bool = False,
    offline: bool = False,
    json: bool = False,
) -> None:
    """Record every input of a build in locks/, for `build --locked`."""
    import os

    from tflite_forge.api.arguments import profile_names
    from tflite_forge.cli import output
    from tflite_forge.cli.console import open_forge
    from tflite_forge.pipeline.locking import write_lock
    from tflite_forge.pipeline.matrix import choose_cells
    from tflite_forge.resolve.inputs import ResolveOptions

    forge = open_forge(offline=offline)
    written = []
    for cell in choose_cells(forge, profile_names(profile or ()), set_ or (), select or ()):
        it = write_lock(forge, cell, ResolveOptions({}, strict, refresh))
        written.append({"build": it.lock.build, "path": it.path, "changes": it.changes})
        for substitution in it.lock.substitutions:
            forge.reporter.note(f"SUBSTITUTED: {substitution.used} for {substitution.wanted}")
        if not json:
            state = "new" if it.changes is None else "changed" if it.changes else "unchanged"
            packages = sum(len(component.packages) for component in it.lock.components)
            counts = f"{len(it.lock.components)} inputs, {packages} packages"
            output.say(f"{os.path.relpath(it.path)}: {state} ({counts})")
            output.table([(change,) for change in it.changes or ()], "  ")
    if json:
        output.write_json({"locks": written})


@command(
    "--profile rpi3-ruy --locked --bundle inputs.tar",
    profile=_PROFILES,
    bundle=Option(
        "Also write it all to this .tar, .tar.gz or .tar.xz, for `build --bundle`", "inputs.tar"
    ),
    from_bundle=Option("Fill the cache from this archive instead of the network", "inputs.tar"),
)
def fetch(
    context: Context,
    profile: list[str] | None = None,
    set_: list[str] | None = None,
    select: list[str] | None = None,
    bundle: str = "",
    from_bundle: str = "",
    locked: bool = False,
    strict: bool = False,
    refresh: bool = False,
    offline: bool = False,
    engine: str = "",
    json: bool = False,
) -> None:
    """Download all that a build and its checks need, and build nothing."""
    from tflite_forge.api.arguments import profile_names
    from tflite_forge.base.files import file_digest
    from tflite_forge.cli import output
    from tflite_forge.cli.console import open_forge
    from tflite_forge.pipeline import fetch as pipeline
    from tflite_forge.pipeline.matrix import choose_cells
    from tflite_forge.resolve.bundle import compression, load_bundle, write_bundle

    forge, path = open_forge(offline=offline or bool(from_bundle)), Path(bundle)
    if bundle:
        compression(path)
    names = list(load_bundle(forge, Path(from_bundle)).builds) if from_bundle else []
    fetched = []
    if not from_bundle or profile or select or set_ or bundle or locked:
        fetched = [
            pipeline.fetch(forge, it, locked=locked, strict=strict, refresh=refresh, engine=engine)
            for it in choose_cells(forge, profile_names(profile or ()), set_ or (), select or ())
        ]
        names = [it.name for it in fetched]
    substitutions = [
        f"{build.name}: {it.used} for {it.wanted}"
        for build in fetched
        for it in build.inputs.substitutions
    ]
    lines = [f"The cache holds what is needed for {', '.join(names)}"]
    lines += [f"SUBSTITUTED in {it}" for it in substitutions]
    report: dict[str, object] = {"builds": names, "substitutions": substitutions}
    if bundle:
        with forge.reporter.stage("bundle"):
            write_bundle(forge, path, names, (item for it in fetched for item in it.items))
        size, digest = path.stat().st_size, file_digest(path)
        report |= {"bundle": bundle, "size": size, "sha256": digest}
        lines.append(f"{bundle}: {output.size_text(size)}, sha256 {digest}")
    if json:
        output.write_json(report)
    else:
        output.say("\n".join(lines))
