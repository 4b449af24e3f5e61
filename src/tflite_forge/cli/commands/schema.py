"""The schema command."""

from tflite_forge.cli.output import write_foreign_json
from tflite_forge.config.schema import profile_schema
from tflite_forge.request.project import SchemaRequest


def run(request: SchemaRequest) -> None:
    write_foreign_json(profile_schema())
