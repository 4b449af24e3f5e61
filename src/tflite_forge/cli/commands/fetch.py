"""The fetch command."""

from tflite_forge.base.files import file_digest
from tflite_forge.base.units import size_text
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, write_json
from tflite_forge.pipeline.fetch import fetch
from tflite_forge.pipeline.matrix import choose_cells
from tflite_forge.request.building import FetchRequest
from tflite_forge.resolve.bundle import compression, load_bundle, write_bundle


def run(request: FetchRequest) -> None:
    forge, bundle = open_forge(offline=request.offline or bool(request.from_bundle)), request.bundle
    if bundle:
        compression(bundle)  # Refuses an unknown file extension before anything is downloaded.
    names = list(load_bundle(forge, request.from_bundle).builds) if request.from_bundle else []
    fetched = []
    selects_builds = request.profiles or request.select or request.overrides
    if not request.from_bundle or selects_builds or bundle or request.locked:
        cells = choose_cells(forge, request.profiles, request.overrides, request.select)
        fetched = [fetch(forge, cell, request) for cell in cells]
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
            write_bundle(forge, bundle, names, (item for it in fetched for item in it.items))
        size, digest = bundle.stat().st_size, file_digest(bundle)
        report |= {"bundle": bundle, "size": size, "sha256": digest}
        lines.append(f"{bundle}: {size_text(size)}, sha256 {digest}")
    if request.as_json:
        write_json(report)
    else:
        say("\n".join(lines))
