"""The clean command."""

from tflite_forge.base.units import size_text
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.config.variant import load_variant
from tflite_forge.engine.select import remove_daemon_images
from tflite_forge.project.clean import clean
from tflite_forge.request.project import CleanRequest


def run(request: CleanRequest) -> None:
    forge = open_forge()
    name = load_variant(forge.catalog, request.profile).name if request.profile else ""
    removed = clean(forge, profile=name, everything=request.everything, dry_run=request.dry_run)
    if request.everything and not name and not request.dry_run:
        remove_daemon_images(forge.cache, forge.reporter)
    total = sum(it.size for it in removed)
    if request.as_json:
        write_json({"bytes": total, "paths": [str(it.path) for it in removed]})
        return
    table([(size_text(it.size), it.path) for it in removed])
    say(f"{'Would reclaim' if request.dry_run else 'Reclaimed'} {size_text(total)}")
