"""The checks that end a build. One that has passed on these very bytes is not run again."""

from tflite_forge.build.manifest import Artifacts
from tflite_forge.checks import Record, load_records
from tflite_forge.config.forge import Forge
from tflite_forge.errors import InputError


def demand_known_device(forge: Forge, device: str, *, checks: bool) -> None:
    """A mistake in --device must not wait for the end of the build."""
    if not device:
        return
    if not checks:
        raise InputError("--device does not go with --skip-checks.", "Give one of them.")
    from tflite_forge.device.select import demand_known

    demand_known(forge, device)


def run_checks(forge: Forge, artifacts: Artifacts, device: str = "") -> tuple[Record, ...]:
    """A device that is named is always asked again."""
    try:
        earlier = [it for it in load_records(artifacts.folder) if it.digests == artifacts.digests]
    except InputError:
        earlier = []

    def passed(kind: str) -> Record | None:
        records = [record for record in earlier if record.kind == kind]
        return records[0] if records and all(it.state == "passed" for it in records) else None

    if not (audit := passed("audit")):
        with forge.reporter.stage("audit"):
            from tflite_forge.audit.run import audit_artifacts

            (audit := audit_artifacts(forge, artifacts)).save(artifacts.folder)
    if device or not (smoke := passed("smoke")):
        with forge.reporter.stage("smoke"):
            from tflite_forge.verify.smoke import smoke_artifacts

            (smoke := smoke_artifacts(forge, artifacts, device)).save(artifacts.folder)
    return audit, smoke
