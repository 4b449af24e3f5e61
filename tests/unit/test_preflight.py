"""What `doctor --profile` and an upstream build find before anything long begins."""

import hashlib
import http.server
import json
import shutil
import subprocess
import threading
from dataclasses import replace

import pytest
from support.cli import run_forge
from support.tiny import git, write_files
from support.upstream import DEAD, NO_WAY_OUT, commit_all, company_tls

from tflite_forge.base.errors import EnvironmentFault
from tflite_forge.build.certificates import BUNDLE, JAVA_STORE, write_trust
from tflite_forge.build.upstream import fetch_for_bazel, git_settings, rewrite_rules
from tflite_forge.config.site import Site, load_site
from tflite_forge.config.sources import Origin
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import load_variant
from tflite_forge.pipeline.prepare import require_downloads, room_in_memory
from tflite_forge.resolve.availability import Download, probe_origins
from tflite_forge.resolve.inputs import ResolveOptions
from tflite_forge.resolve.network.debian import apt_source
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

CONTENT = b"a file"
PIN = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    for name, value in (NO_WAY_OUT | {"ANDROID_NDK_HOME": ""}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def server():
    """The first part of a path chooses the answer."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.asked.append(self.path)
            if (kind := self.path.split("/")[1]) == "mute":
                return
            self.send_response({"gone": 404, "busy": 503, "moved": 302}.get(kind, 200))
            self.send_header("Location", "/contact")
            self.send_header("Content-Type", "text/html" if kind == "contact" else "a/b")
            self.end_headers()
            self.wfile.write(CONTENT)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.asked, served.url = [], f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize(
    ("kinds", "words"),
    [
        (["gone", "here"], "/here/a.tar answers"),
        (["busy"], "/busy/a.tar answers"),
        (["gone"], "HTTP 404"),
        (["mute"], "without response"),
        (["moved"], "leads to a web page"),
    ],
)
def test_an_origin_answers_or_says_why_not(forge, server, kinds, words):
    origins = [Origin(url=f"{server.url}/{it}/a.tar", sha256=PIN) for it in kinds]
    [found] = probe_origins(forge, [Download("a test", origins)])
    assert words in found.detail and found.met == words.endswith("answers")
    assert found.met or f"a.tar (sha256 {PIN})" in found.fix


@pytest.mark.parametrize(
    "profile",
    [
        *("deepspeech-rpi3-linaro", "deepspeech-rpi3-bundled", "deepspeech-android-arm"),
        *("deepspeech-android-delegates", "android-arm64"),
    ],
)
def test_every_missing_file_is_named_with_its_pin(forge, profile):
    variant = load_variant(forge.catalog, profile)
    [tree] = variant.source.trees.values()
    wanted = [*variant.compiler.downloads, variant.toolchain.ndk, variant.source.bazel.origins]
    firsts = [origins[0] for origins in (*wanted, tree.origins) if origins]
    with pytest.raises(EnvironmentFault) as failure:
        require_downloads(replace(forge, site=Site(debian_mirror=DEAD)), variant, ResolveOptions())
    assert len(firsts) == 3
    assert all(
        it.file_name in failure.value.message and it.pin in failure.value.fix for it in firsts
    )


@pytest.fixture
def small(forge, server):
    """A profile whose one download is on the server."""
    tree = {"path": ".", "origins": [{"url": f"{server.url}/here/a.tar", "sha256": PIN}]}
    source = {"mode": "upstream", "tensorflow": "2.14.1", "bazel": {"version": "6.1.0"}}
    files = {
        "configs/sources/small.yaml": json.dumps(source | {"trees": {"a": tree}}),
        "configs/profiles/small.yaml": "extends: host-upstream\nsource: small\n",
    }
    write_files(forge.catalog.project, files)
    return load_variant(forge.catalog, "small")


def test_no_host_is_asked_offline_or_for_a_local_file(forge, server, small, tmp_path):
    with pytest.raises(EnvironmentFault, match="offline"):
        require_downloads(replace(forge, offline=True), small, ResolveOptions())
    require_downloads(forge, small, ResolveOptions({"a": tmp_path}))
    (tmp_path / "a.tar").write_bytes(CONTENT)
    require_downloads(replace(forge, site=Site(archives=[str(tmp_path)])), small, ResolveOptions())
    require_downloads(forge, small, ResolveOptions())
    assert server.asked == []


@pytest.mark.parametrize(("free", "is_enough"), [(4e9, False), (6e9, True)])
def test_a_small_disk_stops_it_before_a_download(forge, small, monkeypatch, free, is_enough):
    usage = shutil.disk_usage("/")._replace(free=int(free))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    if is_enough:
        require_downloads(forge, small, ResolveOptions())
    else:
        with pytest.raises(EnvironmentFault, match=r"4\.0 GB are free"):
            require_downloads(forge, small, ResolveOptions())


@pytest.mark.parametrize(("gigabytes", "is_enough"), [(2, False), (4, True)])
def test_memory(gigabytes, is_enough):
    class Small:
        name = "docker"

        def resources(self):
            return 2, gigabytes << 30

    assert room_in_memory(Small()).met == is_enough


def test_doctor_lists_every_origin_and_tries_nothing_while_one_is_missing(forge, server):
    env = {
        "FORGE_CACHE": forge.cache.root,
        "FORGE_URL_MIRRORS": f"https://releases.bazel.build/={server.url}/here/",
        "FORGE_DEBIAN_MIRRORS": f"bullseye={server.url}/gone",
    }
    arguments = ("doctor", "--profile", "deepspeech-rpi3-linaro", "--json")
    result = run_forge(*arguments, cwd=forge.catalog.project, env=env, expect=3)
    found = {it["name"].split()[0]: it for it in json.loads(result.stdout)}
    assert found["bazel-3.1.0-linux-x86_64"]["met"] and not found["DeepSpeech.git"]["met"]
    assert "end of life" in found["Debian"]["fix"] and "404" in found["Debian"]["detail"]
    assert "git clone --bare" in found["rules_docker.git"]["fix"] and "toolchain" not in found


def test_each_suite_may_have_its_own_mirror(forge, monkeypatch, server):
    monkeypatch.setenv("FORGE_DEBIAN_MIRROR", f"{DEAD}/new")
    monkeypatch.setenv("FORGE_DEBIAN_MIRRORS", f"bullseye={server.url}/gone")
    site = load_site(forge.catalog.project)
    assert f" {DEAD}/new trixie " in apt_source(site, "trixie")
    with pytest.raises(EnvironmentFault) as failure:
        ensure_rootfs(replace(forge, site=site), Recipe(name="old", suite="bullseye"))
    assert "FORGE_DEBIAN_MIRRORS=bullseye=" in failure.value.fix
    assert "/gone/dists/bullseye/InRelease" in server.asked


def test_the_trust_store_is_written_without_a_cafile(tmp_path, monkeypatch):
    company_tls(tmp_path)
    pem = (tmp_path / "authority/company.pem").read_text()
    damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    (tmp_path / "authority/saved.crt").write_text("\ufeff" + damaged + pem, newline="\r\n")
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "authority"))
    write_trust(tmp_path)
    assert (tmp_path / BUNDLE).read_text() == pem
    assert (tmp_path / JAVA_STORE).read_bytes().count(b"X.509") == 1
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "absent"))
    write_trust(tmp_path)
    assert (tmp_path / BUNDLE).read_text().count("BEGIN") > 50


@pytest.mark.parametrize("by_mirror", [True, False])
def test_git_finds_a_clone_in_a_local_mirror_or_the_archives(tmp_path, by_mirror):
    commit = commit_all(tmp_path / "work", {"file": ""})
    folder = tmp_path / 'my "folder"'
    git(tmp_path, "clone", "--quiet", "--bare", "work", folder / "rules.git")
    address, site = f"{DEAD}/rules.git", Site(url_mirrors={f"{DEAD}/": f"{folder}/"})
    mounts = {str(folder): folder}
    text = git_settings(site, [], mounts) if by_mirror else git_settings(Site(), [address], mounts)
    write_files(tmp_path, {"git/config": text})
    command = ["env", f"XDG_CONFIG_HOME={tmp_path}", "git", "ls-remote", address, "HEAD"]
    assert subprocess.check_output(command, text=True).startswith(commit)


def test_a_mirror_with_a_login_is_asked_by_forge_and_not_by_bazel(forge, server, tmp_path):
    site = Site(url_mirrors={f"{DEAD}/": server.url.replace("//", "//me:secret@") + "/here/"})
    assert rewrite_rules(site) == ""
    log = f"IOException: Error downloading [{DEAD}/x/a.tar?raw, http://127.0.0.1:2/b.tar] to /out"
    (dist := tmp_path / "dist").mkdir()
    assert fetch_for_bazel(replace(forge, site=site), log, dist)
    assert [(it.name, it.read_bytes()) for it in dist.iterdir()] == [("a.tar", CONTENT)]
    assert not fetch_for_bazel(replace(forge, site=site), log, dist)
