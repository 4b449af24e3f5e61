"""Keeps credentials out of profiles, whose text reaches manifests, locks and releases."""

import re

from tflite_forge.base.credentials import holds_login
from tflite_forge.config.yaml_files import Node, Place, refusal

# Bazel's options that send a header, and the site's key for them. Not every header is a secret.
_SECRET_HEADER = re.compile(
    r"(?:remote|bes)[a-z_-]{0,12}header\W{1,8}[\w-]{0,40}(?:auth|key|token|secret|cookie|bearer)",
    re.IGNORECASE,
)
# A variable's value, for ./configure or for Bazel. Its name alone passes the machine's own on.
_SECRET_VARIABLE = re.compile(r"_env[=. ]\w{0,60}(?:TOKEN|SECRET|PASSWORD|API_KEY)=\S")


def refuse_secrets(node: Node) -> None:
    """It comes before every other check, since those repeat what they refuse."""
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
        raise refusal(
            place,
            "this holds a credential, and a profile is published with each build. Set "
            "remote_cache and remote_header in site.yaml or as FORGE_ variables, and a proxy in "
            "HTTPS_PROXY.",
        )


def _holds_secret(text: str) -> bool:
    return holds_login(text) or any(it.search(text) for it in (_SECRET_HEADER, _SECRET_VARIABLE))


def _flattened(node: Node) -> str:
    """An option and its value may be two items of a list, or a key and its value."""
    if isinstance(node.value, dict):
        return " ".join(f"{key} {_flattened(child)}" for key, child in node.value.items())
    return (
        " ".join(map(_flattened, node.value)) if isinstance(node.value, list) else node.value or ""
    )
