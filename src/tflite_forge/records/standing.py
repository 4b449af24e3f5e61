"""What the records of a build's bytes come to: which failures stand, and what is still open."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.files import value_digest
from tflite_forge.records import results
from tflite_forge.records.results import Check, DatedRecord, Record, State

AUDIT = "audit"


@dataclass(frozen=True)
class Answer:
    record: Record
    check: Check

    @property
    def id(self) -> str:
        """Names the question, the same on every machine."""
        return value_digest([self.record.subject, self.check.name, self.check.question])[:10]

    @property
    def where(self) -> str:
        return f" on {self.record.device}" if self.record.device else ""

    def as_json(self) -> dict[str, object]:
        about = {"id": self.id, "kind": self.record.kind, "device": self.record.device}
        return about | self.check.model_dump(mode="json", exclude={"evidence"})


def rejected_folder(folder: Path) -> Path:
    """Where a build that failed a check goes, when there are earlier artifacts to protect."""
    return folder.parent / f"{folder.name}.failed"


def records_about(folder: Path, digests: dict[str, str]) -> list[Record]:
    """Those that speak of these very bytes, with the failures of a rejected build of the same."""
    rejected = results.read_history(rejected_folder(folder) / results.FOLDER)
    history = [*only_failures(results.still_standing(rejected))]
    history += results.read_history(folder / results.FOLDER)
    records = (it.record for it in results.still_standing(history))
    return [record for record in records if digests.items() <= record.digests.items()]


def only_failures(history: Sequence[DatedRecord]) -> Iterator[DatedRecord]:
    """Not those of the audit, which also depends on the manifest and is made anew for each."""
    for it in history:
        failed = [check for check in it.record.checks if check.state == "failed"]
        if failed and it.record.kind != AUDIT:
            yield DatedRecord(it.stamp, it.record.having(failed))


def answers(records: Sequence[Record]) -> list[Answer]:
    return [Answer(record, check) for record in records for check in record.checks]


def failures(records: Sequence[Record]) -> list[Answer]:
    return [it for it in answers(records) if it.check.state == "failed" and not it.check.withdrawn]


def withdrawals(records: Sequence[Record]) -> list[Answer]:
    return [it for it in answers(records) if it.check.withdrawn]


def unanswered(records: Sequence[Record]) -> list[Answer]:
    """Checks that could not run, unless a later run of their kind passed on their device.

    That says nothing against the bytes, and its cure is often another question: better inputs, a
    narrower tolerance. `records` are oldest first.
    """
    last_pass = {it.subject: index for index, it in enumerate(records) if it.state == "passed"}
    recent = [it for index, it in enumerate(records) if index > last_pass.get(it.subject, -1)]
    return [it for it in answers(recent) if it.check.state == "unable" and not it.check.withdrawn]


def state_of(records: Sequence[Record]) -> State:
    if failures(records):
        return "failed"
    if unanswered(records):
        return "unable"
    passed = any(it.check.state == "passed" for it in answers(records))
    return "passed" if passed else "skipped"
