"""Prints the results of checks."""

from collections.abc import Sequence

from tflite_forge.base.cache import Cache
from tflite_forge.cli.output import say, table, write_json
from tflite_forge.device.notes import notes_to_show
from tflite_forge.records.history import CheckResult, failures, withdrawals
from tflite_forge.records.results import Record, State


def report_record(record: Record, *, as_json: bool) -> None:
    if as_json:
        write_json(record_json(record))
    else:
        show_record(record)


def record_json(record: Record) -> dict[str, object]:
    return record.model_dump(mode="json") | {"state": record.state}


def show_record(record: Record, *, brief: bool = False) -> None:
    """Prints a record. With `brief`, passes are only counted, unless they have figures."""
    passed = sum(check.state == "passed" for check in record.checks)
    where = f" on {record.device}" if record.device else ""
    counts = f"{passed} of {len(record.checks)} checks passed"
    if skipped := sum(check.state == "skipped" for check in record.checks):
        counts += f", {skipped} skipped"
    say(f"{record.kind}{where}: {record.state} ({counts})")
    shown = [
        check
        for check in record.checks
        if not brief or check.state != "passed" or check.evidence.keys() & {"memory", "dataset"}
    ]
    table([(check.state, check.name, check.detail) for check in shown], "  ")
    for note in unseen_notes(record.notes, record.state):
        say(f"  note: {note}")


def unseen_notes(notes: Sequence[str], state: State) -> Sequence[str]:
    """If the checks passed, leaves out the device notes that an earlier run has shown."""
    return notes_to_show(Cache.from_environment(), notes) if state == "passed" else notes


def history_json(records: Sequence[Record]) -> dict[str, object]:
    return {
        "standing_failures": [it.as_json() for it in failures(records)],
        "withdrawn": [it.as_json() for it in withdrawals(records)],
    }


def show_history(records: Sequence[Record], shown: Sequence[Record] = ()) -> None:
    """Prints unresolved failures, except those in `shown`, and withdrawn results."""
    seen = {(it.record.subject, it.check.name, it.check.detail) for it in failures(shown)}
    for it in failures(records):
        if (it.record.subject, it.check.name, it.check.detail) not in seen:
            say(f"UNRESOLVED FAILURE {_described(it)}")
    for it in withdrawals(records):
        show_withdrawal(it)


def show_withdrawal(result: CheckResult) -> None:
    say(f"withdrawn {_described(result)}")
    say(f"  because: {result.check.withdrawn}")


def _described(it: CheckResult) -> str:
    return f"[{it.id}] {it.record.kind}{it.where}: {it.summary}"
