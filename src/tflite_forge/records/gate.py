"""Finds the results that block a release, and lets the user withdraw them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from tflite_forge.base.credentials import holds_secret
from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.matrix import CHECK_KINDS
from tflite_forge.records import history
from tflite_forge.records.history import AUDIT, SMOKE, CheckResult, records_of
from tflite_forge.records.results import Record

DEFAULT_CHECKS = (AUDIT, SMOKE)
REPRODUCIBLE = "reproducible"
_MAX_REASON = 1000

Reason = Literal["damaged", "failed", "outdated", "unfit", "unchecked"]


@dataclass(frozen=True)
class Blocker:
    """One reason why a build cannot be released."""

    reason: Reason
    text: str
    fix: str = ""
    # Set if withdrawing this result would remove the blocker.
    result: CheckResult | None = None


def check_blockers(
    artifacts: Artifacts, current: Sequence[Record], required: Sequence[str]
) -> Iterator[Blocker]:
    """Yields every unresolved failure, and every pass in `required` that `current` lacks.

    Each of `required` is `KIND` or `KIND@DEVICE`.
    """
    for it in history.failures(current):
        yield _blocked_by(it, "failed", "failed")
    for wanted in with_audit(required):
        kind, _, device = wanted.partition("@")
        records = [it for it in current if it.kind == kind and device in ("", it.device)]
        if unable := history.unable_to_run(records):
            yield from (_blocked_by(it, "unchecked", "could not run") for it in unable)
        elif not history.failures(records) and not any(map(history.counts_as_pass, records)):
            text = (
                _explain_no_pass(wanted, records) if records else _explain_no_run(artifacts, wanted)
            )
            yield Blocker(
                "unchecked", text, "Run the missing check. --require sets which must pass."
            )
    if any(it.partition("@")[0] == SMOKE for it in required):
        yield from _dataset_blockers(artifacts, current)


def _dataset_blockers(artifacts: Artifacts, current: Sequence[Record]) -> Iterator[Blocker]:
    """A data set that the profile names must have a verdict. A failure blocks in any case."""
    for entry in (it for it in artifacts.manifest.models if it.dataset):
        results = history.dataset_results(artifacts, current, entry)
        if any(it.check.state in ("passed", "failed") or it.check.withdrawn for it in results):
            continue
        if unable := [it for it in results if it.check.state == "unable"]:
            yield _blocked_by(unable[-1], "unchecked", "could not run")
        else:
            text = f"{PurePath(entry.path).name} has not run on its data set {entry.dataset}"
            yield Blocker("unchecked", text, "Run `build` again, or `parity` with that model.")


def _blocked_by(it: CheckResult, reason: Reason, verb: str) -> Blocker:
    return Blocker(reason, f"{it.record.kind} {verb}{it.where}: {it.summary} [{it.id}]", result=it)


def with_audit(required: Sequence[str]) -> tuple[str, ...]:
    """Adds the audit, which every release requires."""
    return tuple(dict.fromkeys((AUDIT, *required)))


def _explain_no_run(artifacts: Artifacts, wanted: str) -> str:
    if any(it.kind == wanted for it in history.load_records(artifacts.folder)):
        return f"{wanted} has run only on other binaries"
    kind = wanted.partition("@")[0]
    hint = "" if kind in CHECK_KINDS else f". {did_you_mean(kind, CHECK_KINDS)}"
    return f"{wanted} has not run on these binaries{hint}"


def _explain_no_pass(wanted: str, records: Sequence[Record]) -> str:
    if all(it.is_partial for it in records):
        return f"{wanted} has run only with --model; the build's own smoke has not run"
    results = history.results_in([it for it in records if not it.is_partial])
    passed = any(it.check.state == "passed" for it in results)
    head = (
        f"{wanted}: nothing was compared with a reference" if passed else f"{wanted} has not passed"
    )
    if any(it.check.withdrawn for it in results):
        return f"{head}; a withdrawn result is not a pass"
    for it in results:
        if it.check.state == "skipped":
            return f"{head}; it was skipped{it.where}: {it.summary}"
    return head


def withdraw(builds: Sequence[Artifacts], words: Sequence[str], reason: str) -> list[CheckResult]:
    """Withdraws results that failed or could not run. Each word is an ID or a model's file name.

    If any word is unknown, nothing is withdrawn. Reports still show each result, with the reason.
    """
    reason = " ".join(reason.split())
    if not reason or len(reason) > _MAX_REASON or not reason.isprintable():
        raise InputError(
            f"--withdraw needs a --reason of 1 to {_MAX_REASON} printable characters.",
            "Say why the check does not apply. The release report shows the reason.",
        )
    if holds_secret(reason):
        raise InputError(
            "--reason holds a credential, which the release would publish.", "Remove it."
        )
    wanted = {PurePath(it.strip().strip("[]")).name.lower() for it in words}
    known: set[str] = set()
    changed: list[tuple[Artifacts, Record]] = []
    for artifacts in builds:
        records = records_of(artifacts)
        models = history.model_names(artifacts, records)
        for record in records:
            checks = []
            for check in (it for it in record.checks if it.state in ("failed", "unable")):
                result_id, model = CheckResult(record, check).id, models.get(check.model_digest, "")
                known |= {result_id, model.lower()} - {""}
                # A model's name does not change the reason that an earlier withdrawal gave.
                if result_id in wanted or (model.lower() in wanted and not check.withdrawn):
                    checks.append(check.model_copy(update={"withdrawn": reason}))
            changed += [(artifacts, record.with_checks(checks))] if checks else []
    if unknown := sorted(wanted - known):
        raise InputError(
            f"{unknown[0]!r} is not the ID or the model of a check that failed or could not run.",
            did_you_mean(unknown[0], known) or "There is nothing to withdraw.",
        )
    for artifacts, record in changed:
        record.save(artifacts.folder)
    return history.results_in([record for _, record in changed])
