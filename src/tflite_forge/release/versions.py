"""Turns a release's tag into versions that pip and apt put in the same order as the tags."""

import re
from contextlib import suppress

from packaging.version import InvalidVersion, Version

# Where the version starts, past a prefix that may have digits of its own, as in rpi3-v1.2.
_START = re.compile(r"^(?=\d)|(?:^|[_+-])(?:v(?=\d)|(?=\d+\.\d))")
# The numbers, without the count of commits that `git describe` adds, and the rest.
_PARTS = re.compile(r"(\d+(?:[._]\d+|-\d+(?!\d*-g[0-9a-f]{4}))*)(.*)")


def tag_version(tag: str) -> Version | None:
    """Reads v1.10.0, 1.2-rc1, release-2026-03-01 or v1.2-5-g1a2b3c. None if there is no number."""
    start = _START.search(tag := tag.lower())
    if not (parts := _PARTS.search(tag, start.end() if start else 0)):
        return None
    numbers, rest = _dotted(parts[1]), parts[2].replace("snapshot", "dev")
    # The most words that Python's versions understand set the order. The others only label it.
    for end in reversed([it.end() for it in re.finditer(r"[a-z0-9]+", rest)]):
        with suppress(InvalidVersion):
            return Version(f"{numbers}{rest[:end]}+{_dotted(rest[end:])}".rstrip("+"))
    return Version(f"{numbers}+{_dotted(rest)}".rstrip("+"))


def wheel_version(built: Version, tag: str) -> str:
    """TensorFlow's version followed by the tag's: 2.14.1.1.10.0+forge for v1.10.0.

    It satisfies requirements such as `>=2.14`, and is above the version that a build gives. Public
    indexes refuse a version with `+`, so pinning it can only select our wheel.
    """
    if not (version := tag_version(tag)):
        return str(Version(f"{built}.{_dotted(tag)}".rstrip(".")))
    tensorflow = ".".join(map(str, (built.major, built.minor, built.micro)))
    return f"{tensorflow}.{version.public}+forge.{version.local or ''}".rstrip(".")


def debian_version(tag: str) -> str:
    """1.10.0 for v1.10.0. In Debian's versions, `~` sorts before the end of the text."""
    if not (version := tag_version(tag)):
        return f"0~{_dotted(tag)}"
    suffixes = (
        "~{}{}".format(*version.pre) if version.pre else "",
        f"+post{version.post}" if version.post is not None else "",
        f"~~dev{version.dev}" if version.dev is not None else "",
        f"+{version.local}" if version.local else "",
    )
    return version.base_version + "".join(suffixes)


def _dotted(text: str) -> str:
    return ".".join(re.findall(r"[a-z0-9]+", text.lower()))
