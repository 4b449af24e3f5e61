"""The base of all requests: lists their options, and parses the user's values."""

import inspect
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from tflite_forge.base.errors import InputError, did_you_mean
from tflite_forge.base.files import user_path
from tflite_forge.config.fields import Model
from tflite_forge.config.option import Option, as_texts


def missing(flags: str) -> InputError:
    return InputError(f"This command needs {flags}.", "Add --help to see its options.")


@dataclass(frozen=True)
class RequestOption:
    """One field of a request, as the command line and the Python API see it."""

    name: str
    field: FieldInfo

    @property
    def option(self) -> Option:
        # A subclass may describe an inherited type again, so the last description counts.
        return [it for it in self.field.metadata if isinstance(it, Option)][-1]

    @property
    def text(self) -> str:
        return self.option.text

    @property
    def example(self) -> str:
        return self.option.example

    @property
    def flag(self) -> str:
        return f"--{self.option.flag or self.name.replace('_', '-')}"

    @property
    def keyword(self) -> str:
        return "" if self.option.command_line_only else self.option.keyword or self.name

    @property
    def takes_value(self) -> bool:
        return self.field.annotation is not bool

    @property
    def repeatable(self) -> bool:
        return get_origin(self.field.annotation) in (tuple, dict)

    @property
    def default(self) -> str:
        if not self.takes_value:
            return "off"
        if self.field.is_required():
            return "required"
        value = self.field.default
        return self.option.default or ("none" if value in (None, "", (), {}) else str(value))

    @property
    def usage(self) -> str:
        return shlex.join([self.flag, self.example]) if self.takes_value else self.flag

    def parse(self, value: Any) -> object:
        if self.option.parse:
            return self.option.parse(value)
        if self.repeatable:
            return as_texts(value)
        if self._holds(Path):
            return user_path(os.fspath(value)) if value else None
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    def invalid(self, value: object, reason: str) -> InputError:
        takes = self.option.takes
        if least := [it.ge for it in self.field.metadata if hasattr(it, "ge")]:
            takes = f"a {'whole number' if self._holds(int) else 'number'} from {least[0]} up"
        if isinstance(value, list):
            value = " ".join(map(str, value))
        if takes:
            return InputError(f"{self.flag} takes {takes}, not {value!r}.")
        return InputError(f"{self.flag} cannot be {value!r}: {reason}.")

    def _holds(self, kind: type) -> bool:
        return kind in (self.field.annotation, *get_args(self.field.annotation))


class Request(Model):
    """A subclass's docstring is its command's summary."""

    # Each is the arguments of one run, for --help.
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
        """Raises InputError if the options, each valid alone, do not go together."""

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
