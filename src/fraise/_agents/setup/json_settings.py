"""Change values in a JSON settings file, and write it back with the indentation that it had."""

import json
import re
from collections.abc import Sequence
from typing import Any

from ..known.agent import Agent
from .files import SettingsFile

# The path to a value: a key for each object on the way, and an index for each list.
Keys = Sequence[str | int]

_STRING_OR_COMMENT = r'(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/'


def value_at(value: Any, keys: Keys) -> Any:
    """Return None if there is nothing at that path."""
    for key in keys:
        if isinstance(key, int):
            value = value[key] if isinstance(value, list) and key < len(value) else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


class JsonSettings:
    def __init__(self, file: SettingsFile, agent: Agent) -> None:
        """Refuse a file that the agent itself would ignore."""
        self.file = file
        text = self._original = file.text if file.text and file.text.strip() else "{}\n"
        if file.bom and not agent.reads_bom:
            raise file.refusal("starts with a byte-order mark", "Save it without a BOM")
        if agent.reads_comments and file.text:
            text = re.sub(_STRING_OR_COMMENT, lambda f: f[1] or "\n" * f[0].count("\n"), text)
        self._has_comments = text != self._original
        try:
            self.value: dict[str, Any] = json.loads(text)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise file.refusal(f"is not valid JSON ({where}: {error.msg})") from None
        except (ValueError, RecursionError):
            raise file.refusal("is not valid JSON") from None
        if not isinstance(self.value, dict):
            raise file.refusal("does not hold a JSON object")

    def put(self, keys: Keys, value: object) -> None:
        """Set a value, making the containers on the way. The index after a list's last appends."""
        if value_at(self.value, keys) == value:
            return
        *outer, key = keys
        if (container := value_at(self.value, outer)) is None:
            self.put(outer, [value] if isinstance(key, int) else {key: value})
            return
        if not isinstance(container, list if isinstance(key, int) else dict):
            kind = "a list" if isinstance(key, int) else "an object"
            raise self.file.refusal(f"has a {'.'.join(map(str, outer))} that is not {kind}")
        if isinstance(container, list):
            container[int(key) : int(key) + 1] = [value]
        elif isinstance(container, dict):
            container[key] = value
        self._write()

    def drop(self, keys: Keys) -> None:
        """Delete a value, the containers that this empties, and the file if nothing is left."""
        container = value_at(self.value, keys[:-1])
        del container[keys[-1]]
        if len(keys) > 1 and not container:
            self.drop(keys[:-1])
            return
        self._write()
        if not self.value:
            self.file.discard("{}\n")

    def _write(self) -> None:
        if self._has_comments:
            raise self.file.refusal("has comments, which set-up would lose", "Take them out")
        text, body = self._original, self._original.strip()
        indented = re.search(r'\n([ \t]+)"', text)
        indent = indented[1] if indented else "  " if "\n" in body or body == "{}" else None
        escapes = text.isascii() and "\\u" in text
        written = json.dumps(self.value, indent=indent, ensure_ascii=escapes)
        # This escapes half of a surrogate pair again, which UTF-8 cannot hold.
        written = written.encode(errors="backslashreplace").decode()
        self.file.text = written + text[len(text.rstrip()) :]
