"""The container of one profile: what is mounted where, and this machine's rc file.

Gives a container the certificate authorities that this machine trusts.
"""

import base64
import hashlib
import os
import re
import ssl
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.base.files import remove, user_path, value_digest, write_atomically
from tflite_forge.build import mirroring
from tflite_forge.build.untracked import named_by_flags
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.sources import Source
from tflite_forge.engine.base import Engine, Job, Mount
from tflite_forge.plan import plan as paths
from tflite_forge.plan.compilers import SYSROOT
from tflite_forge.plan.plan import BuildPlan
from tflite_forge.plan.rcfile import quote
from tflite_forge.resolve.inputs import Inputs
from tflite_forge.resolve.tools import bazel

BUNDLE, JAVA_STORE = "ca.pem", "ca.jks"
# Java wants one, though the store holds nothing secret.
JAVA_PASSWORD = "changeit"
_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([\w+/=\s]+)-----END CERTIFICATE-----")


def write_trust(folder: Path) -> None:
    """One file for git, pip and gRPC, and one for Bazel's JVM, which reads no PEM."""
    from requests.certs import where  # type: ignore[attr-defined]

    system = ssl.get_default_verify_paths()
    own = _read([system.cafile, system.capath]) or _read([where()])
    certificates = list(dict.fromkeys([*_read([os.environ.get(it) for it in _VARIABLES]), *own]))
    write_atomically(folder / BUNDLE, "".join(map(ssl.DER_cert_to_PEM_cert, certificates)))
    write_atomically(folder / JAVA_STORE, _java_store(certificates))


def _read(places: Sequence[str | None]) -> list[bytes]:
    paths = (Path(it) for it in places if it)
    files = (file for it in paths for file in (sorted(it.iterdir()) if it.is_dir() else [it]))
    return [certificate for file in files for certificate in _certificates_in(file)]


def _certificates_in(file: Path) -> Iterator[bytes]:
    """Java refuses a whole store for one damaged entry, so OpenSSL has to take each first."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with suppress(OSError):
        for text in _CERTIFICATE.findall(file.read_bytes()):
            with suppress(ValueError, ssl.SSLError):
                context.load_verify_locations(cadata=(certificate := base64.b64decode(text)))
                yield certificate


def _java_store(certificates: Sequence[bytes]) -> bytes:
    """Version 2 of JKS, which every JVM reads. Bazel's own JVM comes without keytool."""

    def text(value: str) -> bytes:
        return struct.pack(">H", len(value)) + value.encode()

    trusted, no_date = struct.pack(">I", 2), bytes(8)
    body = struct.pack(">III", 0xFEEDFEED, 2, len(certificates)) + b"".join(
        trusted + text(f"ca{n}") + no_date + text("X.509") + struct.pack(">I", len(it)) + it
        for n, it in enumerate(certificates)
    )
    keyed = JAVA_PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite" + body
    return body + hashlib.sha1(keyed, usedforsecurity=False).digest()


_GIGABYTE = 1 << 30
# Peak sizes: Bazel itself, and GCC on the largest unit.
BAZEL_MEMORY, JOB_MEMORY = _GIGABYTE, 3 * _GIGABYTE // 2
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")


def jobs_that_fit(cores: int, memory: int) -> int:
    return max(1, min(cores, (memory - BAZEL_MEMORY) // JOB_MEMORY))


def work_folder(forge: Forge, plan: BuildPlan) -> Path:
    """Builds of one profile share it whatever their overrides, since most of Bazel's work does."""
    return forge.cache.area("work") / work_name(forge, plan.variant.name, plan.variant.source)


def work_name(forge: Forge, profile: str, source: Source) -> str:
    owner = value_digest([str(forge.catalog.project), source.name, source.bazel.model_dump()])
    return f"{profile}-{owner[:8]}"


@dataclass(frozen=True)
class Container:
    forge: Forge
    plan: BuildPlan
    inputs: Inputs
    work: Path
    uses_caches: bool = True

    @property
    def trees(self) -> Path:
        return self.work / "workspace/root"

    @property
    def workspace(self) -> Path:
        return self.trees / self.plan.variant.source.workspace

    @property
    def state(self) -> Path:
        return self.work / "state"

    @property
    def repositories(self) -> Path:
        return self.state / "out/external" if self.is_upstream else self.workspace / "forge/repos"

    @property
    def run(self) -> Path:
        return self.work / "run"

    @property
    def is_upstream(self) -> bool:
        return self.plan.variant.source.mode == "upstream"

    @property
    def _archive_folders(self) -> dict[str, Path]:
        """The site's archives, by mount point. They also serve what a WORKSPACE downloads."""
        folders = (user_path(it).resolve() for it in self.forge.site.archives)
        return {f"{paths.RUN}/archives{n}": it for n, it in enumerate(folders) if it.is_dir()}

    @property
    def _mirror_folders(self) -> dict[str, Path]:
        folders = dict.fromkeys(mirroring.local_mirrors(self.forge.site).values())
        return {f"{paths.RUN}/mirror{n}": it for n, it in enumerate(folders)}

    @property
    def _uses_tls(self) -> bool:
        services = (self.forge.site.remote_cache, self.forge.site.remote_executor)
        return any(it.startswith(("https:", "grpcs:")) for it in services if it)

    @property
    def git_settings(self) -> str:
        """For the file that git reads in the container. It may hold a mirror's login."""
        mounts = self._archive_folders | self._mirror_folders
        return mirroring.git_settings(self.forge.site, self.plan.variant.source.clones, mounts)

    def _rewriting(self) -> list[str]:
        rules = mirroring.rewrite_rules(self.forge.site)
        if not rules or version_tuple(self.plan.variant.source.bazel.version) < (5,):
            return []
        write_atomically(self.run / "mirrors.cfg", rules)
        return [f"--experimental_downloader_config={paths.RUN}/mirrors.cfg"]

    def write_rc(self, engine: Engine, extra: tuple[str, ...] = ()) -> None:
        cores, memory = engine.resources()
        jobs = self.forge.site.jobs or jobs_that_fit(cores, memory)
        remove(self.run)
        self.run.mkdir(parents=True, mode=0o700)
        self.state.mkdir(exist_ok=True)
        options = [
            f"--jobs={jobs}",
            f"--local_cpu_resources={jobs}",
            f"--local_ram_resources={memory >> 20}",
            f"--disk_cache={paths.ACTIONS if self.uses_caches else ''}",
            f"--symlink_prefix={paths.STATE}/bazel-",
            *("--color=no", "--curses=no", "--noannounce_rc", "--verbose_failures"),
        ]
        if self.is_upstream:
            options += [f"--repository_cache={paths.DOWNLOADS}", f"--distdir={paths.RUN}/dist"]
            options += self._separate_by_tools()
            (self.run / "dist").mkdir()
            for name, archive in self.inputs.distfiles.items():
                (self.run / "dist" / name).hardlink_to(archive)
            for target in self._archive_folders:
                (self.run / Path(target).name).mkdir()
                options.append(f"--distdir={target}")
            for target in self._mirror_folders:
                (self.run / Path(target).name).mkdir()
            options += self._rewriting()
        lines = [f"import {paths.RUN}/profile.bazelrc"]
        if self.is_upstream or self._uses_tls:
            write_trust(self.run)
            java = "startup --host_jvm_args=-Djavax.net.ssl.trustStore"
            lines += [
                f"{java}={paths.RUN}/{JAVA_STORE}",
                f"{java}Password={JAVA_PASSWORD}",
            ]
            options.append(f"--tls_certificate={paths.RUN}/{BUNDLE}")
        lines += [f"build {quote(option)}" for option in (*options, *extra)]
        write_atomically(self.run / "site.bazelrc", "\n".join(lines) + "\n")
        write_atomically(self.run / "profile.bazelrc", self.plan.fragment())

    def _separate_by_tools(self) -> list[str]:
        """Bazel tracks no tool outside the workspace, so it would reuse another compiler's work.

        A lean workspace has its toolchain's stamp for this.
        """
        tools = [it.digest for it in self.inputs.components if it.kind in ("image", "toolchain")]
        tools += named_by_flags(self.workspace, self.plan, linking=True)
        key, marker = value_digest(tools), self.state / "tools"
        if not (marker.is_file() and marker.read_text() == key):
            remove(self.state / "out")
            write_atomically(marker, key)
        # An executor brings its own tools, and may refuse a property that it does not know.
        if self.forge.site.remote_executor:
            return []
        return [f"--remote_default_exec_properties=cache-silo-key={key}"]

    def job(self, *command: str, env: dict[str, str] | None = None, network: bool = False) -> Job:
        inputs, cache = self.inputs, self.forge.cache
        mounts = [
            Mount(self.trees, paths.TREES, writable=self.is_upstream),
            Mount(self.state, paths.STATE, writable=True),
            Mount(self.run, paths.RUN),
            Mount(cache.area("actions"), paths.ACTIONS, writable=True),
            Mount(inputs.bazel.folder, bazel.MOUNT, writable=inputs.bazel.writes_to_itself),
        ]
        if inputs.sysroot:
            mounts.append(Mount(inputs.sysroot.path, SYSROOT))
        if inputs.ndk:
            mounts += [Mount(inputs.ndk.folder, paths.NDK), Mount(self.work / "sdk", paths.SDK)]
        environment = bazel.launcher_env(self.plan.variant.source.bazel) | (env or {})
        if self.is_upstream:
            mounts.append(Mount(cache.area("repositories"), paths.DOWNLOADS, writable=True))
            folders = self._archive_folders | self._mirror_folders
            mounts += [Mount(folder, target) for target, folder in folders.items()]
        if network:
            for name in (*_PROXY_VARIABLES, *map(str.upper, _PROXY_VARIABLES)):
                environment |= {name: os.environ[name]} if name in os.environ else {}
            for name in ("SSL_CERT_FILE", "GIT_SSL_CAINFO", "PIP_CERT", "REQUESTS_CA_BUNDLE"):
                environment[name] = f"{paths.RUN}/{BUNDLE}"
        image, workdir = inputs.image, self.plan.workdir
        return Job(image.path, image.digest, command, tuple(mounts), environment, workdir, network)
