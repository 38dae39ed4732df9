"""Say why a provider failed, without the key that its error may quote."""

import re
from contextlib import suppress
from typing import Any

_SHOWN = 300
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_KEY_ATTRIBUTES = ("api_key", "auth_token", "token")
_KEY_SHAPES = re.compile(
    r"""
      (?<=\b(?:bearer)\s) [^\s'"]+
    | (?:(?<=key)|(?<=token)|(?<=secret)|(?<=password)) ['"]? \s? [=:] \s? ['"]? [^\s'"&]+
    | (?<=://) [^\s/@]+ (?=@)
    | \b (?:sk-|hf_) [\w*-]+
    | [\w+=-]{32,}
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def reason(error: Exception, provider: object) -> str:
    text = str(error)
    for key in (*_keys_held(provider), *_keys_sent(error)):
        text = text.replace(key, "[hidden]")
    text = _KEY_SHAPES.sub("[hidden]", " ".join(text[: _SHOWN * 4].split()))
    shown = "".join(filter(str.isprintable, text[:_SHOWN]))
    return f"{type(error).__name__}: {shown}"


def blames_input(error: Exception) -> bool:
    """Whether the vendor refused what was sent, as against being down, busy or unpaid."""
    return getattr(getattr(error, "response", None), "status_code", None) in (400, 413, 422)


def _keys_held(provider: object) -> list[str]:
    """OpenAI's client strips the key from its errors' requests, but not from their text."""
    holders = (provider, getattr(provider, "_client", None), getattr(provider, "client", None))
    keys = [getattr(holder, name, None) for holder in holders for name in _KEY_ATTRIBUTES]
    return [key.strip() for key in keys if isinstance(key, str) and key.strip()]


def _keys_sent(error: Any) -> list[str]:
    # Not every error has a response, and a response's `request` raises when it is unset.
    with suppress(AttributeError, RuntimeError):
        headers = error.response.request.headers
        return [word for name in _KEY_HEADERS for word in headers.get(name, "").split()[-1:]]
    return []
