"""Writes a plan's flags as a bazelrc fragment."""

import functools
import re
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from tflite_forge.config.variant import Variant
from tflite_forge.plan.flags import Flag

if TYPE_CHECKING:
    from jinja2 import Template

_FRAGMENT = """\
# Written by `tflite-forge render`. Change the profile, not this file.
#
# {{ name }}{{ ": " ~ description if description }}
# Use with Bazel {{ bazel }}: bazel build --config={{ config }}
{% for label in labels %}
#   {{ label }}
{% endfor %}
{% for reason, flags in sections %}

# {{ reason }}
{% for flag in flags %}
build:{{ config }} {{ quote(flag.text) }}{{ "  # " ~ flag.origin | trim("\\\\") if explain }}
{% endfor %}
{% endfor %}
"""


def quote(word: str) -> str:
    """Quotes a word for an rc file. Unlike a shell, Bazel reads escapes inside single quotes."""
    if re.fullmatch(r"[\w@%+=:,./$\[\]^-]+", word, re.ASCII):
        return word
    return "'" + re.sub(r"['\\]", r"\\\g<0>", word) + "'"


def config_name(variant: Variant) -> str:
    """The name for --config. Its prefix avoids a tree's own configs, such as DeepSpeech's rpi3."""
    return f"forge-{variant.name}"


@functools.cache
def _template() -> "Template":
    from jinja2 import StrictUndefined, Template

    template: Template = Template(_FRAGMENT, trim_blocks=True, undefined=StrictUndefined)
    return template


def render_fragment(
    variant: Variant, flags: Sequence[Flag], labels: Sequence[str], *, explain: bool = False
) -> str:
    return _template().render(
        name=variant.name,
        # A final backslash would join the next line to the comment.
        description=variant.profile.description.rstrip("\\ "),
        bazel=variant.source.bazel.version,
        config=config_name(variant),
        labels=labels,
        sections=[(key, list(group)) for key, group in groupby(flags, lambda flag: flag.reason)],
        quote=quote,
        explain=explain,
    )
