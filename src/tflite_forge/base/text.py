"""Decodes text files as editors and Windows save them: UTF-8, UTF-16 or UTF-32."""

import json


def decode_text(data: bytes, errors: str = "replace") -> str:
    """The text of a whole file, without its byte order mark."""
    return data.decode(encoding_of(data), errors)


def encoding_of(head: bytes) -> str:
    """The encoding of a file that starts with `head`, for callers that read it in pieces.

    The standard library decides by the byte order mark, or by the zero bytes of the first
    character. Statistical detectors mistake short or coloured UTF-8 text for UTF-16.
    """
    encoding = json.detect_encoding(head)
    # A log that was truncated while it was being written starts with a run of zero bytes.
    return "utf-8" if encoding == "utf-32-be" else encoding
