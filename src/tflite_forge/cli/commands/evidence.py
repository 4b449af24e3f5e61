"""The evidence command."""

from tflite_forge.cli.console import open_forge
from tflite_forge.cli.output import table, write_json
from tflite_forge.pipeline.evidence import import_evidence, write_evidence
from tflite_forge.pipeline.matrix import choose_cells
from tflite_forge.request.building import EvidenceRequest


def run(request: EvidenceRequest) -> None:
    forge = open_forge()
    if request.write:
        cells = choose_cells(forge, request.profiles, (), request.select)
        results = [(it, "") for it in write_evidence(forge, cells, request.write)]
    else:
        results = import_evidence(forge, request.add)
    if request.as_json:
        records = [it.model_dump(mode="json") | {"not_taken": why} for it, why in results]
        write_json({"records": records})
    else:
        table((it.name, it, why and f"not taken: {why}") for it, why in results)
