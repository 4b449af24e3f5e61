"""A suite that has left Debian's mirrors, with the real mmdebstrap and a proxy on loopback."""

import hashlib
import http.server
import os
import subprocess
import threading
from dataclasses import replace

import pytest
from support.tiny import write_files

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.config.site import Site
from tflite_forge.config.toolchains import Recipe
from tflite_forge.resolve import host
from tflite_forge.resolve.network import debian
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

USUAL, ARCHIVE = "http://deb.debian.invalid/debian", "http://archive.debian.invalid/debian"
COMPANY = "http://company.invalid/debian"
OLD = Recipe(name="old", suite="bullseye")
CONTROL = "Package: base-files\nVersion: 1\nArchitecture: all\nMaintainer: A\nDescription: A\n"
RELEASE = """\
Suite: oldoldstable
Codename: bullseye
Date: Sat, 01 Jan 2022 00:00:00 UTC
Valid-Until: Sat, 08 Jan 2022 00:00:00 UTC
Architectures: amd64
Components: main
SHA256:
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """One package, under an index that has expired and whose key has been retired."""
    folder = tmp_path_factory.mktemp("repository")
    write_files(folder, {"package/DEBIAN/control": CONTROL, "package/etc/release": "11"})

    def run(*command):
        return subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL)

    run("dpkg-deb", "--build", "--root-owner-group", "package", "base-files.deb")
    deb = (folder / "base-files.deb").read_bytes()
    index = f"{CONTROL}Filename: base-files.deb\nSize: {len(deb)}\n"
    index += f"SHA256: {hashlib.sha256(deb).hexdigest()}\n"
    listed = "main/binary-amd64/Packages"
    release = f"{RELEASE} {hashlib.sha256(index.encode()).hexdigest()} {len(index)} {listed}\n"
    write_files(folder, {f"dists/bullseye/{listed}": index, "Release": release})
    gpg = ("gpg", "--batch", "--homedir", tmp_path_factory.mktemp("gpg"))
    for name in ("keyring", "removed-keys"):
        run(*gpg, "--passphrase=", "--quick-generate-key", name, "ed25519")
        (folder / f"debian-archive-{name}.gpg").write_bytes(run(*gpg, "--export", name))
    run(*gpg, "-u", "removed-keys", "-o", "dists/bullseye/InRelease", "--clearsign", "Release")
    run("gpgconf", *gpg[2:], "--kill", "gpg-agent")
    return folder


@pytest.fixture
def internet(repository, monkeypatch):
    """Serves the repository at `mirror`, and answers any other address with `otherwise`."""

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.asked.append(self.path)
            file = repository / self.path.removeprefix(f"{served.mirror}/")
            content = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if content else served.otherwise)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as served:
        served.asked, served.otherwise = [], 404
        for name in [it for it in os.environ if it.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{served.server_port}")
        monkeypatch.setattr(debian, "_mmdebstrap_default", lambda: USUAL)
        monkeypatch.setattr(host, "KEYRINGS", repository)
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize(
    ("site", "mirror"),
    [(Site(), ARCHIVE), (Site(debian_mirror=COMPANY), f"{COMPANY}-archive/debian")],
    ids=["no setting", "a mirror with an archive"],
)
def test_a_suite_is_taken_from_the_archive(forge, internet, site, mirror):
    internet.mirror = mirror
    root = ensure_rootfs(replace(forge, site=site), OLD)
    assert (root.path / "etc/release").read_text() == "11"
    assert f"{mirror}/base-files.deb" in internet.asked


def test_the_archive_is_asked_only_for_a_suite_that_is_gone(forge, internet):
    internet.mirror = USUAL
    assert debian.suite_mirror(forge, "bullseye") == USUAL
    internet.mirror, internet.otherwise = ARCHIVE, 403
    assert debian.suite_mirror(forge, "bullseye") == USUAL
    internet.otherwise = 404
    chosen = replace(forge, site=Site(debian_mirrors={"bullseye": COMPANY}))
    assert debian.suite_mirror(chosen, "bullseye") == COMPANY
    assert not [it for it in internet.asked if "archive" in it]


def test_an_archive_has_to_be_signed_by_debian(forge, internet, repository, tmp_path, monkeypatch):
    internet.mirror = ARCHIVE
    (tmp_path / "debian-archive-keyring.gpg").symlink_to(repository / "debian-archive-keyring.gpg")
    monkeypatch.setattr(host, "KEYRINGS", tmp_path)
    with pytest.raises(EnvironmentFault, match=r"not signed|NO_PUBKEY"):
        ensure_rootfs(forge, OLD)
