"""The checks that end a build. One that has passed on these very bytes is not run again."""

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.forge import Forge
from tflite_forge.records.results import Record
from tflite_forge.records.standing import records_about, state_of


def demand_known_device(forge: Forge, device: str, *, checks: bool) -> None:
    """A mistake in --device must not wait for the end of the build."""
    if not device:
        return
    if not checks:
        raise InputError("--device does not go with --skip-checks.", "Give one of them.")
    from tflite_forge.device.select import demand_known

    demand_known(forge, device)


def earlier_records(artifacts: Artifacts) -> list[Record]:
    """A damaged record stops no build. `release` refuses it by name."""
    try:
        return records_about(artifacts.folder, artifacts.digests)
    except InputError:
        return []


def run_checks(forge: Forge, artifacts: Artifacts, device: str = "") -> tuple[Record, ...]:
    """A device that is named is always asked again."""
    try:
        earlier = records_about(artifacts.folder, artifacts.digests)
    except InputError as error:
        forge.reporter.note(f"Earlier failures are unknown. {error.message} {error.fix}")
        earlier = []

    def passed(kind: str) -> Record | None:
        records = [record for record in earlier if record.kind == kind]
        if state_of(records) != "passed":
            return None
        runs = (it for it in reversed(records) if it.state == "passed" and not it.is_partial)
        return max(runs, key=lambda record: len(record.checks), default=None)

    if not (audit := passed("audit")):
        with forge.reporter.stage("audit"):
            from tflite_forge.audit.run import audit_artifacts

            (audit := audit_artifacts(forge, artifacts)).save(artifacts.folder)
    if device or not (smoke := passed("smoke")):
        with forge.reporter.stage("smoke"):
            from tflite_forge.verify.smoke import smoke_artifacts

            (smoke := smoke_artifacts(forge, artifacts, device)).save(artifacts.folder)
    return audit, smoke
