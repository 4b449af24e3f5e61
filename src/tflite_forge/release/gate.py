"""May these artifacts be released?"""

from collections.abc import Iterator, Sequence

from tflite_forge.build.manifest import Artifacts
from tflite_forge.checks import Record, load_records, overall
from tflite_forge.errors import did_you_mean

DEFAULT_CHECKS = ("audit", "smoke")
_KINDS = (*DEFAULT_CHECKS, "parity", "bench", "reproducible")


def records_of(artifacts: Artifacts) -> list[Record]:
    """Those that speak of these very bytes."""
    digests = artifacts.digests.items()
    return [it for it in load_records(artifacts.folder) if digests <= it.digests.items()]


def objections(artifacts: Artifacts, required: Sequence[str]) -> Iterator[str]:
    """Each of `required` is a kind of check, or `kind@device`. The audit is always among them."""
    for path in artifacts.damaged():
        yield f"{path} changed or went missing after the build"
    for it in artifacts.manifest.substitutions:
        yield f"it has {it.used} in place of {it.wanted}, and a release is always --strict"
    current = records_of(artifacts)
    for wanted in dict.fromkeys(("audit", *required)):
        kind, _, device = wanted.partition("@")
        records = [it for it in current if it.kind == kind and device in ("", it.device)]
        if not records:
            stale = any(it.kind == kind for it in load_records(artifacts.folder) if not device)
            hint = "" if stale or kind in _KINDS else f". {did_you_mean(kind, _KINDS)}"
            yield f"{wanted} has {'run only on other' if stale else 'not run on these'} bytes{hint}"
        elif (state := overall(record.state for record in records)) != "passed":
            record = next(it for it in records if it.state == state)
            details = (f": {it.name}: {it.detail}" for it in record.checks if it.state == state)
            verb = {"failed": "failed", "unable": "could not run", "skipped": "was skipped"}[state]
            yield f"{kind} {verb}{record.device and f' on {record.device}'}{next(details, '')}"
