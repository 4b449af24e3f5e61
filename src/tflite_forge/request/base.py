"""What all requests share: listing and parsing their options, and the common options."""

import inspect
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.base.files import user_path
from tflite_forge.config.fields import Model
from tflite_forge.config.option import Option, as_texts


def missing(flags: str) -> InputError:
    return InputError(f"This command needs {flags}.", "Add --help to see its options.")


class RequestOption:
    """One field of a request, as the command line and the Python API see it."""

    def __init__(self, name: str, field: FieldInfo) -> None:
        [option] = [it for it in field.metadata if isinstance(it, Option)]
        self.name, self.field, self.option = name, field, option
        self.text, self.example = option.text, option.example
        self.flag = f"--{option.flag or name.replace('_', '-')}"
        self.keyword = "" if option.command_line_only else option.keyword or name
        self.takes_value = field.annotation is not bool
        self.repeatable = get_origin(field.annotation) in (tuple, dict)
        self.usage = shlex.join([self.flag, self.example]) if self.takes_value else self.flag

    @property
    def default(self) -> str:
        if not self.takes_value:
            return "off"
        if self.field.is_required():
            return "required"
        value = self.field.default
        return self.option.default or ("none" if value in (None, "", (), {}) else str(value))

    def parse(self, value: Any) -> object:
        if self.option.parse:
            return self.option.parse(value)
        if self.repeatable:
            texts = as_texts(value)
            return tuple(map(user_path, texts)) if self._holds(Path) else texts
        if self._holds(Path):
            return user_path(os.fspath(value)) if value else None
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    def invalid(self, value: object, reason: str) -> InputError:
        takes = self.option.takes
        if minimums := [it.ge for it in self.field.metadata if hasattr(it, "ge")]:
            takes = f"a {'whole number' if self._holds(int) else 'number'} from {minimums[0]} up"
        if isinstance(value, list):
            value = " ".join(map(str, value))
        if takes:
            return InputError(f"{self.flag} takes {takes}, not {value!r}.")
        return InputError(f"{self.flag} cannot be {value!r}: {reason}.")

    def _holds(self, kind: type) -> bool:
        return kind in (self.field.annotation, *get_args(self.field.annotation))


class Request(Model):
    """A subclass's docstring is its command's summary."""

    # Example command lines for --help, without the program and the command's name.
    examples: ClassVar[tuple[str, ...]] = ("",)

    @classmethod
    def command(cls) -> str:
        return cls.__name__.removesuffix("Request").lower()

    @classmethod
    def options(cls) -> list[RequestOption]:
        """The command's own options come before the inherited ones."""
        names = dict.fromkeys(name for it in cls.__mro__ for name in inspect.get_annotations(it))
        fields = cls.model_fields
        return [RequestOption(name, fields[name]) for name in names if name in fields]

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Makes a request from the user's values, by field name. Raises InputError."""
        options = {it.name: it for it in cls.options()}
        values = {name: options[name].parse(it) for name, it in given.items() if it is not None}
        for name, option in options.items():
            if option.field.is_required() and not values.get(name):
                raise missing(option.flag)
        try:
            request = cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            name, reason = str(first["loc"][0]), first["msg"].removeprefix("Value error, ")
            raise options[name].invalid(given[name], reason) from error
        request.check_combination()
        return request

    @classmethod
    def from_keywords(cls, **keywords: object) -> Self:
        names = {it.keyword: it.name for it in cls.options() if it.keyword}
        if unknown := [it for it in keywords if it not in names]:
            raise TypeError(f"unexpected keyword {unknown[0]!r}. {did_you_mean(unknown[0], names)}")
        return cls.parse({names[keyword]: value for keyword, value in keywords.items()})

    def check_combination(self) -> None:
        """Raises InputError if options that are valid alone cannot be used together."""

    def as_flags(self, *names: str) -> list[str]:
        """Writes the named fields back as flags, for a child process or a hint."""
        flags, words = {it.name: it.flag for it in self.options()}, []
        for name in names:
            value = getattr(self, name)
            for item in filter(None, value if isinstance(value, tuple) else [value]):
                words.append(flags[name] if item is True else f"{flags[name]}={item}")
        return words

    def flags_besides(self, *names: str) -> list[str]:
        """The flags that differ from their defaults, apart from the named fields."""
        others = (it for it in self.options() if it.name not in names)
        return [it.flag for it in others if getattr(self, it.name) != it.field.default]


def as_words(value: Any) -> tuple[str, ...]:
    """Splits the values at commas into lower-case names, without duplicates."""
    words = (word.strip().lower() for text in as_texts(value) for word in text.split(","))
    return tuple(dict.fromkeys(filter(None, words)))


def as_assignments(value: Any) -> tuple[str, ...]:
    """Returns KEY=VALUE strings. Accepts such strings or a mapping."""
    if not isinstance(value, Mapping):
        return as_texts(value)
    return tuple(
        f"{key}={str(it).lower() if isinstance(it, bool) else it}" for key, it in value.items()
    )


def as_checkouts(value: Any) -> dict[str, Path]:
    pairs = value.items() if isinstance(value, Mapping) else map(_checkout, as_texts(value))
    return {name.lower(): user_path(os.fspath(folder)).resolve() for name, folder in pairs}


def _checkout(text: str) -> tuple[str, str]:
    name, _, folder = text.partition("=")
    if not name or not folder:
        raise InputError(f"--source takes NAME=DIR, such as tensorflow=../tf, not {text!r}.")
    return name, folder


def _as_profiles(value: Any) -> tuple[str, ...]:
    """Commas separate profiles, except in a path that exists."""
    lists = ([text] if Path(text).exists() else text.split(",") for text in as_texts(value))
    return tuple(name.strip() for names in lists for name in names)


PROFILE = "A profile's name, or the path of its YAML file"
BUILT_PROFILE = "A profile's name or file, or an artifact folder"


def profiles_option(text: str, default: str = "") -> Option:
    return Option(text, "rpi3-ruy", default, flag="profile", parse=_as_profiles)


Overrides = Annotated[
    tuple[str, ...],
    Option("Override a profile key, as KEY=VALUE", "copts=-O3", flag="set", parse=as_assignments),
]
Checkouts = Annotated[
    dict[str, Path],
    Option(
        "Your own checkout of a source tree, as NAME=DIR",
        "tensorflow=../tensorflow",
        flag="source",
        parse=as_checkouts,
    ),
]
DeviceName = Annotated[
    str,
    Option(
        "qemu, qemu://board, local, ssh://user@host:port, adb://serial, or a name in devices.yaml",
        "ssh://pi@raspberrypi.local",
        "local if this machine can run the build, else qemu",
    ),
]
Offline = Annotated[
    bool,
    Option(
        "Use no network, only the cache and the folders in FORGE_ARCHIVES", command_line_only=True
    ),
]


class JsonRequest(Request):
    as_json: Annotated[
        bool,
        Option(
            "Write only JSON to standard output, even on error", flag="json", command_line_only=True
        ),
    ] = False


class DownloadingRequest(JsonRequest):
    offline: Offline = False
