"""Read RealMem, by Bian et al. (arXiv 2601.06966), under Apache-2.0: projects with an assistant.

Four of its users are used. Its evidence is whole sessions, so a turn's label is its session's id.
"""

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from .shape import Corpus, Files, Item, Question, turn


def read(files: Files) -> list[Corpus]:
    return [
        _corpus(PurePosixPath(path).name.partition("_dialogues")[0], user["dialogues"])
        for path, user in files.items()
    ]


def _corpus(name: str, sessions: list[dict[str, Any]]) -> Corpus:
    items: list[Item] = []
    questions, earlier = [], set()
    that_day: Counter[datetime] = Counter()
    for thread, session in enumerate(sessions, 1):
        # Only the day is given. A minute between its sessions lets `until` tell them apart.
        day = datetime.fromisoformat(session["current_time"].split()[0]).replace(tzinfo=UTC)
        said = day + timedelta(minutes=that_day[day])
        that_day[day] += 1
        lines, own = session["dialogue_turns"], frozenset([session["session_uuid"]])
        for line in lines:
            text = f"{line['speaker']}: {line['content']}"
            items.append(Item(turn(items, text, thread, said), own))
        for line, reply in pairwise(lines):
            evidence = frozenset(reply.get("memory_session_uuids") or ()) & earlier
            if line["is_query"] and evidence:
                questions.append(Question(line["content"], line["category_name"], evidence, said))
        earlier |= own
    return Corpus(name, items, questions)
