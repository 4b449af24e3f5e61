"""Reads a build's stored results, works out which still count, and keeps them across builds.

A result is identified by its record's kind, binaries and device, and by its check's name and
parameters (`Check.question`). A later result replaces an earlier one with the same identity, except
that `skipped` and `unable` never replace `failed`. So a failure stays unresolved until the same
check passes on the same binaries, or until the user withdraws it.

Early releases stored no parameters, so any pass of the same name clears a failure they recorded.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from tflite_forge.base.errors import InputError
from tflite_forge.base.files import remove, value_digest, write_atomically
from tflite_forge.build.manifest import Artifacts, open_if_sound
from tflite_forge.config.model_spec import ModelEntry
from tflite_forge.records import store
from tflite_forge.records.results import Check, Record, State

AUDIT, SMOKE, PARITY = "audit", "smoke", "parity"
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

    @property
    def summary(self) -> str:
        """The check's name and result, with its model if the name lacks it."""
        model, text = str(self.check.evidence.get("model", "")), self.check.name
        prefix = "" if model in text else f"{model}, "
        return f"{prefix}{text}: {self.check.detail}"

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
    places = (folder / store.FOLDER, store.spare_folder(folder))
    return [_parse_record(file) for place in places for file in store.read_all(place)]


def _parse_record(file: store.RecordFile) -> DatedRecord:
    if not file.content:
        raise InputError(
            f"{file.path}: the disk was full, so a failed check could not be saved here.",
            "Free some space and run that check again. If this file then remains, delete it.",
        )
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
    # By identity: the results that still count, each as its run's index and its own.
    current: dict[Hashable, list[tuple[int, int]]] = {}
    for number, run in enumerate(runs):
        subject = run.record.subject
        for at, check in enumerate(run.record.checks):
            if check.state == "passed" and check.question:
                current.pop((subject, check.name, _hashable({})), None)
            places = current.setdefault((subject, check.name, _hashable(check.question)), [])
            earlier = [(runs[it].record, runs[it].record.checks[index]) for it, index in places]
            if check.state in ("skipped", "unable") and any(
                old.state == "failed" for _, old in earlier
            ):
                continue
            # A partial run's pass does not replace that of a whole run, which a release needs.
            keeps_pass = run.record.is_partial and check.state == "passed"
            places[:] = [
                place
                for place, (record, old) in zip(places, earlier, strict=True)
                if place[0] == number
                or (keeps_pass and not record.is_partial and old.state == "passed")
            ]
            places.append((number, at))
    remaining: dict[int, list[Check]] = {}
    for number, at in sorted(place for places in current.values() for place in places):
        remaining.setdefault(number, []).append(runs[number].record.checks[at])
    return [
        DatedRecord(runs[number].stamp, runs[number].record.with_checks(checks))
        for number, checks in remaining.items()
    ]


def _hashable(value: object) -> Hashable:
    """A JSON value as a key. Unlike its text, this treats 1 and 1.0 as equal."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(it)) for key, it in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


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


def counts_as_pass(record: Record) -> bool:
    """Smoke counts only if it is the build's own, and compared outputs with a reference."""
    passes = [check for check in record.checks if check.state == "passed"]
    if record.kind == SMOKE:
        return not record.is_partial and any(check.has_reference for check in passes)
    return bool(passes)


def model_names(artifacts: Artifacts, records: Sequence[Record]) -> dict[str, str]:
    """The file name of each model that was run, by its SHA-256. A shared name gets the digest."""
    names = {it.digest: it.name for it in artifacts.manifest.inputs if it.kind == "model"}
    checks = [check for record in records for check in record.checks if check.model_digest]
    names = {
        it.model_digest: str(it.evidence["model"]) for it in checks if "model" in it.evidence
    } | names
    used = {it.model_digest: names.get(it.model_digest, it.model_digest[:12]) for it in checks}
    counts = Counter(used.values())
    return {key: name if counts[name] == 1 else f"{name}@{key[:8]}" for key, name in used.items()}


def reusable_pass(records: Sequence[Record], kind: str) -> Record | None:
    """Returns the complete, passing run with the most checks. None if a problem is unresolved."""
    of_kind = [record for record in records if record.kind == kind]
    if state_of(of_kind) != "passed":
        return None
    runs = (it for it in reversed(of_kind) if it.state == "passed" and not it.is_partial)
    return max(runs, key=lambda record: len(record.checks), default=None)


def dataset_results(
    artifacts: Artifacts, records: Sequence[Record], entry: ModelEntry
) -> list[CheckResult]:
    """The results of one of the build's models on the data set that its profile names."""
    manifest, name = artifacts.manifest, entry.dataset_names["dataset"]
    samples = [it.digest for it in manifest.inputs if (it.kind, it.name) == ("dataset", name)]
    [model] = [file.sha256 for file in manifest.files if file.path == entry.path]
    return [
        it
        for it in results_in(records)
        if it.check.question.get("dataset") in samples and it.check.model_digest == model
        if entry.signature in ("", it.check.question["model"]["signature"])
    ]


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
        if not earlier or earlier.digests == built.digests:
            for file in damaged:
                write_atomically(built.folder / store.FOLDER / file.path.name, file.content)
    for run in _replay(history):
        same_binaries = run.record.digests == built.digests
        target = built.folder / (store.FOLDER if same_binaries else _SET_ASIDE)
        for it in [run] if same_binaries and run.stamp in still_valid else _lasting_failures([run]):
            title, text = it.record.as_file()
            store.put(target, title, it.stamp, text)
    # Add the new build's results again, so that they come last even if an earlier clock was ahead.
    for it in fresh:
        store.add(built.folder / store.FOLDER, *it.record.as_file())


def drop_all_but_failures(folders: Sequence[Path]) -> None:
    """Deletes the results of a build and its rejected build, but for what a new build inherits."""
    found = [_read_with_damaged(folder) for folder in folders]
    history = [it for readable, _ in found for it in readable]
    kept = {file.path for _, damaged in found for file in damaged}
    for it in _lasting_failures(_replay(history)):
        title, text = it.record.as_file()
        kept.add(store.put(folders[0] / _SET_ASIDE, title, it.stamp, text))
    for folder in folders:
        for place in (folder / store.FOLDER, folder / _SET_ASIDE, store.spare_folder(folder)):
            for path in {*place.glob("*.json")} - kept:
                remove(path)


def share_failures(built: Artifacts, previous: Artifacts) -> None:
    """Records a new build's failures against the previous build too, if their binaries match."""
    if built.digests == previous.digests:
        for it in _lasting_failures(read_history(built.folder)):
            it.record.save(previous.folder)


def _read_with_damaged(folder: Path) -> tuple[list[DatedRecord], list[store.RecordFile]]:
    readable, damaged = [], []
    for place in (folder / store.FOLDER, folder / _SET_ASIDE, store.spare_folder(folder)):
        for file in store.read_all(place):
            try:
                readable.append(_parse_record(file))
            except InputError:
                damaged.append(file)
    return readable, damaged


def _what_was_checked(artifacts: Artifacts) -> tuple[object, ...]:
    manifest = artifacts.manifest
    files = [file for file in manifest.files if file.kind != "fragment"]
    samples = [it for it in manifest.inputs if it.kind == "dataset"]
    return (
        samples,
        manifest.platform,
        manifest.delegates,
        manifest.delegate_files,
        manifest.models,
        files,
    )
