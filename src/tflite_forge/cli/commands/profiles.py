"""The profiles command."""

from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import table, write_json
from tflite_forge.config.variant import load_every_variant
from tflite_forge.pipeline.evidence import survey
from tflite_forge.request.project import ProfilesRequest

_BEST_TESTED_FIRST = ("run", "rendered", "no")
_COLUMNS = ("name", "arch", "system", "evidence", "proven", "here", "description")
_HEADINGS = {"proven": "author's claim", "here": "local build"}


def run(request: ProfilesRequest) -> None:
    forge = open_forge()
    variants = load_every_variant(forge.catalog)
    variants.sort(key=lambda it: _BEST_TESTED_FIRST.index(it.profile.proven))
    rows = [survey(forge, variant) for variant in variants]
    if request.as_json:
        write_json(rows)
        return
    heads = [_HEADINGS.get(key, key).upper() for key in _COLUMNS]
    table([heads, *([row[key] for key in _COLUMNS] for row in rows)])
