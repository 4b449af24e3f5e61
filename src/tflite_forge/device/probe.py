"""Collects facts about a remote device, and checks that it can run a platform's programs."""

import re
import shlex

from tflite_forge.config.platforms import ANDROID_ABI, Platform

# `uname` describes the kernel, which may be 64-bit under a 32-bit userland, so the probe also looks
# for the dynamic loader.
_LOADERS = {
    "armv6": "/lib/ld-linux-armhf.so.3",
    "armv7": "/lib/ld-linux-armhf.so.3",
    "aarch64": "/lib/ld-linux-aarch64.so.1",
    "x86_64": "/lib64/ld-linux-x86-64.so.2",
    "x86": "/lib/ld-linux.so.2",
}
_KERNELS = {
    "armv6": r"armv[6-9].*|aarch64",
    "armv7": r"armv[7-9].*|aarch64",
    "aarch64": "aarch64",
    "x86_64": "x86_64",
    "x86": "i[3-6]86|x86_64",
}
_COMMANDS = {
    "machine": "uname -m",
    "kernel": "uname -r",
    "model": "getprop ro.product.model || tr -d '\\000' </proc/device-tree/model",
    "cpu": "grep -E '^(model name|CPU part)' /proc/cpuinfo | cut -d: -f2 | sort -u",
    "cores": "grep -c ^processor /proc/cpuinfo",
    "governor": "cat /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor",
    "page_size": "getconf PAGESIZE",
    "system": 'getprop ro.build.fingerprint || { . /etc/os-release && echo "$PRETTY_NAME"; }',
    "libc": "getconf GNU_LIBC_VERSION",
    "android_api": "getprop ro.build.version.sdk",
    "abis": "getprop ro.product.cpu.abilist",
}


def probe_script(platform: Platform) -> str:
    commands = _COMMANDS | {"loader": f"ls {shlex.quote(_LOADERS[platform.arch])}"}
    # Unquoted, each output becomes one line. `set -f` keeps it from expanding to file names.
    lines = (f"echo {key}=$({{ {it}; }} 2>/dev/null)" for key, it in commands.items())
    return "; ".join(("set -f", *lines))


def parse_probe(reply: str) -> dict[str, str]:
    """Returns the facts in the probe script's output, each as one short line."""
    pairs = (line.partition("=") for line in reply.splitlines())
    return {
        key: " ".join("".join(filter(str.isprintable, value[:200])).split())
        for key, _, value in pairs
        if key in (*_COMMANDS, "loader") and value.strip()
    }


def incompatibility(facts: dict[str, str], platform: Platform) -> str:
    """Returns why the device cannot run the platform's programs, or "" if it can."""
    arch, machine = platform.arch, facts.get("machine", "unknown")
    found_os = "android" if "android_api" in facts else "linux"
    if found_os != platform.system.os:
        return f"it runs {found_os}, and {platform.system.name} is {platform.system.os}"
    if found_os == "android":
        abis = facts.get("abis", "none")
        return "" if ANDROID_ABI.get(arch) in abis.split(",") else f"its ABIs are {abis}"
    if not re.fullmatch(_KERNELS[arch], machine):
        return f"its processor is {machine}"
    if "loader" not in facts:
        return f"its kernel is {machine}, but its userland has no {_LOADERS[arch]}"
    return ""
