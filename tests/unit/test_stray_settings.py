"""Settings that would otherwise fail late, escape, or work on only some machines."""

import pytest
from support.profiles import load, problems
from support.tiny import write_files

from tflite_forge.base.credentials import without_secrets
from tflite_forge.config.site import Site, load_site
from tflite_forge.config.toolchains import Recipe, Toolchain
from tflite_forge.config.yaml_files import ConfigError
from tflite_forge.resolve import host
from tflite_forge.resolve.network import debian


@pytest.mark.parametrize("label", ["-//a:b", "a:b", "//a:b c", "//a:b\\", "//{lte}:b"])
def test_a_product_needs_a_label(forge, label):
    assert "not a label" in problems(forge, "extends: rpi3", f"own_products.x.label={label}")[0]


@pytest.mark.parametrize("label", ["//:a", "//a", "@r//a/b:c++.so", "//{lite}/c:c_api"])
def test_the_usual_labels_are_taken(forge, label):
    variant = load(forge, "extends: rpi3", f"own_products.x.label={label}")
    assert variant.profile.own_products["x"].label == label


def test_a_toolchain_in_an_image_names_its_parts(forge):
    text = "{kind: image, family: gcc, version: 14, arches: {armv7: {cpu: arm}}}"
    write_files(forge.catalog.project, {"toolchains/compilers/bare.yaml": text})
    with pytest.raises(ConfigError, match=r"bare\.yaml:1: .*libstdcxx, arches\.armv7\.driver"):
        forge.catalog.get(Toolchain, "bare")
    assert forge.catalog.get(Toolchain, "debian-gcc14").kind == "image"


def test_an_image_cannot_make_a_link_outside_itself():
    assert Recipe(name="a", suite="b", links={"/usr/bin/a..b": "../c"}).links
    with pytest.raises(ValueError, match="a path without"):
        Recipe(name="a", suite="b", links={"/usr/../../home": "c"})


def test_the_sites_archives_start_from_its_file(tmp_path, monkeypatch):
    for variable in ("FORGE_SITE", "FORGE_ARCHIVES"):
        monkeypatch.delenv(variable, raising=False)
    project = write_files(tmp_path / "project", {"site.yaml": "archives: [kept, /all]"})
    monkeypatch.chdir(tmp_path)
    assert load_site(project).archives == (str(project / "kept"), "/all")
    monkeypatch.setenv("FORGE_ARCHIVES", "here")
    assert load_site(project).archives == (str(tmp_path / "here"),)


def test_debians_keys_are_named_where_apt_does_not_trust_them(tmp_path, monkeypatch):
    write_files(tmp_path, {"apt/ubuntu-keyring.gpg": "", "debian-archive-keyring.gpg": ""})
    monkeypatch.setattr(debian, "APT_KEYS", tmp_path / "apt")
    monkeypatch.setattr(host, "KEYRINGS", tmp_path)
    site = Site(debian_mirror="file:///mirror")
    signed = f"[signed-by={tmp_path}/debian-archive-keyring.gpg]"
    assert debian.apt_source(site, "trixie") == f"deb {signed} file:///mirror trixie main"
    write_files(tmp_path, {"apt/debian-archive-trixie-stable.asc": ""})
    assert debian.apt_source(site, "trixie") == "deb file:///mirror trixie main"


def test_a_password_with_an_at_sign_is_hidden_whole():
    assert without_secrets("http://me:p@ss@127.0.0.1/a@b") == "http://127.0.0.1/a@b"
