"""Takes a question back, with a reason that every report then shows."""

from collections.abc import Sequence

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.build.manifest import Artifacts
from tflite_forge.records import standing
from tflite_forge.records.standing import Answer
from tflite_forge.release.gate import records_of

MAX_REASON = 1000


def withdraw(builds: Sequence[Artifacts], ids: Sequence[str], reason: str) -> list[Answer]:
    """All or nothing. The answer itself is kept, and asking the question again replaces it."""
    reason = " ".join(reason.split())
    if not reason or len(reason) > MAX_REASON or not reason.isprintable():
        raise InputError(
            f"--withdraw needs a --reason of 1 to {MAX_REASON} printable characters.",
            "Say why the question does not apply; the release's report shows it.",
        )
    wanted = {it.strip().strip("[]").lower() for it in ids}
    candidates = [
        (artifacts, answer)
        for artifacts in builds
        for answer in standing.answers(records_of(artifacts))
        if answer.check.state in ("failed", "unable")
    ]
    known = {answer.id for _, answer in candidates}
    if unknown := sorted(wanted - known):
        raise InputError(
            f"No check of these bytes with the ID {unknown[0]!r} has failed or could not run.",
            did_you_mean(unknown[0], known) or "There is nothing to withdraw.",
        )
    done = []
    for artifacts, answer in candidates:
        if answer.id in wanted:
            check = answer.check.model_copy(update={"withdrawn": reason})
            record = answer.record.having([check])
            record.save(artifacts.folder)
            done.append(Answer(record, check))
    return done
