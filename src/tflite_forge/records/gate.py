"""Decides whether a build may be released, and lets the user withdraw results that block it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.build.manifest import Artifacts
from tflite_forge.records import history
from tflite_forge.records.history import AUDIT, CheckResult, records_of
from tflite_forge.records.results import Record

DEFAULT_CHECKS = (AUDIT, "smoke")
REPRODUCIBLE = "reproducible"
_KINDS = (*DEFAULT_CHECKS, "parity", "bench", REPRODUCIBLE)
_MAX_REASON = 1000


@dataclass(frozen=True)
class Blocker:
    """One reason why a build cannot be released."""

    text: str
    # Set if withdrawing this result would remove the blocker.
    result_id: str = ""


def blockers(artifacts: Artifacts, required: Sequence[str]) -> Iterator[Blocker]:
    """Yields every reason not to release. Each of `required` is `KIND` or `KIND@DEVICE`."""
    for path in artifacts.damaged():
        yield Blocker(f"{path} changed or went missing after the build")
    for it in artifacts.manifest.substitutions:
        yield Blocker(f"it has {it.used} in place of {it.wanted}, and a release is always --strict")
    yield from check_blockers(artifacts, records_of(artifacts), required)


def check_blockers(
    artifacts: Artifacts, current: Sequence[Record], required: Sequence[str]
) -> Iterator[Blocker]:
    """Yields the blockers that come from the results in `current`."""
    for wanted in with_audit(required):
        kind, _, device = wanted.partition("@")
        records = [it for it in current if it.kind == kind and device in ("", it.device)]
        if not records:
            yield Blocker(_explain_missing_run(artifacts, kind, device))
        elif blocking := [*history.failures(records), *history.unable_to_run(records)]:
            for it in blocking:
                verb = "failed" if it.check.state == "failed" else "could not run"
                text = f"{kind} {verb}{it.where}: {it.check.name}: {it.check.detail}"
                yield Blocker(f"{text} [{it.id}]", it.id)
        elif history.state_of(records) != "passed":
            yield Blocker(_explain_missing_pass(wanted, records))


def with_audit(required: Sequence[str]) -> tuple[str, ...]:
    """Adds the audit, which every release requires."""
    return tuple(dict.fromkeys((AUDIT, *required)))


def _explain_missing_run(artifacts: Artifacts, kind: str, device: str) -> str:
    if not device and any(it.kind == kind for it in history.load_records(artifacts.folder)):
        return f"{kind} has run only on other binaries"
    text = f"{kind}@{device}" if device else kind
    hint = "" if kind in _KINDS else f". {did_you_mean(kind, _KINDS)}"
    return f"{text} has not run on these binaries{hint}"


def _explain_missing_pass(wanted: str, records: Sequence[Record]) -> str:
    for it in reversed(history.results_in(records)):
        if it.check.state == "skipped":
            return f"{it.record.kind} was skipped{it.where}: {it.check.name}: {it.check.detail}"
    return f"{wanted} has not passed on these binaries; a withdrawn result is not a pass"


def withdraw(builds: Sequence[Artifacts], ids: Sequence[str], reason: str) -> list[CheckResult]:
    """Withdraws results that failed or could not run. If any ID is unknown, none is withdrawn.

    Reports still show each result, with the reason. A new run of its check replaces the result.
    """
    reason = " ".join(reason.split())
    if not reason or len(reason) > _MAX_REASON or not reason.isprintable():
        raise InputError(
            f"--withdraw needs a --reason of 1 to {_MAX_REASON} printable characters.",
            "Say why the check does not apply. The release report shows the reason.",
        )
    wanted = {it.strip().strip("[]").lower() for it in ids}
    candidates = [
        (artifacts, result)
        for artifacts in builds
        for result in history.results_in(records_of(artifacts))
        if result.check.state in ("failed", "unable")
    ]
    known = {result.id for _, result in candidates}
    if unknown := sorted(wanted - known):
        raise InputError(
            f"{unknown[0]!r} is not the ID of a check that failed or could not run.",
            did_you_mean(unknown[0], known) or "There is nothing to withdraw.",
        )
    withdrawn = []
    for artifacts, result in candidates:
        if result.id in wanted:
            check = result.check.model_copy(update={"withdrawn": reason})
            record = result.record.with_checks([check])
            record.save(artifacts.folder)
            withdrawn.append(CheckResult(record, check))
    return withdrawn
