"""Standing failures and withdrawn questions, as `build` and `release` report them."""

from collections.abc import Sequence

from tflite_forge.cli.output import say
from tflite_forge.records.results import Record
from tflite_forge.records.standing import Answer, failures, withdrawals


def standing_json(records: Sequence[Record]) -> dict[str, object]:
    return {
        "standing_failures": [it.as_json() for it in failures(records)],
        "withdrawn": [it.as_json() for it in withdrawals(records)],
    }


def show_standing(records: Sequence[Record], shown: Sequence[Record] = ()) -> None:
    """Leaves out the failures of the runs in `shown`, which the caller has just printed."""
    seen = [(it.record.subject, it.check.name, it.check.detail) for it in failures(shown)]
    for it in failures(records):
        if (it.record.subject, it.check.name, it.check.detail) not in seen:
            say(f"STANDING FAILURE {_described(it)}")
    for it in withdrawals(records):
        show_withdrawal(it)


def show_withdrawal(answer: Answer) -> None:
    say(f"withdrawn {_described(answer)}")
    say(f"  because: {answer.check.withdrawn}")


def _described(it: Answer) -> str:
    return f"[{it.id}] {it.record.kind}{it.where}: {it.check.name}: {it.check.detail}"
