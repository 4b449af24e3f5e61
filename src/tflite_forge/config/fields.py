"""The base classes and the validated field types of every configuration file."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
)

# The version of the YAML files' format.
FORMAT = 1


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def matching(pattern: str, expectation: str) -> Callable[[str], str]:
    """A validator for `pattern`. Its error says that the text is not `expectation`."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not {expectation}")
        return text

    return check


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _relative_path(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/"):
        raise ValueError(f"{path!r} must be a relative path without '..'")
    return path


def _size_in_bytes(value: object) -> object:
    if not isinstance(value, str):
        return value
    # ByteSize alone ignores trailing text, so it would read "1,5MB" as 1 byte.
    if size := re.fullmatch(r"(\d+(?:\.\d+)? *(?:[kmgt]i?)?)b?", value.strip().lower()):
        with suppress(ValidationError, OverflowError):
            return int(TypeAdapter(ByteSize).validate_python(f"{size[1]}b"))
    raise ValueError(f"{value!r} is not a size such as 800kB, 2.5MB or 20GiB")


def version_tuple(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version))


NAME = r"[a-z0-9_][a-z0-9_.+-]{0,99}"
AnyCase = BeforeValidator(_lower)

Arch = Annotated[Literal["armv6", "armv7", "aarch64", "x86_64", "x86"], AnyCase]
Os = Annotated[Literal["linux", "android", "apple"], AnyCase]
Name = Annotated[
    str, AnyCase, AfterValidator(matching(NAME, "a name made of letters, digits and _.+-"))
]
Line = Annotated[
    str, AfterValidator(matching(r"[^\x00-\x1f\x7f\x85\u2028\u2029]+", "one line of text"))
]
Prose = Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]
InnerPath = Annotated[Line, AfterValidator(_relative_path)]
FileName = Annotated[str, AfterValidator(matching(r"\w[\w.+-]*", "a plain file name"))]
Label = Annotated[
    str, AfterValidator(matching(r"(@[\w.-]+)?//[\w./+-]*(:[\w./+-]+)?", "a label like //pkg:name"))
]
Variable = Annotated[str, AfterValidator(matching(r"[A-Za-z_]\w*", "the name of a variable"))]
Version = Annotated[str, AfterValidator(matching(r"\d+(\.\d+)*", "a version such as 2.14.1"))]
Sha256 = Annotated[str, AnyCase, AfterValidator(matching(r"[0-9a-f]{64}", "a SHA-256 in hex"))]
Size = Annotated[int, BeforeValidator(_size_in_bytes)]


class Entry(Model):
    """A named file of the catalog, such as a board. `name` is the file's name without `.yaml`."""

    name: Name
    description: Prose = Field(
        default="", description="A short description for listings. Not inherited"
    )
