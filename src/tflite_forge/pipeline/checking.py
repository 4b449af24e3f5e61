"""Runs the audit and the smoke test at the end of a build."""

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.forge import Forge
from tflite_forge.records.history import records_of, reusable_pass
from tflite_forge.records.results import Record


def run_checks(forge: Forge, artifacts: Artifacts, device: str = "") -> tuple[Record, ...]:
    """Reuses an earlier pass on the same binaries. A named device is always tested again."""
    try:
        earlier = records_of(artifacts)
    except InputError as error:
        forge.reporter.note(f"Earlier results cannot be read. {error.message} {error.fix}")
        earlier = []
    if not (audit := reusable_pass(earlier, "audit")):
        with forge.reporter.stage("audit"):
            from tflite_forge.audit.run import audit_artifacts

            audit = audit_artifacts(forge, artifacts)
            audit.save(artifacts.folder)
    if device or not (smoke := reusable_pass(earlier, "smoke")):
        with forge.reporter.stage("smoke"):
            from tflite_forge.verify.smoke.run import smoke_artifacts

            smoke = smoke_artifacts(forge, artifacts, device)
            smoke.save(artifacts.folder)
    return audit, smoke


def require_known_device(forge: Forge, device: str, *, checks: bool) -> None:
    """Refuses a mistaken --device before the build starts, instead of after it."""
    if not device:
        return
    if not checks:
        raise InputError("--device does not go with --skip-checks.", "Remove one of them.")
    from tflite_forge.device.select import require_known

    require_known(forge, device)
