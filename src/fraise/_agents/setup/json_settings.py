"""Entries in a JSON settings file, and the hooks in the shape that Claude Code and Codex share."""

import json
from collections.abc import Iterator
from typing import Any

from . import jsonc, launch
from .files import File
from .jsonc import Keys

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")

# The hook gives up after 5 s by itself. This is for a machine on which Python is slow to start.
HOOK_SECONDS = 15


class JsonSettings:
    def __init__(self, file: File) -> None:
        self.file = file
        self._parse()

    def get(self, *keys: str | int) -> Any:
        value = self._value
        for key in keys:
            if isinstance(key, int):
                value = value[key] if isinstance(value, list) and key < len(value) else None
            else:
                value = value.get(key) if isinstance(value, dict) else None
        return value

    def put(self, keys: Keys, value: object) -> None:
        """Makes the containers on the way. In a list, the index after the last appends."""
        if self.get(*keys) == value:
            return
        *outer, key = keys
        if (container := self.get(*outer)) is None:
            self.put(outer, [value] if isinstance(key, int) else {key: value})
            return
        if not isinstance(container, list if isinstance(key, int) else dict):
            kind = "a list" if isinstance(key, int) else "an object"
            raise self.file.refusal(f"has a {'.'.join(map(str, outer))} that is not {kind}")
        self.file.text = jsonc.put(self._text, keys, value)
        self._parse()

    def drop(self, keys: Keys) -> None:
        """The containers that this empties go too, and so does the file."""
        self.file.text = jsonc.drop(self._text, keys)
        self._parse()
        if len(keys) > 1 and not self.get(*keys[:-1]):
            self.drop(keys[:-1])
        elif self._text.strip() == "{}":
            self.file.discard(self._text)

    def unread_by(self, agent: str) -> list[str]:
        """Comments are kept when the file is changed, but the agents ignore a file that has any."""
        try:
            json.loads(self._text)
        except json.JSONDecodeError as error:
            return [
                f"{agent} ignores {self.file.path}: take out the comment or the trailing comma "
                f"near line {error.lineno}"
            ]
        return []

    def hooks(self) -> dict[str, list[str]]:
        """The command of Fraise's hook on each event."""
        return {str(keys[1]): words for keys, words in self._hooks()}

    def add_hooks(self, handler: dict[str, object], events: tuple[str, ...]) -> None:
        """One for each event. One that is there keeps its place, and the user's other keys."""
        for keys, _ in reversed([*self._hooks()]):
            first = next(other for other, _ in self._hooks() if other[1] == keys[1])
            if keys[1] not in events or keys != first:
                self._drop_hook(keys)
        present = {keys[1]: keys for keys, _ in self._hooks()}
        for event in events:
            if place := present.get(event):
                kept = {key: value for key, value in self.get(*place).items() if key != "args"}
                self.put(place, kept | handler | {"timeout": kept.get("timeout", HOOK_SECONDS)})
            else:
                groups = self.get("hooks", event)
                group = {"hooks": [handler | {"timeout": HOOK_SECONDS}]}
                self.put(("hooks", event, len(groups) if isinstance(groups, list) else 0), group)

    def remove_hooks(self) -> None:
        for keys, _ in reversed([*self._hooks()]):
            self._drop_hook(keys)

    def _drop_hook(self, keys: Keys) -> None:
        is_alone = len(self.get(*keys[:-1])) == 1
        self.drop(keys[:-2] if is_alone else keys)

    def _hooks(self) -> Iterator[tuple[Keys, list[str]]]:
        events = self.get("hooks")
        for event, groups in events.items() if isinstance(events, dict) else ():
            for group in range(len(groups) if isinstance(groups, list) else 0):
                handlers = self.get("hooks", event, group, "hooks")
                for at, handler in enumerate(handlers if isinstance(handlers, list) else ()):
                    words = launch.words_of(handler)
                    if words and "args" not in handler:
                        words = launch.split(words[0])
                    if words and launch.runs(words, "hook"):
                        yield ("hooks", event, group, "hooks", at), words

    def _parse(self) -> None:
        text = self.file.text or ""
        self._text = text if text.strip() else "{}\n"
        try:
            self._value = jsonc.loads(self._text)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise self.file.refusal(f"is not valid JSON ({where}: {error.msg})") from None
        except (ValueError, RecursionError):
            raise self.file.refusal("is not valid JSON") from None
        if not isinstance(self._value, dict):
            raise self.file.refusal("does not hold a JSON object")
