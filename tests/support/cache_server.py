"""Real services for Bazel on loopback: nginx with WebDAV, and BuildBox for gRPC."""

import asyncio
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from support.upstream import company_tls
from support.watch import wait_until
from support.wheels import buildbox
from tflite_forge.base.processes import spawned
from tflite_forge.config.toolchains import Recipe
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.embedded import bubblewrap_command
from tflite_forge.plan.compilers import SYSROOT
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

PASSWORD = "s3cret-w0rd"
CONFIG = """
daemon off; master_process off; pid /tmp/pid; error_log /work/error.log;
events {{}}
http {{
  access_log /work/access.log;
  client_body_temp_path /work/body; proxy_temp_path /tmp/p; fastcgi_temp_path /tmp/f;
  uwsgi_temp_path /tmp/u; scgi_temp_path /tmp/s;
  server {{
    listen 127.0.0.1:{port}; root /work/store; client_max_body_size 0;
    dav_methods PUT; create_full_put_path on;
    auth_basic cache; auth_basic_user_file /work/users;
  }}
}}
"""


def answers(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, port):
    with spawned(command) as server:
        wait_until(lambda: answers(port) or server.poll() is not None)
        assert server.poll() is None, server.stdout.read()
        yield


@contextmanager
def cache_server(forge, folder):
    """Yields the URL, password included. Entries appear in `folder`/store."""
    nginx = ensure_rootfs(forge, Recipe(name="nginx", suite="trixie", packages=("nginx",)))
    port = free_port()
    (folder / "store").mkdir(parents=True)
    (folder / "nginx.conf").write_text(CONFIG.format(port=port))
    (folder / "users").write_text(f"ci:{{PLAIN}}{PASSWORD}\n")
    command = ("/usr/sbin/nginx", "-e", "/work/error.log", "-c", "/work/nginx.conf")
    job = Job(nginx.path, nginx.digest, command, (Mount(folder, "/work", True),), network=True)
    program, *arguments = bubblewrap_command(job)
    # As root, nginx would look for a user to become, and this root file system has none.
    with serving([program, "--uid", "1000", "--gid", "1000", *arguments], port):
        yield f"http://ci:{PASSWORD}@127.0.0.1:{port}"


@contextmanager
def grpc_server(folder, worker=None):
    """Yields the URL of a cache. Given a build's `Inputs` as `worker`, it executes actions too."""
    port = free_port()
    command = [str(buildbox("buildbox-casd")), f"--bind=127.0.0.1:{port}"]
    if worker:
        mounts = {f"/{name}": worker.image.path / name for name in ("usr", "bin", "lib", "lib64")}
        mounts[SYSROOT] = worker.sysroot.path
        command.append(f"--buildbox-run={buildbox('buildbox-run')}")
        command += [f"--runner-arg=--bind-mount={path}:{at}" for at, path in mounts.items()]
    with serving([*command, str(folder)], port):
        yield f"grpc://127.0.0.1:{port}"


async def _copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
    writer.close()


@contextmanager
def behind_company_tls(url, folder):
    """Yields that service's https or grpcs URL, and the file with the authority that signs it."""
    parts, tls = urlsplit(url), company_tls(folder)
    tls.set_alpn_protocols(["h2" if parts.scheme == "grpc" else "http/1.1"])
    stopping = threading.Event()

    async def forward(reader, writer):
        answers, questions = await asyncio.open_connection("127.0.0.1", parts.port)
        await asyncio.gather(_copy(reader, questions), _copy(answers, writer))

    async def serve(listener):
        server = await asyncio.start_server(forward, sock=listener, ssl=tls)
        await asyncio.to_thread(stopping.wait)
        server.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        secure = url.replace("://", "s://").replace(
            f":{parts.port}", f":{listener.getsockname()[1]}"
        )
        thread = threading.Thread(target=asyncio.run, args=[serve(listener)])
        thread.start()
        try:
            yield secure, str(folder / "authority/company.pem")
        finally:
            stopping.set()
            thread.join()
