"""Writes the CycloneDX software bill of materials (SBOM) of one build's SDK and packages."""

import re
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

from cyclonedx.contrib.license.factories import LicenseFactory
from cyclonedx.model import (
    ExternalReference,
    ExternalReferenceType,
    HashAlgorithm,
    HashType,
    Property,
    XsUri,
)
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentScope, ComponentType
from cyclonedx.output.json import JsonV1Dot6
from packageurl import PackageURL
from packaging.utils import parse_wheel_filename

from tflite_forge.audit.packages.wheels import is_wheel
from tflite_forge.base.files import value_digest
from tflite_forge.build.manifest import Artifacts, Manifest
from tflite_forge.release.facts import name_of, published_binaries
from tflite_forge.release.provenance import origin_uri
from tflite_forge.resolve import components as inputs

_TENSORFLOW_CPE = "google:tensorflow"
_TOOLS = ("bazel", "toolchain", "image")
_DEBIAN_RELEASES = {"buster": 10, "bullseye": 11, "bookworm": 12, "trixie": 13, "forky": 14}


def sbom(artifacts: Artifacts, tag: str, archive_digest: str, packages: Mapping[str, str]) -> str:
    """Returns reproducible JSON. `packages` has the digest of each wheel and .deb, by file name."""
    manifest = artifacts.manifest
    facts = {"arch": manifest.platform.arch, "system": manifest.platform.system.name}
    root = Component(
        type=ComponentType.LIBRARY,
        name=name_of(artifacts),
        version=tag,
        bom_ref="sdk",
        hashes=_hashes(archive_digest),
        properties=[Property(name=f"tflite-forge:{key}", value=it) for key, it in facts.items()],
    )
    parts = [
        Component(
            type=ComponentType.FILE,
            name=file.path,
            bom_ref=f"file {file.path}",
            hashes=_hashes(file.sha256),
            properties=[Property(name="tflite-forge:owner", value=file.owner)],
        )
        for file in published_binaries(artifacts)
        if not is_wheel(Path(file.path))
    ]
    used = [it for it in manifest.inputs if it.kind != "forge"]
    parts += [
        part for index, it in enumerate(used) for part in _input_components(it, f"input {index}")
    ]
    if not any(it.cpe == _TENSORFLOW_CPE for it in used):
        parts.append(_tensorflow(manifest))
    parts += [_own_package(name, digest) for name, digest in packages.items()]
    if manifest.ruy_kernels:
        parts.append(_ruy_kernels(manifest))
    identity = value_digest([archive_digest, [it.model_dump() for it in used]])
    bom = Bom(serial_number=uuid.uuid5(uuid.NAMESPACE_OID, identity), components=parts)
    bom.metadata.timestamp = None  # type: ignore[assignment]
    bom.metadata.component = root
    bom.metadata.tools.components.add(
        Component(
            type=ComponentType.APPLICATION,
            name="tflite-forge",
            version=manifest.forge_version,
            bom_ref="tflite-forge",
        )
    )
    bom.register_dependency(root, [it for it in parts if it.scope != ComponentScope.EXCLUDED])
    return JsonV1Dot6(bom).output_as_string(indent=2) + "\n"


def _tensorflow(manifest: Manifest) -> Component:
    """Names the release that a fork or checkout derives from, so that scanners apply its CVEs."""
    return Component(
        type=ComponentType.LIBRARY,
        name="tensorflow-lite",
        version=manifest.tensorflow,
        bom_ref="tensorflow lite",
        cpe=_cpe(_TENSORFLOW_CPE, manifest.tensorflow),
        description=f"The release that the source {manifest.source} is based on.",
        scope=ComponentScope.REQUIRED,
    )


def _source_package(package: inputs.Package) -> list[Property]:
    """Names the source package for Trivy, which ignores the `upstream` of a package URL."""
    name, _, version = package.source.partition("@")
    fields = {"SrcName": name, "SrcVersion": version}
    return [Property(name=f"aquasecurity:trivy:{k}", value=it) for k, it in fields.items() if it]


def _own_package(file: str, digest: str) -> Component:
    if is_wheel(Path(file)):
        name, version = map(str, parse_wheel_filename(file)[:2])
        purl = PackageURL("pypi", None, name, version, {"file_name": file})
    else:
        name, version, arch = file.removesuffix(".deb").split("_")
        purl = PackageURL("deb", "tflite-forge", name, version, {"arch": arch, "file_name": file})
    return Component(
        type=ComponentType.LIBRARY,
        name=name,
        version=version,
        bom_ref=file,
        purl=purl,
        hashes=_hashes(digest),
    )


def _ruy_kernels(manifest: Manifest) -> Component:
    return Component(
        type=ComponentType.LIBRARY,
        name="ruy-neon-armv7",
        version=manifest.forge_version,
        bom_ref="ruy kernels",
        publisher=manifest.ruy_kernels,
        description="NEON kernels and packing for ruy. They are not the ruy project's.",
        scope=ComponentScope.REQUIRED,
    )


def _hashes(digest: str) -> list[HashType]:
    """Picks the algorithm by length. A git commit ID is a SHA-1."""
    algorithm = {64: HashAlgorithm.SHA_256, 40: HashAlgorithm.SHA_1}.get(len(digest))
    return [HashType(alg=algorithm, content=digest)] if algorithm else []


def _input_components(used: inputs.Component, reference: str) -> Iterator[Component]:
    """Describes one build input. Tools and models are not shipped, so they are `excluded`."""
    is_excluded = used.kind in (*_TOOLS, "model", "dataset")
    scope = ComponentScope.EXCLUDED if is_excluded else ComponentScope.REQUIRED
    kind = [Property(name="tflite-forge:input", value=used.title)]
    for package in used.packages:
        yield Component(
            type=ComponentType.LIBRARY,
            name=package.name,
            version=package.version,
            bom_ref=f"{reference} {package.name}",
            purl=package_url(used, package),
            scope=scope,
            hashes=_hashes(package.sha256),
            properties=[*kind, *_source_package(package)],
        )
    if used.kind == "sysroot":
        # Trivy and Grype match Debian's packages only in a document that names the OS.
        yield Component(
            type=ComponentType.OPERATING_SYSTEM,
            name="debian",
            version=_debian_release(used.version),
            bom_ref=reference,
            scope=scope,
            properties=kind,
        )
    if used.packages:
        return
    types = dict.fromkeys(_TOOLS, ComponentType.APPLICATION)
    types |= dict.fromkeys(("source", "runtime"), ComponentType.LIBRARY)
    is_source = used.kind == "source"
    yield Component(
        type=types.get(used.kind, ComponentType.FILE),
        name=used.name,
        version=used.version or None,
        bom_ref=reference,
        purl=source_url(used) if is_source else None,
        cpe=_cpe(used.cpe, used.version),
        scope=scope,
        hashes=_hashes(used.digest),
        licenses=[LicenseFactory().make_from_string(used.license)] if used.license else [],
        external_references=[
            ExternalReference(type=ExternalReferenceType.DISTRIBUTION, url=XsUri(uri))
            for uri in filter(None, [origin_uri(used)])
        ],
        properties=kind,
    )


def _debian_release(suite: str) -> str:
    return str(_DEBIAN_RELEASES.get(suite, suite))


def _cpe(name: str, version: str) -> str | None:
    """Returns None if the version is a commit, which a scanner would misread as a number."""
    if not name or not re.fullmatch(r"\d+(\.\d+)+", version):
        return None
    return f"cpe:2.3:a:{name}:{version}{':*' * 7}"


def package_url(used: inputs.Component, package: inputs.Package) -> PackageURL:
    """Returns the package URL of a Debian or conda package."""
    if used.origin == "conda-forge":
        version, _, build = package.version.partition("-")
        qualifiers = {"build": build, "channel": used.origin}
        return PackageURL("conda", None, package.name, version, qualifiers)
    qualifiers = {
        "arch": package.architecture,
        "distro": f"debian-{_debian_release(package.suite or used.version)}",
        "upstream": package.source.removesuffix(f"@{package.version}"),
    }
    return PackageURL("deb", "debian", package.name, package.version, qualifiers)


def source_url(used: inputs.Component) -> PackageURL:
    """Returns the package URL of a source tree."""
    hosted = re.search(r"/github\.com/([\w.-]+)/([\w.-]+?)(?:\.git$|$|/)(.*)", used.origin)
    if not hosted:
        return PackageURL("generic", None, used.name, used.version or None)
    archived = re.fullmatch(
        r"(?:archive/(?:refs/tags/)?|releases/download/)([^/]+?)(?:/.*|\.tar\.gz|\.zip)", hosted[3]
    )
    revision = archived[1] if archived else used.version if hosted[3] else used.digest
    return PackageURL("github", hosted[1].lower(), hosted[2].lower(), revision or None)
