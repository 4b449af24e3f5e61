"""A real HTTP cache for Bazel on loopback: Debian's nginx, with WebDAV and a password."""

import socket
from contextlib import contextmanager, suppress

from support.watch import wait_until
from tflite_forge.config.toolchains import Recipe
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.embedded import bubblewrap_command
from tflite_forge.processes import spawned
from tflite_forge.resolve.rootfs import ensure_rootfs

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


@contextmanager
def cache_server(forge, folder):
    """Yields the URL, password included. Entries appear in `folder`/store."""
    nginx = ensure_rootfs(forge, Recipe(name="nginx", suite="trixie", packages=("nginx",)))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "store").mkdir(parents=True)
    (folder / "nginx.conf").write_text(CONFIG.format(port=port))
    (folder / "users").write_text(f"ci:{{PLAIN}}{PASSWORD}\n")
    command = ("/usr/sbin/nginx", "-e", "/work/error.log", "-c", "/work/nginx.conf")
    job = Job(nginx.path, nginx.digest, command, (Mount(folder, "/work", True),), network=True)
    program, *arguments = bubblewrap_command(job)
    # As root, nginx would look for a user to become, and this root file system has none.
    with spawned([program, "--uid", "1000", "--gid", "1000", *arguments]) as server:
        wait_until(lambda: answers(port) or server.poll() is not None)
        assert server.poll() is None, server.stdout.read()
        yield f"http://ci:{PASSWORD}@127.0.0.1:{port}"
