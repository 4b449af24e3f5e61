"""Reads a build's stored results, works out which still count, and keeps them across builds.

A result is identified by its record's kind, binaries and device, and by its check's name and
parameters (`Check.question`). A later result replaces an earlier one with the same identity, except
that `skipped` and `unable` never replace `failed`. So a failure stays unresolved until the same
check passes on the same binaries, or until the user withdraws it.

Early releases stored no parameters, so any pass of the same name clears a failure they recorded.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import value_digest, write_atomically
from tflite_forge.build.manifest import Artifacts, open_if_sound
from tflite_forge.records import store
from tflite_forge.records.results import Check, Record, State

AUDIT = "audit"
# Failures of other binaries are kept here, in case a later build produces those binaries again.
_SET_ASIDE = f"{store.FOLDER}/other-bytes"


@dataclass(frozen=True)
class DatedRecord:
    stamp: int
    record: Record


@dataclass(frozen=True)
class CheckResult:
    """A check, together with the record that it belongs to."""

    record: Record
    check: Check

    @property
    def id(self) -> str:
        """The ID that --withdraw takes. It is the same on every machine."""
        return value_digest([self.record.subject, self.check.name, self.check.question])[:10]

    @property
    def where(self) -> str:
        return f" on {self.record.device}" if self.record.device else ""

    def as_json(self) -> dict[str, object]:
        about = {"id": self.id, "kind": self.record.kind, "device": self.record.device}
        return about | self.check.model_dump(mode="json", exclude={"evidence"})


def records_of(artifacts: Artifacts) -> list[Record]:
    """Returns the current results for this build's binaries, oldest first.

    This includes the failures of a rejected build that produced the same binaries.
    """
    rejected = read_history(rejected_folder(artifacts.folder))
    history = [*_lasting_failures(_replay(rejected)), *read_history(artifacts.folder)]
    digests = artifacts.digests.items()
    return [it.record for it in _replay(history) if digests <= it.record.digests.items()]


def readable_records(artifacts: Artifacts) -> list[Record]:
    """Like `records_of`, but empty if a record is damaged. Only `release` must fail on damage."""
    try:
        return records_of(artifacts)
    except InputError:
        return []


def load_records(folder: Path) -> list[Record]:
    """Returns the current results in an artifact folder, whichever binaries they are for."""
    return [it.record for it in _replay(read_history(folder))]


def rejected_folder(folder: Path) -> Path:
    """Where a build that failed a check is kept, so that it does not replace earlier artifacts."""
    return folder.parent / f"{folder.name}.failed"


def read_history(folder: Path) -> list[DatedRecord]:
    return [_parse_record(file) for file in store.read_all(folder / store.FOLDER)]


def _parse_record(file: store.RecordFile) -> DatedRecord:
    try:
        return DatedRecord(file.stamp, Record.model_validate_json(file.content))
    except ValidationError as error:
        raise InputError(
            f"{file.path}: not a check record that this release can read.",
            "Delete it and run the check again, or upgrade tflite-forge.",
        ) from error


def _replay(history: Iterable[DatedRecord]) -> list[DatedRecord]:
    """Applies the runs in order, dropping each replaced result and each run that is left empty."""
    runs = sorted(history, key=lambda it: it.stamp)
    remaining: list[list[Check]] = []
    by_subject: dict[str, list[list[Check]]] = {}
    for run in runs:
        earlier, newer = by_subject.setdefault(run.record.subject, []), run.record.checks
        for checks in earlier:
            checks[:] = [old for old in checks if not any(_replaces(it, old) for it in newer)]
        failed = [(it.name, it.question) for each in earlier for it in each if it.state == "failed"]
        remaining.append([it for it in newer if (it.name, it.question) not in failed])
        earlier[:] = [*filter(None, earlier), remaining[-1]]
    return [
        DatedRecord(run.stamp, run.record.with_checks(checks))
        for run, checks in zip(runs, remaining, strict=True)
        if checks
    ]


def _replaces(new: Check, old: Check) -> bool:
    if new.name != old.name:
        return False
    if new.question == old.question:
        return old.state != "failed" or new.state in ("passed", "failed")
    return not old.question and new.state == "passed"


def _lasting_failures(history: Iterable[DatedRecord]) -> Iterator[DatedRecord]:
    """Yields the failures that also apply to another build of the same binaries.

    Audit failures do not: the audit depends on the manifest too, and every build runs it again.
    """
    for it in history:
        failed = [check for check in it.record.checks if check.state == "failed"]
        if failed and it.record.kind != AUDIT:
            yield DatedRecord(it.stamp, it.record.with_checks(failed))


def results_in(records: Sequence[Record]) -> list[CheckResult]:
    return [CheckResult(record, check) for record in records for check in record.checks]


def failures(records: Sequence[Record]) -> list[CheckResult]:
    return _not_withdrawn(records, "failed")


def withdrawals(records: Sequence[Record]) -> list[CheckResult]:
    return [it for it in results_in(records) if it.check.withdrawn]


def unable_to_run(records: Sequence[Record]) -> list[CheckResult]:
    """Returns the checks that could not run since the last pass of their kind on their device.

    Any later pass clears them, because they show no fault in the binaries and are usually fixed by
    changing the parameters, such as the inputs or the tolerance. `records` must be oldest first.
    """
    last_pass = {it.subject: index for index, it in enumerate(records) if it.state == "passed"}
    recent = [it for index, it in enumerate(records) if index > last_pass.get(it.subject, -1)]
    return _not_withdrawn(recent, "unable")


def _not_withdrawn(records: Sequence[Record], state: State) -> list[CheckResult]:
    return [it for it in results_in(records) if it.check.state == state and not it.check.withdrawn]


def state_of(records: Sequence[Record]) -> State:
    """Combines several runs into one state."""
    if failures(records):
        return "failed"
    if unable_to_run(records):
        return "unable"
    passed = any(it.check.state == "passed" for it in results_in(records))
    return "passed" if passed else "skipped"


def reusable_pass(records: Sequence[Record], kind: str) -> Record | None:
    """Returns the complete, passing run with the most checks. None if a problem is unresolved."""
    of_kind = [record for record in records if record.kind == kind]
    if state_of(of_kind) != "passed":
        return None
    runs = (it for it in reversed(of_kind) if it.state == "passed" and not it.is_partial)
    return max(runs, key=lambda record: len(record.checks), default=None)


def carry_over_results(replaced: Path, built: Artifacts) -> None:
    """Copies results into `built` from the folder that it replaces, and from its rejected build.

    Failures are always copied. Other results are copied only if the board, the system and every
    shipped file are the same. Audit results are never copied, since every build runs the audit.
    """
    fresh = read_history(built.folder)
    history: list[DatedRecord] = []
    still_valid: set[int] = set()
    for folder in (replaced, rejected_folder(replaced)):
        earlier = open_if_sound(folder)
        readable, damaged = _read_with_damaged(folder)
        history += [it for it in readable if it.record.kind != AUDIT]
        if earlier and _what_was_checked(earlier) == _what_was_checked(built):
            still_valid |= {it.stamp for it in readable}
        # A damaged record may hold a failure, so it must keep blocking a release of these binaries.
        if earlier and earlier.digests == built.digests:
            for file in damaged:
                write_atomically(built.folder / file.path.relative_to(folder), file.content)
    for run in _replay(history):
        same_binaries = run.record.digests == built.digests
        target = built.folder / (store.FOLDER if same_binaries else _SET_ASIDE)
        for it in [run] if same_binaries and run.stamp in still_valid else _lasting_failures([run]):
            title, text = it.record.as_file()
            store.put(target, title, it.stamp, text)
    # Add the new build's results again, so that they come last even if an earlier clock was ahead.
    for it in fresh:
        store.add(built.folder / store.FOLDER, *it.record.as_file())


def share_failures(built: Artifacts, previous: Artifacts) -> None:
    """Records a new build's failures against the previous build too, if their binaries match."""
    if built.digests == previous.digests:
        for it in _lasting_failures(read_history(built.folder)):
            it.record.save(previous.folder)


def _read_with_damaged(folder: Path) -> tuple[list[DatedRecord], list[store.RecordFile]]:
    readable, damaged = [], []
    for place in (store.FOLDER, _SET_ASIDE):
        for file in store.read_all(folder / place):
            try:
                readable.append(_parse_record(file))
            except InputError:
                damaged.append(file)
    return readable, damaged


def _what_was_checked(artifacts: Artifacts) -> tuple[object, ...]:
    manifest = artifacts.manifest
    files = [file for file in manifest.files if file.kind != "fragment"]
    return manifest.platform, manifest.delegates, manifest.delegate_files, manifest.models, files
