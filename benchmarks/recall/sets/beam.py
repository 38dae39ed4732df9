"""Read BEAM, by Tavakoli et al. (arXiv 2510.27246): long chats with an assistant.

Its repository states no licence. Ten of its 100K chats are used. A label is a message's id.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from .shape import Corpus, Files, Item, Question, turn

# It ties a message to the plan that the questions were written from, so it would leak labels.
_MARKER = re.compile(r"\s*->->[^\n]*\s*\Z")


def read(files: Files) -> list[Corpus]:
    folders = [path.removesuffix("/chat.json") for path in files if path.endswith("/chat.json")]
    return [
        Corpus(
            f"chat-{folder.rpartition('/')[2]}",
            _items(files[f"{folder}/chat.json"]),
            _questions(files[f"{folder}/probing_questions/probing_questions.json"]),
        )
        for folder in folders
    ]


def _items(batches: list[dict[str, Any]]) -> list[Item]:
    items: list[Item] = []
    for thread, batch in enumerate(batches, 1):
        for message in (message for exchange in batch["turns"] for message in exchange):
            # Only a batch's first message is dated.
            if anchor := message.get("time_anchor"):
                said = datetime.strptime(anchor, "%B-%d-%Y").replace(tzinfo=UTC)
            text = f"{message['role'].capitalize()}: {_MARKER.sub('', message['content'])}"
            items.append(Item(turn(items, text, thread, said), frozenset([message["id"]])))
    return items


def _questions(by_kind: dict[str, list[dict[str, Any]]]) -> list[Question]:
    questions = []
    for kind, of_kind in by_kind.items():
        for asked in of_kind:
            cited, stale = asked.get("source_chat_ids"), None
            if kind == "knowledge_update" and isinstance(cited, dict):
                # Its `original_info` is the stale turn, which earns nothing.
                cited, stale = cited.get("updated_info"), cited.get("original_info")
            if evidence := frozenset(_ids(cited)):
                questions.append(
                    Question(asked["question"], kind, evidence, stale=frozenset(_ids(stale)))
                )
    return questions


def _ids(cited: object) -> Iterator[int]:
    if isinstance(cited, dict | list):
        for inner in cited.values() if isinstance(cited, dict) else cited:
            yield from _ids(inner)
    elif cited is not None:
        yield int(cited)
