"""A writable 32-bit Debian root file system, whose own apt, dpkg and pip run under qemu."""

import shutil
import subprocess
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from support.tiny import write_files
from tflite_forge.config.toolchains import Recipe
from tflite_forge.device.qemu import QEMU
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

_PACKAGES = ("apt", "coreutils", "dash", "diffutils", "dpkg", "libc-bin", "tar")
_PACKAGES += ("python3-numpy", "python3-pip")
_CERTIFICATES = "usr/share/ca-certificates/mozilla/*.crt"
# The start of a 32-bit ARM program or library, and the bits of it that count.
_MAGIC = r"\x7fELF\x01\x01\x01" + r"\x00" * 9 + r"\x02\x00\x28\x00"
_MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"
# Since Linux 6.7, a user namespace has its own binfmt_misc, so the host's is not touched.
_ENTER = """
mount -t binfmt_misc none "$0/sys"
printf %s "$1" >"$0/sys/register"
mount --rbind /dev "$0/dev"
mount --rbind /proc "$0/proc"
exec chroot "$0" /usr/bin/dash -ec "$2"
"""


class TargetSystem:
    def __init__(self, forge, folder, suite="trixie"):
        recipe = Recipe(name="target", suite=suite, architecture="armhf", packages=_PACKAGES)
        unpacked = ensure_rootfs(forge, recipe)
        self.root = shutil.copytree(unpacked.path, folder, symlinks=True)
        self._rule = (
            f":arm:M::{_MAGIC}:{_MASK}:{ensure_rootfs(forge, QEMU).path}/usr/bin/qemu-arm:F"
        )
        # The base packages are only unpacked, since their scripts would take minutes under qemu.
        status = "".join(
            f"Package: {it.name}\nStatus: install ok installed\nVersion: {it.version}\n"
            f"Architecture: {it.architecture}\nMaintainer: -\nDescription: -\n\n"
            for it in unpacked.packages
        )
        libraries = "/usr/lib/arm-linux-gnueabihf"
        files = {f"var/lib/dpkg/info/{it.name}.list": "/.\n" for it in unpacked.packages}
        files |= {
            "var/lib/dpkg/status": status,
            "etc/apt/apt.conf.d/root": 'APT::Sandbox::User "root";\n',
            "etc/ld.so.conf.d/blas.conf": f"{libraries}/blas\n{libraries}/lapack\n",
            "etc/ssl/certs/ca-certificates.crt": next(self.root.glob(_CERTIFICATES)).read_text(),
            "etc/passwd": "root:x:0:0::/root:/bin/sh\n",
            "etc/group": "root:x:0:\n",
        }
        write_files(self.root, files)
        for name in ("etc/apt/preferences.d", "var/cache/apt", "var/lib/apt/lists", "var/log/apt"):
            (self.root / name).mkdir(parents=True, exist_ok=True)
        self.run("ldconfig")

    def run(self, script, expect=0):
        """Runs a shell script as the system's root, and returns its output."""
        command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", _ENTER]
        done = subprocess.run(
            [*command, self.root, self._rule, script],
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "QEMU_CPU": "cortex-a15"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == expect, done.stdout
        return done.stdout


@contextmanager
def served(folder):
    """Yields the loopback URL of a web server for the folder."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
