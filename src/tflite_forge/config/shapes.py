"""A shape as people type it. It needs no LiteRT, so that `compare` runs without one."""

import re

from tflite_forge.base.errors import InputError


def parse_shape(text: str) -> tuple[int, ...]:
    if not re.fullmatch(
        r"[\[(]? *[1-9]\d{0,8}( *[,x] *[1-9]\d{0,8}){0,31},? *[\])]?", text.strip()
    ):
        raise InputError(f"{text!r} is not a shape.", "Write it as 1,224,224,3.")
    return tuple(map(int, re.findall(r"\d+", text)))
