"""The manual's commands exist or run, its example profiles load, and its links resolve."""

import re
import shlex

import pytest
from support.cli import run_forge
from support.profiles import load

from tflite_forge.cli import namespace
from tflite_forge.config.catalog import BUILTIN_ROOT

README = BUILTIN_ROOT / "README.md"
DOCS = sorted((BUILTIN_ROOT / "docs").glob("*.md"))
PAGES = [README, BUILTIN_ROOT / "CHANGELOG.md", BUILTIN_ROOT / "native/README.md", *DOCS]


def blocks(language):
    found = (re.findall(r"^```(\w*)\n(.*?)^```", it.read_text(), re.M | re.S) for it in PAGES)
    return [text for page in found for tag, text in page if re.fullmatch(language, tag)]


def commands(texts):
    lines = (line for text in texts for line in text.replace("\\\n", "").splitlines())
    found = (re.match(r"(?:\$ )?(?:\./forge|tflite-forge) ([^|>]*)", line) for line in lines)
    return sorted({shlex.join(shlex.split(it[1], comments=True)) for it in found if it})


def needs_no_build(command):
    return command.split()[0] in ("doctor", "lint", "profiles", "render") or "--dry-run" in command


@pytest.mark.parametrize("command", [it for it in commands(blocks("sh")) if needs_no_build(it)])
def test_a_command_that_needs_no_build_runs(command, forge):
    (forge.catalog.project / "examples").symlink_to(BUILTIN_ROOT / "examples")
    run_forge(*shlex.split(command), cwd=forge.catalog.project, expect=0)


def test_every_other_command_and_option_exists():
    found = commands(blocks(".*"))
    assert len(found) > 20
    for name, *words in map(shlex.split, found):
        if not name.startswith("--"):
            known = {
                f"--{it.name.strip('_').replace('_', '-')}"
                for it in namespace[name].get_arguments()
            }
            assert {it.partition("=")[0] for it in words if it.startswith("--")} <= known, words


@pytest.mark.parametrize("text", [it for it in blocks("yaml") if re.search("^extends:", it, re.M)])
def test_a_profile_loads(text, forge):
    assert load(forge, text).products


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(BUILTIN_ROOT)))
def test_links_and_anchors_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]


def test_the_readme_links_to_every_page():
    assert [page.name for page in DOCS if f"(docs/{page.name})" not in README.read_text()] == []
