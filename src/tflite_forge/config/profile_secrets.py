"""Refuses credentials in profiles, because a profile is copied into manifests and releases."""

import re

from tflite_forge.base.credentials import holds_login
from tflite_forge.config.yaml_files import Node, Place, config_error

# A Bazel option or site key that sends a header, where the header's name suggests a secret.
_SECRET_HEADER = re.compile(
    r"(?:remote|bes)[a-z_-]{0,12}header\W{1,8}[\w-]{0,40}(?:auth|key|token|secret|cookie|bearer)",
    re.IGNORECASE,
)
# A secret's value in a variable for ./configure or Bazel. A name without a value is allowed.
_SECRET_VARIABLE = re.compile(r"_env[=. ]\w{0,60}(?:TOKEN|SECRET|PASSWORD|API_KEY)=\S")


def refuse_secrets(node: Node) -> None:
    """Call this before any other validation, because other errors quote the offending value."""
    if _holds_secret(text := _flattened(node)):
        children = node.value if isinstance(node.value, list) else node.entries.values()
        for child in children:
            refuse_secrets(child)
        refuse_secret(text, node.place)
    if answers := node.entries.get("configure_env"):
        for name, value in answers.entries.items():
            refuse_secret(f"configure_env.{name}={_flattened(value)}", value.place)


def refuse_secret(text: str, place: Place) -> None:
    if _holds_secret(text):
        raise config_error(
            place,
            "this holds a credential, and a profile is published with each build. Set "
            "remote_cache and remote_header in site.yaml or as FORGE_ variables, and a proxy in "
            "HTTPS_PROXY.",
        )


def _holds_secret(text: str) -> bool:
    return holds_login(text) or any(it.search(text) for it in (_SECRET_HEADER, _SECRET_VARIABLE))


def _flattened(node: Node) -> str:
    """All of a node's text on one line, since an option and its value may be separate nodes."""
    if isinstance(node.value, dict):
        return " ".join(f"{key} {_flattened(child)}" for key, child in node.value.items())
    return (
        " ".join(map(_flattened, node.value)) if isinstance(node.value, list) else node.value or ""
    )
