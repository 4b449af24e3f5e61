"""Site settings: the mirrors, caches and limits of one machine or CI system.

They never change what is built. Any value may contain a secret, so no error here repeats a value.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)
from pydantic_core import ErrorDetails

from tflite_forge.base.credentials import BLANK, proxy_secrets, secrets_in
from tflite_forge.base.errors import did_you_mean
from tflite_forge.base.files import user_path
from tflite_forge.config.fields import Line, Model, Size
from tflite_forge.config.yaml_files import (
    ConfigError,
    Node,
    Place,
    Problem,
    read_file,
    with_either_suffix,
    without_format,
)

_URL = re.compile(r"([a-zA-Z][\w+.-]*)://(?:[^/?#\s]*@)?[^/?#@\s]+([/?#][^@]*)?")
_LOCAL = re.compile(r"(?:(?:mirror\+)?file:|copy:)?/.*")
# git's HOST:PATH form. It needs a user or a dot in the host, to tell it from USER:PASSWORD.
_SCP = re.compile(r"(?:[a-z_][a-z0-9_.-]{0,15}@[\w.-]+:|[\w-]+\.[\w.-]+:(?=$|.*/))[\w./~+-]*")
# A header in Bazel's or curl's syntax, possibly pasted with the option and the quotes.
_HEADER = re.compile(
    r"""(?:(?:-H|--header|--remote_header)[ =]+)?(['"]?)([A-Za-z][\w-]*) *[:=] *([ -~]+?)\1"""
)


class InvalidSetting(ValueError):
    """The message says what the setting takes, and never contains the value."""


def _has_host_and_port(address: str) -> bool:
    try:
        parts = urlsplit(address)
        return bool(_URL.fullmatch(address) and parts.hostname and parts.port != 0)
    except ValueError:
        return False


def _address(text: str) -> str:
    """Accepts only a well-formed URL or path, as secrets cannot be redacted from other text."""
    text = text.strip()
    if not (_has_host_and_port(text) or _LOCAL.fullmatch(text)):
        raise InvalidSetting(
            "a URL such as https://USER:PASSWORD@host/path, or an absolute path. "
            "Percent-encode any of / ? # @ and spaces in a password, and @ in a path"
        )
    return text


def _mirror(text: str) -> str:
    if re.search(r"[?#]", text := _address(text)):
        raise InvalidSetting("a URL without a query, since paths are added to its end")
    return text


def _prefix(text: str) -> str:
    return text if _SCP.fullmatch(text) else _address(text)


def _service(text: str, schemes: tuple[str, ...]) -> str:
    scheme, _, rest = text.strip().partition("://")
    if scheme.lower() not in schemes:
        raise InvalidSetting(f"a URL that starts with {' or '.join(f'{it}://' for it in schemes)}")
    url = _mirror(f"{scheme.lower()}://{rest}").rstrip("/")
    if url.startswith("grpc") and urlsplit(url).path:
        raise InvalidSetting("a gRPC URL without a path")
    return url


def _header(value: object) -> str:
    """Converts a header to Bazel's NAME=VALUE form."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict) and len(value) == 1:
        [(name, text)] = value.items()
        value = f"{name}={text}" if isinstance(text, str) else None
    found = _HEADER.fullmatch(value.strip()) if isinstance(value, str) else None
    if not (found and found[3].strip("= ")):
        raise InvalidSetting("one header in ASCII, such as `Authorization: Bearer TOKEN`")
    return f"{found[2]}={found[3]}"


Mirror = Annotated[Line, AfterValidator(_mirror)]
Prefix = Annotated[Line, AfterValidator(_prefix)]
CacheUrl = Annotated[
    Line, AfterValidator(lambda it: _service(it, ("http", "https", "grpc", "grpcs")))
]
ExecutorUrl = Annotated[Line, AfterValidator(lambda it: _service(it, ("grpc", "grpcs")))]
Header = Annotated[str, BeforeValidator(_header)]


# What each key takes, for error messages.
_TAKES = {
    "url_mirrors": "a mapping from an address prefix to its mirror's prefix",
    "debian_mirrors": "a mapping from a suite to its mirror's URL",
    "archives": "a list of folders",
    "stall_seconds": "a number above 0",
    "jobs": "a whole number from 1 up",
    "remote_jobs": "a whole number from 1 up",
    "cache_limit": "a size such as 800MB or 20GiB",
    "remote_cache_read_only": "true or false",
}
# The parts of a file that the YAML reader quotes in its errors: strings, aliases and tags.
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?<=\*)\S+|(?<=the tag )\S+""")


class Site(Model):
    """Each key can also be set as the variable FORGE_<KEY>, which wins over the file."""

    model_config = ConfigDict(hide_input_in_errors=True)

    debian_mirror: Mirror | None = Field(
        default=None,
        description="The mirror for Debian's packages and source archives, instead of mmdebstrap's",
    )
    debian_mirrors: dict[Line, Mirror] = Field(
        default={}, description="A mirror for each named suite, instead of `debian_mirror`"
    )
    conda_mirror: Mirror | None = Field(
        default=None, description="A mirror of the conda-forge channel, from which Bazel comes"
    )
    url_mirrors: dict[Line, Prefix] = Field(
        default={},
        description="Prefixes of URLs or git addresses, each with the prefix to try first instead",
    )
    archives: tuple[Line, ...] = Field(
        default=(),
        description="Folders to search for a file, by name or SHA-256, before downloading it",
    )
    stall_seconds: PositiveFloat = Field(
        default=30, description="How long a download may receive nothing before it is retried"
    )
    jobs: PositiveInt | None = Field(
        default=None,
        description="How many of Bazel's actions run at once. By default, cores and memory decide",
    )
    cache_limit: Size = Field(
        default=30 * 1000**3,
        description="The size, such as 20GiB, above which the least recently used entries of the "
        "cache are removed",
    )
    remote_cache: CacheUrl | None = Field(
        default=None, description="The HTTP or gRPC URL of a Bazel remote cache"
    )
    remote_cache_read_only: bool = Field(
        default=False, description="Do not upload results to the remote cache"
    )
    remote_executor: ExecutorUrl | None = Field(
        default=None, description="The gRPC URL of a Bazel remote execution service"
    )
    remote_jobs: PositiveInt = Field(
        default=64,
        description="How many actions run at once on the executor. `jobs` still limits local ones",
    )
    remote_header: Header | None = Field(
        default=None,
        description="A header for the remote cache and executor, such as `Authorization: Bearer "
        "TOKEN`. It is never logged",
    )

    @property
    def secrets(self) -> list[str]:
        """The strings to hide in other programs' output, including the passwords of proxies."""
        values = self.model_dump(exclude={"remote_header", "archives"}).values()
        texts = [str(v) for it in values for v in (it.values() if isinstance(it, dict) else [it])]
        found = [secret for text in texts if "://" in text for secret in secrets_in(text)]
        if self.remote_header:
            value = self.remote_header.partition("=")[2]
            found += [value, value.rpartition(" ")[2]]
        return found + proxy_secrets()

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        """Hides the values, because test runners and debuggers print a failed call's arguments."""
        return ((key, BLANK) for key in sorted(self.model_fields_set))


def load_site(project: Path) -> Site:
    """Reads the file that FORGE_SITE names, or else the project's site.yaml if it has one."""
    chosen = os.environ.get("FORGE_SITE")
    path = user_path(chosen) if chosen else with_either_suffix(project / "site.yaml")
    entries, problems = _read(path) if chosen or path.exists() else ({}, [])
    root = Node(entries | dict(_variables()), Place(str(path)))
    try:
        site = Site.model_validate(root.plain())
    except ValidationError as failure:
        problems += [Problem(root.at(*it["loc"]).place, _explain(it)) for it in failure.errors()]
    # Raised outside the handler, so that pydantic's error, which has the values, is not chained.
    if problems:
        raise ConfigError(problems)
    base = root.entries["archives"].place.folder if "archives" in root.entries else Path()
    archives = tuple(str((base / user_path(it)).absolute()) for it in site.archives)
    return site.model_copy(update={"archives": archives})


def _read(path: Path) -> tuple[dict[str, Node], list[Problem]]:
    problems: list[Problem] = []
    entries: dict[str, Node] = {}
    try:
        entries = without_format(read_file(path, str(path), problems), problems).entries
    except ConfigError as error:
        problems += error.problems

    def blank(found: re.Match[str]) -> str:
        is_harmless = len(found[0]) <= 3 or found[0].strip("'") in Site.model_fields
        return found[0] if is_harmless else BLANK

    return entries, [Problem(it.place, _QUOTED.sub(blank, it.text)) for it in problems]


def _variables() -> Iterator[tuple[str, Node]]:
    for key in Site.model_fields:
        # A secret that was pasted into a CI system often ends with a line break.
        if not (text := os.environ.get(variable := f"FORGE_{key.upper()}", "").strip("\r\n")):
            continue
        place = Place(variable)
        if key == "archives":
            yield key, Node([Node(it, place) for it in text.split(os.pathsep)], place)
        elif key in ("url_mirrors", "debian_mirrors"):
            pairs = (pair.partition("=") for pair in text.split())
            yield key, Node({old: Node(new, place) for old, _, new in pairs}, place)
        else:
            yield key, Node(text, place)


def _explain(error: ErrorDetails) -> str:
    key = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        return f"unknown key. {did_you_mean(key, Site.model_fields)}"
    reason = error.get("ctx", {}).get("error")
    wanted = reason if isinstance(reason, InvalidSetting) else _TAKES.get(key, "one line of text")
    return f"{key} takes {wanted}. Its value is not shown, since it may hold a secret."
