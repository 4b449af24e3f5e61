"""The release command."""

import os

from tflite_forge.api import Release, execute
from tflite_forge.base.units import size_text
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.cli.results import history_json, show_withdrawal
from tflite_forge.release.destination import PAGE, SUMS
from tflite_forge.release.facts import INDEX, read_index
from tflite_forge.release.report import caveats, grouped_withdrawals, install_lines
from tflite_forge.release.run import withdraw_results
from tflite_forge.request.building import ReleaseRequest


def run(request: ReleaseRequest) -> None:
    forge = open_forge(offline=request.offline)
    withdrawn = withdraw_results(forge, request) if request.withdraw else []
    if not request.withdraw or request.tag or request.output:
        _show_release(execute.release(forge, request), as_json=request.as_json)
    elif request.as_json:
        write_json({"withdrawn": [it.as_json() for it in withdrawn]})
    else:
        for it in withdrawn:
            show_withdrawal(it)
        say("Nothing was packed. Run `release` again without --withdraw.")


def _show_release(released: Release, *, as_json: bool) -> None:
    folder, builds = released.folder, released.details
    aars = read_index(folder / INDEX).aars
    if as_json:
        described = [
            {
                "name": build.facts.name,
                "checks": [check.model_dump() for check in build.facts.checks],
                "files": {name: {"size": s, "sha256": d} for name, (s, d) in build.files.items()},
                "install": list(install_lines(build.facts, str(folder))),
                "notes": list(caveats(build.facts)),
                **history_json(build.records),
            }
            for build in builds
        ]
        aar_list = [it.model_dump() for it in aars]
        write_json({"tag": released.tag, "folder": folder, "builds": described, "aars": aar_list})
        return
    for build in builds:
        checks = (
            " ".join((it.kind, it.state, it.device and f"on {it.device}"))
            for it in build.facts.checks
        )
        say(f"{build.facts.name}: {', '.join(text.strip() for text in checks)}")
        table(((name, size_text(size), it[:16]) for name, (size, it) in build.files.items()), "  ")
        for (model, reason), results in grouped_withdrawals(build.facts.withdrawn).items():
            say(f"  withdrawn: {len(results)} of {model or 'the results'}, because: {reason}")
        for text in caveats(build.facts):
            say(f"  note: {text}")
        for line in install_lines(build.facts, os.path.relpath(folder)):
            say(f"  install: {line}")
    for aar in aars:
        say(f"{aar.file}: {', '.join(aar.abis)}, {size_text(aar.size)}")
        for name in aar.left_out:
            say(f"  left out: {name}, which is not aligned for 16 KB pages")
    say(f"Released in {os.path.relpath(folder)}, with {SUMS} and {PAGE}")
