"""What a release tells its reader: report.html, and the lines that `release` prints too."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tflite_forge.records.gate import DEFAULT_CHECKS
from tflite_forge.release.debian.packages import package_names
from tflite_forge.release.facts import BuildFacts, ReleaseIndex, checkouts_in
from tflite_forge.release.wheels import pins
from tflite_forge.verify.html.page import write_page


def write_report(path: Path, index: ReleaseIndex) -> None:
    seen = sorted({check.kind for build in index.builds for check in build.checks})
    write_page(
        path,
        "release/page.html",
        index=index,
        kinds=list(dict.fromkeys((*DEFAULT_CHECKS, *seen))),
        install_lines=install_lines,
        caveats=caveats,
        grouped=grouped_withdrawals,
    )


def install_lines(build: BuildFacts, folder: str = ".") -> Iterator[str]:
    """Commands that install exactly this release, over an older or a newer one."""
    files = build.released.files if build.released else {}
    for number, pin in enumerate(pins(files)):
        line = shlex.join(["pip", "install", "--find-links", folder, pin])
        yield f"{line}  # also as ai_edge_litert" if number else line
    # apt takes an argument for a file only if it starts with a dot or a slash.
    prefix = folder if folder.startswith((".", "/")) else f"./{folder}"
    dev = f"{package_names(build.name)['dev']}_"
    if debs := [f"{prefix}/{it}" for it in files if it.endswith(".deb") and not it.startswith(dev)]:
        yield shlex.join(["sudo", "apt", "install", *debs])


def caveats(build: BuildFacts) -> Iterator[str]:
    """Everything that makes the build less than it seems, apart from withdrawals and waivers."""
    if build.rehearsal:
        yield f"It is a rehearsal with stand-in sources or tools. {build.rehearsal}"
    for it in checkouts_in(build.inputs):
        yield f"Its {it.name} is a local checkout ({it.digest[:12]}), and not the pinned source."
    if not (released := build.released):
        yield "An older tflite-forge packed it, under that version's rules."
        return
    if not released.is_compared:
        yield (
            "It was built on another machine or in another project, and is released as it is. "
            "It was not compared with this project's files."
        )
    elif not released.is_local:
        yield "It was built on another machine or folder. Its inputs match this project's files."
    if not any(it.kind in ("smoke", "parity") and it.state == "passed" for it in build.checks):
        yield "No run of it has passed: it was only audited."
    elif not any(it.partition("@")[0] == "smoke" for it in released.required):
        yield "Smoke was not required of it."


def grouped_withdrawals(
    results: Sequence[dict[str, Any]],
) -> dict[tuple[str, str], list[dict[str, Any]]]:
    """Groups withdrawn results by their model's name, which may be "", and by the reason."""
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for it in results:
        groups.setdefault((it.get("model", ""), it["withdrawn"]), []).append(it)
    return groups
