"""Read LifeBench (1754955896/LifeBench on GitHub), under Apache-2.0: people's phones, in Chinese.

Four of its people are used. A label is a record's type and its `phone_id`. That the evidence's `id`
means `phone_id` is our inference, and not its authors' word.
"""

from datetime import UTC, datetime
from typing import Any

from .shape import Corpus, Files, Item, Question

_TYPES = ("note", "calendar", "photo", "sms")
_QUESTIONS = "/QA/QA_clean.json"
# More than this could not all be among the hits.
_MOST_EVIDENCE = 10


def read(files: Files) -> list[Corpus]:
    folders = [path.removesuffix(_QUESTIONS) for path in files if path.endswith(_QUESTIONS)]
    return [_corpus(folder, files) for folder in folders]


def _corpus(folder: str, files: Files) -> Corpus:
    items = [
        _item(kind, record)
        for kind in _TYPES
        for record in files[f"{folder}/phone_data/{kind}.json"]
    ]
    # Evidence also cites calls, notifications and chats, which are not stored.
    stored = frozenset().union(*(item.labels for item in items))
    questions = []
    for asked in files[folder + _QUESTIONS]:
        evidence = stored & {(one["type"], str(one["id"])) for one in asked.get("evidence") or ()}
        if 1 <= len(evidence) <= _MOST_EVIDENCE:
            questions.append(Question(asked["question"], asked["question_type"], evidence))
    return Corpus(folder.rpartition("/")[2], items, questions)


def _item(kind: str, record: dict[str, Any]) -> Item:
    if kind == "sms":
        text = f"{record['contactName']} {record['message_type']}: {record['message_content']}"
    else:
        text = record["summarized_info"]
    said = datetime.fromisoformat(record["datetime"]).replace(tzinfo=UTC)
    # An id is a number in some records, and text in others.
    return Item({"value": text, "said": said}, frozenset([(kind, str(record["phone_id"]))]))
