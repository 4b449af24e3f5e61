"""Tags become versions that pip and dpkg order as people order the tags."""

import subprocess
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tflite_forge.release.versions import debian_version, wheel_version

BUILT = Version("2.14.1+forge.0.2.0")
RISING = [
    *("nightly", "v0.0.1", "v0.1.0", "1.9.0", "1.10.0-SNAPSHOT", "V1.10.0.dev1"),
    *("v1.10.0-alpha.2", "v1.10.0-beta.2.1", "v1.10.0-rc1", "v1.10.0-rc1-dirty"),
    *("v1.10.0-rc1-3-g1a2b3c4", "v1.10.0rc10", "v1.10.0", "v1.10.0-hotfix", "v1.10.0.post1"),
    *("v1.10.0-3-g1a2b3c4", "v1.10.0-12-g0a2b3c4-dirty", "release-1.10.1", "v2", "v2-5-g1a2b3c4"),
    *("v2.0.1", "x86_64-2.1", "2.2-v7a", "rpi3-v4", "r12", "2026-03-01", "2026.12.31"),
]


@pytest.mark.parametrize(("lower", "higher"), list(pairwise(RISING)))
def test_versions_rise_with_their_tags(lower, higher):
    old, new = (Version(wheel_version(BUILT, it)) for it in (lower, higher))
    assert Version("2.14.1+forge.0.1.0") < old < new
    versions = debian_version(lower), "lt", debian_version(higher)
    assert subprocess.run(["dpkg", "--compare-versions", *versions]).returncode == 0


def test_a_wheel_still_satisfies_what_applications_require():
    assert wheel_version(BUILT, "v1.10.0") == "2.14.1.1.10.0+forge"
    assert "2.14.1.1.10.0+forge" in SpecifierSet("==2.14.*,>=2.0.2,<3")


@given(st.from_regex(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,12}", fullmatch=True))
def test_every_tag_gives_valid_versions_that_no_public_index_can_have(tag):
    version = wheel_version(BUILT, tag)
    assert str(Version(version)) == version and Version(version).local
    assert subprocess.run(["dpkg", "--validate-version", debian_version(tag)]).returncode == 0
