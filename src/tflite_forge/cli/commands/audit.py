"""The audit command."""

from tflite_forge.api import execute
from tflite_forge.cli.console import open_forge
from tflite_forge.cli.results import report_record
from tflite_forge.request.checking import AuditRequest


def run(request: AuditRequest) -> None:
    verdict = execute.audit(open_forge(), request)
    report_record(verdict.records[0], as_json=request.as_json)
    verdict.demand_pass()
