"""May these artifacts be released?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tflite_forge.base.errors import did_you_mean
from tflite_forge.build.manifest import Artifacts
from tflite_forge.records import standing
from tflite_forge.records.results import Record, load_records

DEFAULT_CHECKS = ("audit", "smoke")
_KINDS = (*DEFAULT_CHECKS, "parity", "bench", "reproducible")


@dataclass(frozen=True)
class Objection:
    text: str
    # The ID of the question, where withdrawing it would lift the objection.
    question: str = ""


def records_of(artifacts: Artifacts) -> list[Record]:
    """Those that speak of these very bytes."""
    return standing.records_about(artifacts.folder, artifacts.digests)


def objections(artifacts: Artifacts, required: Sequence[str]) -> Iterator[Objection]:
    for path in artifacts.damaged():
        yield Objection(f"{path} changed or went missing after the build")
    for it in artifacts.manifest.substitutions:
        yield Objection(
            f"it has {it.used} in place of {it.wanted}, and a release is always --strict"
        )
    yield from check_objections(artifacts, records_of(artifacts), required)


def check_objections(
    artifacts: Artifacts, current: Sequence[Record], required: Sequence[str]
) -> Iterator[Objection]:
    """Each of `required` is a kind of check, or `kind@device`. The audit is always among them."""
    for wanted in dict.fromkeys(("audit", *required)):
        kind, _, device = wanted.partition("@")
        records = [it for it in current if it.kind == kind and device in ("", it.device)]
        if not records:
            yield Objection(_not_run(artifacts, kind, device))
        elif blocking := [*standing.failures(records), *standing.unanswered(records)]:
            for it in blocking:
                verb = "failed" if it.check.state == "failed" else "could not run"
                text = f"{kind} {verb}{it.where}: {it.check.name}: {it.check.detail}"
                yield Objection(f"{text} [{it.id}]", it.id)
        elif standing.state_of(records) != "passed":
            yield Objection(_no_pass(wanted, records))


def _not_run(artifacts: Artifacts, kind: str, device: str) -> str:
    if not device and any(it.kind == kind for it in load_records(artifacts.folder)):
        return f"{kind} has run only on other bytes"
    text = f"{kind}@{device}" if device else kind
    hint = "" if kind in _KINDS else f". {did_you_mean(kind, _KINDS)}"
    return f"{text} has not run on these bytes{hint}"


def _no_pass(wanted: str, records: Sequence[Record]) -> str:
    for it in reversed(standing.answers(records)):
        if it.check.state == "skipped":
            return f"{it.record.kind} was skipped{it.where}: {it.check.name}: {it.check.detail}"
    return f"{wanted} has no pass on these bytes, and a withdrawn question is none"
