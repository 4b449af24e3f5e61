"""The profiles command."""

from collections.abc import Sequence
from dataclasses import asdict

from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.config.variant import load_every_variant
from tflite_forge.pipeline.evidence import survey
from tflite_forge.project.guide import Advice, advise
from tflite_forge.request.project import ProfilesRequest

_BEST_TESTED_FIRST = ("run", "rendered", "no")
_COLUMNS = ("name", "arch", "system", "evidence", "proven", "here", "description")
_HEADINGS = {"proven": "author's claim", "here": "local build"}


def run(request: ProfilesRequest) -> None:
    forge = open_forge()
    variants = load_every_variant(forge.catalog)
    variants.sort(key=lambda it: _BEST_TESTED_FIRST.index(it.profile.proven))
    is_question = bool(request.board or request.system)
    if is_question or not request.as_json:
        advice = advise(forge.catalog, variants, request.board, request.system)
        if request.as_json:
            write_json(list(map(asdict, advice)))
            return
        _print_advice(advice)
    if is_question:
        return
    rows = [survey(forge, variant) for variant in variants]
    if request.as_json:
        write_json(rows)
        return
    heads = [_HEADINGS.get(key, key).upper() for key in _COLUMNS]
    say()
    table([heads, *([row[key] for key in _COLUMNS] for row in rows)])


def _print_advice(advice: Sequence[Advice]) -> None:
    rows = [("BOARD", "ARCH", "SYSTEM", "C LIBRARY", "PYTHON WHEEL")]
    for it in advice:
        wheel = f"{it.wheel} ({it.note})" if it.note else it.wheel
        rows.append((" ".join(it.boards), it.arch, it.system, it.library, wheel))
    table(rows)
    say("Give one to `build --profile`.")
    if any(it.arch != "x86_64" for it in advice):
        say("The Pi 1 is an rpi-zero, and the Zero 2 W an rpi3.")
        say("The system is aarch64 if `getconf LONG_BIT` says 64.")
