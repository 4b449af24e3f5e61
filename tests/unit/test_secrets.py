"""A secret is planted in every setting, in every spelling, and then looked for."""

import base64
import hashlib
import io
import json
import os
import random
import string
import subprocess
import tarfile
import threading
import traceback
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from support.cli import run_forge
from support.tiny import TinyProject, git, write_files

from tflite_forge.base.credentials import secrets_in, served_from_memory, without_secrets
from tflite_forge.base.errors import ForgeError
from tflite_forge.base.reporter import Reporter
from tflite_forge.build.driver import LogFollower, reachable_remote
from tflite_forge.config.catalog import BUILTIN_ROOT
from tflite_forge.config.site import Site, load_site
from tflite_forge.config.sources import Bazel, Origin
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import load_variant
from tflite_forge.device.select import require_known
from tflite_forge.diagnose.diagnosis import diagnose
from tflite_forge.resolve.network import download
from tflite_forge.resolve.sources.trees import check_out
from tflite_forge.resolve.tools.bazel import ensure_bazel
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

DEAD = "127.0.0.1:1"
# A password has two halves, so that one that is cut at an odd character is still found.
FIRST, SECOND = ("".join(random.Random(n).choices(string.ascii_letters, k=12)) for n in (1, 2))
SECRET = FIRST + SECOND
BASIC = base64.b64encode(f"ci:{SECRET}".encode()).decode()
SPELLINGS = [
    *(f"http://ci:{FIRST}{odd}{SECOND}@{DEAD}" for odd in ("", "%2F", *"/@#?: '\"[\\é\t")),
    *(f"{start}ci:{SECRET}@{DEAD}" for start in ("", "grpc://", "HTTP://", "http:/", "htp://")),
    f"http://{SECRET}@{DEAD}/",
    f"http://{FIRST}/{SECOND}@{DEAD}",
    f"http://ci:1234/{SECRET}@{DEAD}",
    f"http://ci:{SECRET}",
    f"http://{DEAD}/t/{SECRET}/channel",
    f"http://{DEAD}/?token={SECRET}&file=",
    f"{SECRET}@{DEAD}/x",
    f"ci:{SECRET}",
    *(
        f"{start}{SECRET}"
        for start in ("", "Bearer ", "Authorization: Bearer ", "x-key=", "*", "!")
    ),
    f"-H 'Authorization: Bearer {SECRET}'",
    f"Authorization: Bearer {FIRST}\n{SECOND}",
]
# Ways to write a value under a key, both valid and invalid.
SHAPES = ["{k}: {q}", "{k}: {v}", "{k}: [{q}, {q}]", "{k}: {{{q}: {q}}}", "{k}: {{http: {q}}}"]
SHAPES += ["{k}:{v}: 1", "{k}={v}", "{k}s: {q}", "{k}: 1\n{q}: 1\n{q}: 2"]


def shows_the_secret(text):
    return any(part.lower() in text.lower() for part in (FIRST, SECOND, BASIC))


class Notes(Reporter):
    def __init__(self):
        self.said = []

    def note(self, text):
        self.said.append(text)


@pytest.fixture(autouse=True)
def _alone(monkeypatch):
    monkeypatch.setattr(download, "sleep", lambda _: None)
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("FORGE_"):
            monkeypatch.delenv(name)


def all_that_is_said(forge):
    """Loads the site, and uses each of its addresses. Returns the text, and whether it loaded."""
    notes, loaded = Notes(), False
    try:
        site = load_site(forge.catalog.project)
        loaded = True
        forge = replace(forge, site=site, reporter=notes)
        notes.said += [repr(forge), repr(reachable_remote(forge, "6.6.0"))]
        origin = {"debian": "f.tar"} if site.debian_mirror else {"url": f"http://{DEAD}/f.tar"}
        if site.debian_mirror or "http" in site.url_mirrors:
            download.fetch_file(forge, "a test", [Origin(**origin, sha256="0" * 64)])
    except ForgeError:
        notes.said.append(traceback.format_exc())
    return "\n".join(notes.said), loaded


@pytest.mark.parametrize("key", [*Site.model_fields, "format"])
def test_no_setting_repeats_a_secret(forge, monkeypatch, key):
    file, loads = forge.catalog.project / "site.yaml", []
    monkeypatch.setattr(download, "ROUNDS", 1)
    for value in SPELLINGS:
        for shape in SHAPES:
            # The mirror replaces the start of an address, so it ends where `http` does.
            mirror = f"{value}/" if "http: " in shape else value
            file.write_text(shape.format(k=key, v=value, q=json.dumps(mirror)))
            said, loaded = all_that_is_said(forge)
            assert said and not shows_the_secret(said), (file.read_text(), said)
            loads.append(loaded)
        file.unlink()
        with monkeypatch.context() as patched:
            patched.setenv(f"FORGE_{key.upper()}", value)
            assert not shows_the_secret(said := all_that_is_said(forge)[0]), (value, said)
    assert not all(loads)
    assert any(loads) or not key.endswith(("mirror", "mirrors", "cache", "executor", "header"))


def test_no_proxy_repeats_its_password(forge, monkeypatch):
    origin = Origin(url=f"http://{DEAD}/f.tar", sha256="0" * 64)
    for odd in ("", "%2F", "@", ":", "é", "[", "%"):
        monkeypatch.setenv("http_proxy", f"http://ci:{FIRST}{odd}{SECOND}@{DEAD}")
        with pytest.raises(download.Unavailable) as caught:
            download.fetch_file(forge, "a test", [origin])
        assert not shows_the_secret("".join(traceback.format_exception(caught.value)))


@pytest.mark.parametrize(
    "written",
    [
        "'Authorization=Bearer a=='",
        "'Authorization: Bearer a=='",
        "{Authorization: Bearer a==}",
        "['Authorization:Bearer a==']",
        "-H 'Authorization:Bearer a=='",
        "--remote_header=Authorization=Bearer a==",
    ],
)
def test_a_header_may_have_the_syntax_of_bazel_curl_or_yaml(tmp_path, written):
    (tmp_path / "site.yaml").write_text(f"remote_header: {written}")
    assert load_site(tmp_path).remote_header == "Authorization=Bearer a=="


@pytest.mark.parametrize("start", ["ssh://", "adb://", "sssh://", ""])
def test_the_address_of_a_device_is_refused_with_a_password(forge, start):
    address = f"{start}pi:{FIRST}/{SECOND}@{DEAD}"
    inventory = {"devices": {"pi": {"address": address}}}
    write_files(forge.catalog.project, {"devices.yaml": json.dumps(inventory)})
    for spec in (address, "pi"):
        with pytest.raises(ForgeError, match="no password") as caught:
            require_known(forge, spec)
        assert not shows_the_secret(str(caught.value))
    require_known(forge, "ssh://pi@[::1]:22")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("bazel_flags", f"--remote_header=Authorization=Bearer {SECRET}"),
        ("bazel_flags", f"[--bes_header, x-api-key={SECRET}]"),
        ("bazel_flags", f"--remote_cache=https://ci:{SECRET}@{DEAD}"),
        ("bazel_flags", f"--repo_env=HTTPS_PROXY=http://ci:{FIRST}/{SECOND}@{DEAD}"),
        ("bazel_flags", f"--action_env=GITHUB_TOKEN={SECRET}"),
        *(
            ("bazel_flags", f"--{it}={SECRET}")
            for it in (
                *("action_env=AWS_SECRET_ACCESS_KEY", "repo_env=github_token", "define=apiKey"),
                *("action_env=PRIVATE_KEY", "host_action_env=DB_PASS", "remote_header=x-password"),
                *("copt=-DAPI_KEY_PROD", "copt=-DMQTT_PWD", "define=DB_PASSWORD_STR", "AES_KEY"),
                *("copt=-DAPI_TOKEN", "remote_cache=https://a/?b=c&token", "bes_backend=a:/?sig"),
            )
        ),
        ("copts", f"-DAPI_TOKEN={SECRET}"),
        ("copts", f"""'-DWIFI_PASSWORD="{SECRET}"'"""),
        ("defines", f"client_secret={SECRET}"),
        ("copts", f"-DID=ghp_{SECRET}{FIRST}"),
        ("copts", f"--remote_exec_header=X-Token={SECRET}"),
        ("remote_header", f"{{Authorization: Bearer {SECRET}}}"),
        ("remote_cache", f"grpcs://{SECRET}@{DEAD}"),
    ],
)
def test_a_profile_is_refused_with_a_secret(forge, key, value):
    file = forge.catalog.project / "own.yaml"
    file.write_text(f"extends: rpi3-ruy\n{key}: {value}\n")
    for arguments in ([str(file)], ["rpi3-ruy", [f"{key}={value}"]]):
        with pytest.raises(ForgeError, match=r"(own.yaml:\d|--set): this holds a cred") as caught:
            load_variant(forge.catalog, *arguments)
        assert not shows_the_secret("".join(traceback.format_exception(caught.value)))


@pytest.mark.parametrize(
    ("entry", "key"),
    [
        ("configs/sources/tflite-2.14.yaml", "bazel_flags"),
        ("configs/boards/rpi3.yaml", "description"),
        ("toolchains/compilers/debian-gcc14.yaml", "description"),
    ],
)
def test_an_entry_that_a_profile_names_is_refused_with_a_secret(forge, entry, key):
    settings = yaml.load((BUILTIN_ROOT / entry).read_text(), yaml.BaseLoader)
    flag = f"--copt=-DAPI_TOKEN={SECRET}"
    settings[key] = [flag] if key == "bazel_flags" else flag
    write_files(forge.catalog.project, {entry: yaml.safe_dump(settings)})
    with pytest.raises(ForgeError, match=f"{entry}:.* this holds a credential") as caught:
        load_variant(forge.catalog, "rpi3-ruy")
    assert not shows_the_secret(str(caught.value))


@pytest.mark.parametrize(
    "flag",
    [
        *("-DMAX_TOKENS=512", "-DEOS_TOKEN=eos", "-DTOKENIZER=bpe", "-DUSE_AUTH=1", "-DKEY=int"),
        *("-DTOKEN_FILE=/run/token", "-DFIRST_TOKEN=101", "-DSIGNATURE=serving_default"),
        *("-DEOT_TOKEN=50257", "-DMAX_TOKEN=32000", "-DSTOP_SIG=SIGTERM", "-DUSE_AUTH=none"),
        *("-DPWD=/proc/self/cwd", "-DAPI_KEY_FILE=/run/key", "-DSECRETARY=bob"),
    ],
)
def test_a_macro_that_only_looks_like_a_secret_is_accepted(forge, flag):
    assert flag in load_variant(forge.catalog, "rpi3-ruy", [f"copts={flag}"]).profile.copts


@pytest.mark.parametrize("name", ["site.yaml", "site.yml"])
def test_site_settings_are_read_under_either_name_and_git_ignores_them(tmp_path, name):
    run_forge("init", "--ci", "none", cwd=tmp_path, expect=0)
    write_files(tmp_path, {name: f"remote_cache: http://ci:{SECRET}@{DEAD}"})
    assert SECRET in load_site(tmp_path).secrets
    git(tmp_path, "init", "--quiet")
    for ignored in (
        (tmp_path / ".gitignore").read_text(),
        (BUILTIN_ROOT / ".gitignore").read_text(),
    ):
        (tmp_path / ".gitignore").write_text(ignored)
        git(tmp_path, "add", "--all")
        staged = git(tmp_path, "ls-files").split()
        assert "configs/matrix.yaml" in staged and name not in staged
    write_files(tmp_path, {"site.yaml": "", "site.yml": ""})
    with pytest.raises(ForgeError, match="Keep only one"):
        load_site(tmp_path)


def test_an_answer_to_configure_is_refused_with_a_secret(forge):
    file = forge.catalog.project / "own.yaml"
    file.write_text(f"extends: android-arm\nconfigure_env: {{A: b, GITHUB_TOKEN: {SECRET}}}\n")
    for arguments in ([str(file)], ["android-arm", [f"configure_env.GITHUB_TOKEN={SECRET}"]]):
        with pytest.raises(ForgeError, match="this holds a credential") as caught:
            load_variant(forge.catalog, *arguments)
        assert not shows_the_secret(str(caught.value))


def test_a_profile_may_hold_a_header_or_an_address_that_is_no_secret(forge):
    flags = ("--remote_header=x-pool=arm", "--repo_env=A=ssh://git@a/b", "--repo_env=B=http://a/@b")
    flags += ("--action_env=PATH=/bin:/opt:/home/a@b/bin", "--action_env=GITHUB_TOKEN")
    variant = load_variant(forge.catalog, "rpi3-ruy", [f"bazel_flags.append={it}" for it in flags])
    assert variant.profile.bazel_flags[-5:] == flags


def test_a_diagnosis_does_not_repeat_the_login_in_a_log(forge, tmp_path):
    (log := tmp_path / "log").write_text(f"fatal: unable to access 'http://ci:{SECRET}@{DEAD}/a'")
    found = diagnose(forge.catalog, log)
    assert f"http://{DEAD}/a" in found.excerpt and not shows_the_secret(repr(found))


def test_a_diagnosis_does_not_repeat_a_header_in_a_log(forge, tmp_path):
    option = "--remote_header=Authorization="
    (log := tmp_path / "log").write_text(f"ERROR: '{option}Bearer {SECRET}' :: Unrecognized option")
    found = diagnose(forge.catalog, log)
    assert option in found.excerpt and not shows_the_secret(repr(found))


def test_a_site_error_still_names_the_line_and_the_key(tmp_path):
    (tmp_path / "site.yaml").write_text("jobs: many\nremote_chache: x\nremote_executor: http://a")
    with pytest.raises(ForgeError) as caught:
        load_site(tmp_path)
    jobs, cache, executor = caught.value.message.splitlines()
    assert "site.yaml:1: jobs takes a whole number" in jobs
    assert "site.yaml:2: unknown key. Did you mean 'remote_cache'?" in cache
    assert "grpc://" in executor


@pytest.mark.parametrize(
    "text",
    [
        "ssh://pi@board:22 and git@example.org:a/b.git",
        "https://example.org:8443/a@1.0/b.tar, or me@example.org",
        "https://example.org/debian/pool/main/t/tensorflow/a.tar.xz",
        "no such package '@ruy//ruy': is it in file:///src/a@b?",
    ],
)
def test_text_without_a_secret_is_left_alone(text):
    assert without_secrets(text) == text


@contextmanager
def mirror(cache, files=()):
    """Records each request's login, and any secret that is in the cache at that moment."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            login = self.headers.get("Authorization")
            server.logins.add(login or self.path.split("/")[2])
            server.leaks.update(files_with_the_secret(cache))
            body = dict(files).get("/".join(self.path.split("/")[-2:]))
            self.send_response(
                401 if not login and SECRET not in self.path else 200 if body else 404
            )
            self.send_header("WWW-Authenticate", 'Basic realm="test"')
            self.send_header("Content-Length", len(body or b""))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body or b"")

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.logins, server.leaks = set(), set()
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


def files_with_the_secret(folder):
    """grep leaves out links, and the devices of a root file system, which never end."""
    patterns = [word for part in (FIRST, SECOND, BASIC) for word in ("-e", part)]
    search = ["grep", "-rliFs", "--devices=skip", *patterns, folder]
    found = subprocess.run(search, capture_output=True, text=True).stdout.splitlines()
    paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    return found + [path for path in paths if shows_the_secret(path)]


@pytest.mark.parametrize("tool", ["apt", "git"])
def test_a_tool_logs_in_and_stores_nothing(forge, tool):
    with mirror(forge.cache.root) as server, pytest.raises(ForgeError) as caught:
        address = f"http://ci:{SECRET}@{server.host}/mirror"
        site = Site(debian_mirror=address, url_mirrors={f"http://{DEAD}": address})
        forge = replace(forge, site=site, reporter=Notes())
        if tool == "apt":
            ensure_rootfs(forge, Recipe(name="private", suite="trixie", packages=("dash",)))
        check_out(forge, Origin(git=f"http://{DEAD}/a", commit="0" * 40), forge.cache.area("trees"))
    assert f"Basic {BASIC}" in server.logins
    assert not server.leaks and not files_with_the_secret(forge.cache.root)
    assert not shows_the_secret("\n".join([str(caught.value), *forge.reporter.said]))


def conda_channel():
    index = {"name": "bazel", "version": "1.0", "build": "0", "build_number": 0, "depends": []}
    members = {"info/index.json": index, "info/paths.json": {"paths": [], "paths_version": 1}}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as tar:
        for name, value in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(text := json.dumps(value).encode())
            tar.addfile(info, io.BytesIO(text))
    package, name = buffer.getvalue(), "bazel-1.0-0.tar.bz2"
    listed = index | {"sha256": hashlib.sha256(package).hexdigest(), "subdir": "linux-64"}
    return {
        f"linux-64/{name}": package,
        "linux-64/repodata.json": json.dumps({"packages": {name: listed}}).encode(),
        "noarch/repodata.json": b'{"packages": {}}',
    }


@pytest.mark.parametrize(
    ("address", "login"),
    [(f"http://ci:{SECRET}@HOST/mirror", f"Basic {BASIC}"), (f"http://HOST/t/{SECRET}/c", SECRET)],
    ids=["password", "token"],
)
def test_bazel_installs_from_a_private_channel_that_nothing_records(forge, address, login):
    with mirror(forge.cache.root, conda_channel()) as server:
        site = Site(conda_mirror=address.replace("HOST", server.host))
        installed = ensure_bazel(replace(forge, site=site), Bazel(version="1.0"))
    assert [it.name for it in installed.component.packages] == ["bazel"]
    assert server.logins == {login}
    assert not server.leaks and not files_with_the_secret(forge.cache.root)


def test_the_search_finds_a_secret(tmp_path):
    (tmp_path / "file").write_text(f"a {SECOND} b")
    assert files_with_the_secret(tmp_path) == [str(tmp_path / "file")]


def test_the_reports_of_a_matrix_hold_no_secret(tmp_path):
    project = TinyProject.create(tmp_path / "project")
    project.source["trees"]["tiny"]["origins"][0]["sha256"] = "0" * 64
    project.save_source()
    env = {
        "FORGE_CACHE": tmp_path / "cache",
        "FORGE_ENGINE": "embedded",
        "FORGE_URL_MIRRORS": f"http://{DEAD}=http://ci:{SECRET}@{DEAD}/mirror",
        "FORGE_REMOTE_HEADER": f"Authorization: Bearer {SECRET}",
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": tmp_path / "summary.md",
    }
    write_files(project.folder, {"configs/matrix.yaml": "include: [{profile: tiny}]"})
    options = ("--json", "--junit", tmp_path / "junit.xml")
    result = run_forge("matrix", *options, cwd=project.folder, env=env, expect=3)
    assert f"{DEAD}/mirror/tiny.tar" in (tmp_path / "junit.xml").read_text()
    assert not shows_the_secret(result.stdout + result.stderr)
    assert not files_with_the_secret(tmp_path)


@pytest.mark.parametrize("padding", [0, 1 << 20])
def test_a_secret_that_arrives_in_two_pieces_is_blanked(padding):
    log = io.BytesIO()
    follower = LogFollower(log, Reporter(), secrets_in(f"http://ci:{SECRET}@proxy"))
    for piece in ("x" * padding + f"a {FIRST}", f"{SECOND} {BASIC} b"):
        follower(piece.encode())
    follower.finish()
    assert log.getvalue() == b"x" * padding + b"a *** *** b"


def test_a_pipe_serves_each_reader_once_and_leaves_nothing(tmp_path):
    with served_from_memory(tmp_path / "rc", SECRET):
        assert [(tmp_path / "rc").read_text() for _ in range(50)] == [SECRET] * 50
        assert (tmp_path / "rc").is_fifo()
    with served_from_memory(tmp_path / "unread", SECRET):
        pass
    assert not list(tmp_path.iterdir())
