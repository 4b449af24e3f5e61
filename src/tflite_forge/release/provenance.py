"""Describes what went into one build's archives, as SLSA provenance in a DSSE envelope."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from tflite_forge.build.manifest import Artifacts
from tflite_forge.records.results import Record
from tflite_forge.resolve.components import Component

BUILD_TYPE = "urn:tflite-forge:build:v1"
PAYLOAD_TYPE = "application/vnd.in-toto+json"


def provenance(artifacts: Artifacts, records: Sequence[Record], subjects: Mapping[str, str]) -> str:
    """Returns one line of an .intoto.jsonl file. `subjects` maps file names to digests."""
    manifest = artifacts.manifest
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": name, "digest": {"sha256": it}} for name, it in subjects.items()],
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {
            "buildDefinition": {
                "buildType": BUILD_TYPE,
                "externalParameters": {
                    "profile": manifest.profile,
                    "overrides": manifest.overrides,
                },
                "internalParameters": {"flags": manifest.flags, "inputKey": manifest.input_key},
                "resolvedDependencies": [
                    it for component in manifest.inputs for it in _descriptors(component)
                ],
            },
            "runDetails": {
                "builder": {
                    "id": f"urn:tflite-forge:engine:{manifest.engine}",
                    "version": {"tflite-forge": manifest.forge_version},
                },
                "byproducts": [_byproduct(it) for it in records],
            },
        },
    }
    payload = base64.b64encode(json.dumps(statement).encode()).decode()
    return json.dumps({"payloadType": PAYLOAD_TYPE, "payload": payload, "signatures": []}) + "\n"


def _byproduct(record: Record) -> dict[str, object]:
    """Describes a record by its results only. Times and paths would differ between runs."""
    results = [it.model_dump(include={"name", "state", "withdrawn"}) for it in record.checks]
    content = json.dumps({"files": record.digests, "checks": results}, sort_keys=True).encode()
    return {
        "name": f"{record.kind} on {record.device}" if record.device else record.kind,
        "digest": {"sha256": hashlib.sha256(content).hexdigest()},
        "content": base64.b64encode(content).decode(),
        "mediaType": "application/json",
        "annotations": {"state": record.state, "files": record.digests},
    }


def _descriptors(component: Component) -> Iterator[dict[str, object]]:
    algorithm = "sha256" if len(component.digest) == 64 else "gitCommit"
    address = {"uri": uri} if (uri := origin_uri(component)) else {}
    yield {"name": component.title, "digest": {algorithm: component.digest}, **address}
    for package in component.packages:
        name = f"{component.title}: {package.name} {package.version}"
        yield {"name": name, "digest": {"sha256": package.sha256}}


def origin_uri(component: Component) -> str:
    """Returns an empty string for a component without an address, such as a checkout."""
    is_uri = re.match(r"[a-z][a-z0-9+.-]*:", component.origin)
    return quote(component.origin, safe="/:?&=+~%@") if is_uri else ""
