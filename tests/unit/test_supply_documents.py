"""The SBOM and the provenance, read with the libraries that their consumers use."""

import base64
import hashlib
import json
import re
import subprocess
from pathlib import Path

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from google.protobuf.json_format import Parse, ParseDict
from in_toto.exceptions import SignatureVerificationError
from in_toto.models.metadata import Metadata
from in_toto_attestation.predicates.provenance.v1.provenance_pb2 import Provenance
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.resource_descriptor import ResourceDescriptor
from in_toto_attestation.v1.statement import Statement
from support.tiny import write_files

from tflite_forge.build.manifest import Artifacts, Manifest
from tflite_forge.config.variant import load_variant
from tflite_forge.records.results import Check, Record
from tflite_forge.release.provenance import provenance
from tflite_forge.release.sbom import package_url, sbom, source_url
from tflite_forge.resolve.components import Component, Package
from tflite_forge.resolve.tools.rootfs import _identify

SHA, COMMIT = "a" * 64, "b" * 40
LIBC = Package(name="libc6", version="2.36-9", sha256=SHA, architecture="armhf")
RUY = LIBC.model_copy(update={"name": "libruy-dev", "suite": "trixie", "source": "ruy@1-2"})
SYSROOT = Component(kind="sysroot", name="s", digest=SHA, version="bookworm", packages=(LIBC, RUY))


def source(name, **fields):
    return Component(**{"kind": "source", "name": name, "digest": SHA} | fields)


@pytest.fixture
def built_from(forge, tmp_path):
    def built_from(*inputs):
        words = dict.fromkeys(("profile", "source", "toolchain", "engine", "input_key"), "x")
        platform = load_variant(forge.catalog, "rpi3").platform
        versions = {"forge_version": "1", "tensorflow": "2.3.0"}
        manifest = Manifest(**words, **versions, platform=platform, files=(), inputs=inputs)
        return Artifacts(tmp_path, manifest)

    return built_from


def parts_of(artifacts):
    text = sbom(artifacts, "v1", SHA, {})
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    return {it["name"]: it for it in json.loads(text)["components"]}


@pytest.mark.parametrize(
    ("field", "upstream"),
    [("", "libx1"), ("Source: x\n", "x"), ("Source: x (1.0-1)\n", "x@1.0-1")],
)
def test_a_real_package_is_named_with_its_source_package(tmp_path, field, upstream):
    control = f"Package: libx1\n{field}Version: 1.0-1+b2\nArchitecture: armhf\n"
    folder = write_files(tmp_path / "x", {"DEBIAN/control": control})
    (folder / "DEBIAN").chmod(0o755)
    subprocess.run(["dpkg-deb", "--build", folder], check=True, capture_output=True)
    url = package_url(SYSROOT, _identify(tmp_path / "x.deb"))
    assert url.qualifiers == {"arch": "armhf", "distro": "debian-12", "upstream": upstream}


def test_a_borrowed_package_has_its_own_distribution(built_from):
    parts = parts_of(built_from(SYSROOT))
    assert parts["libc6"]["purl"] == "pkg:deb/debian/libc6@2.36-9?arch=armhf&distro=debian-12"
    assert "distro=debian-13&upstream=ruy%401-2" in parts["libruy-dev"]["purl"]
    assert (parts["debian"]["type"], parts["debian"]["version"]) == ("operating-system", "12")


def test_a_release_has_a_cpe_and_a_commit_has_none(built_from):
    tensorflow = source("tensorflow", version="2.14.1", cpe="google:tensorflow")
    parts = parts_of(built_from(tensorflow, source("abseil", version=COMMIT, cpe="abseil:x")))
    assert {name: it.get("cpe") for name, it in parts.items()} == {
        "tensorflow": "cpe:2.3:a:google:tensorflow:2.14.1:*:*:*:*:*:*:*",
        "abseil": None,
    }


def test_a_fork_is_scanned_as_the_tensorflow_that_it_holds(built_from):
    parts = parts_of(built_from(source("deepspeech", version="0.9.3")))
    assert ":google:tensorflow:2.3.0:" in parts["tensorflow-lite"]["cpe"]


@pytest.mark.parametrize(
    ("origin", "url"),
    [
        ("https://github.com/google/XNNPACK.git", f"github/google/xnnpack@{COMMIT}"),
        ("https://github.com/a/b/archive/refs/tags/v2.2.0.tar.gz", "github/a/b@v2.2.0"),
        ("https://github.com/a/b/releases/download/1.3/b-1.3.tar.gz", "github/a/b@1.3"),
        ("debian:pool/main/b/b_1.orig.tar.xz", "generic/b@1"),
    ],
)
def test_a_source_is_named_by_where_it_came_from(origin, url):
    assert str(source_url(source("b", version="1", origin=origin, digest=COMMIT))) == f"pkg:{url}"


@pytest.fixture
def envelope(built_from, tmp_path):
    checks = (Check(name="loads", state="passed"),)
    records = [Record(kind="smoke", device="qemu", digests={"lib": SHA}, checks=checks)]
    text = provenance(built_from(SYSROOT, source("b", digest=COMMIT)), records, {"sdk.tar.xz": SHA})
    name = "releases/v1/rpi3-v1.intoto.jsonl"
    return write_files(tmp_path, {name: text}) / name


def test_in_toto_reads_the_statement_and_every_descriptor(envelope):
    loaded = Metadata.load(envelope)
    assert loaded.payload_type == "application/vnd.in-toto+json"
    Statement.copy_from_pb(Parse(loaded.payload, statement_pb2.Statement())).validate()
    predicate = ParseDict(json.loads(loaded.payload)["predicate"], Provenance())
    [smoke] = predicate.run_details.byproducts
    for descriptor in (smoke, *predicate.build_definition.resolved_dependencies):
        ResourceDescriptor.copy_from_pb(descriptor).validate()
        assert descriptor.digest
    assert smoke.digest["sha256"] == hashlib.sha256(smoke.content).hexdigest()
    assert json.loads(smoke.content)["checks"][0]["state"] == "passed"


def test_the_manuals_recipe_signs_it_and_a_change_breaks_the_signature(
    envelope, tmp_path, monkeypatch
):
    manual = (Path(__file__).parents[2] / "docs/release.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(from in_toto.*?)```", manual, re.S)[1], names := {})
    key = names["signer"].public_key
    key = key.to_dict() | {"keyid": key.keyid}
    signed = json.loads(Path("rpi3-v1.signed.intoto.jsonl").read_text())
    Metadata.from_dict(json.loads(json.dumps(signed))).verify_signature(dict(key))
    forged = base64.b64decode(signed["payload"]).replace(b"sdk.tar.xz", b"sdk.tar.gz")
    signed["payload"] = base64.b64encode(forged).decode()
    with pytest.raises(SignatureVerificationError):
        Metadata.from_dict(signed).verify_signature(dict(key))
