"""The facts and questions: Memora, by Uddin et al. (arXiv 2604.20006), under Apache-2.0.

The facts are the distinct turns of its quarterly conversations, in the order said. The questions
are what two other users asked in its weekly ones.
"""

import hashlib
import json
import random
import shutil
import tarfile
import urllib.request
from datetime import UTC, datetime
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

# Part of the cache's path. Change it with anything that changes the facts or the questions.
VERSION = 3
# As --data: the project's own few sentences, which show only that the benchmark runs.
STAND_IN = "stand-in"

_URL = "https://github.com/geniesinc/Memora/archive/a6493188efc836d6511ed5e4163fe3ba87da30ff.tar.gz"
_ASKERS = ("software_engineer", "startup_founder")
_PEOPLE = (
    *("academic_researcher", "business_executive", "content_writer"),
    *("creative_designer", "financial_analyst"),
)
# Of the facts and questions that are taken from it.
_SHA256 = "4a6ee9dfa11bcda6baca5fbe752a1e7d93cebaa9633416fc0a12c92e26e47000"
_SECOND = 1_000_000


class Turn(msgspec.Struct, array_like=True, gc=False):
    text: str
    # Whose conversation it is from. Filtered searches keep to one, which is a fifth of the facts.
    topic: str
    thread: str
    # In microseconds.
    said: int


class Corpus(msgspec.Struct):
    turns: list[Turn]
    questions: list[str]

    def first(self, count: int) -> list[Turn]:
        """Past the real turns, they come round again with a number that makes each distinct."""
        real = len(self.turns)
        return self.turns[:count] + [
            Turn(f"{turn.text} ({lap})", turn.topic, f"{turn.thread}/{lap}", turn.said + lap)
            for row in range(real, count)
            for turn, lap in [(self.turns[row % real], row // real)]
        ]

    def spare(self, count: int) -> list[Turn]:
        """Turns to write. Only a store of nearly all the turns has them already."""
        return self.turns[-count:]


def topic_name(number: int) -> str:
    return f"person{number % len(_PEOPLE)}"


def read(source: str | None, downloads: Path) -> Corpus:
    """`source` is an archive of the repository, or a folder that holds memora.tar.xz."""
    if source == STAND_IN:
        return _stand_in()
    archive = _download(downloads / "memora.tar.gz") if source is None else Path(source)
    archive = archive / "memora.tar.xz" if archive.is_dir() else archive
    try:
        corpus = _corpus(_sessions(archive))
    except (OSError, EOFError, tarfile.TarError) as error:
        raise SystemExit(f"cannot read {archive} ({error}); give --data a copy of {_URL}") from None
    if hashlib.sha256(msgspec.json.encode(corpus)).hexdigest() != _SHA256:
        raise SystemExit(f"{archive} does not hold the conversations of {_URL}")
    return corpus


def _download(path: Path) -> Path:
    if not path.exists():
        partial = path.with_suffix(".partial")
        try:
            with urllib.request.urlopen(_URL, timeout=60) as reply, partial.open("wb") as file:
                shutil.copyfileobj(reply, file)
        except (OSError, HTTPException) as error:
            raise SystemExit(f"cannot download {_URL} ({error}); give a copy with --data") from None
        partial.replace(path)
    return path


def _sessions(archive: Path) -> list[dict[str, Any]]:
    wanted = {("quarterly", name, "conversations") for name in _PEOPLE}
    wanted |= {("weekly", name, "conversations") for name in _ASKERS}
    with tarfile.open(archive) as files:
        sessions = [
            json.load(files.extractfile(member))
            for member in files
            if member.isfile() and PurePosixPath(member.name).parts[-4:-1] in wanted
        ]
    return sorted(sessions, key=lambda one: (one["date"], one["session_id"], one["persona"]))


def _corpus(sessions: list[dict[str, Any]]) -> Corpus:
    turns: dict[str, Turn] = {}
    questions = set()
    for number, session in enumerate(sessions):
        day = datetime.fromisoformat(session["date"]).replace(tzinfo=UTC).timestamp()
        for line in session["conversation"]:
            text = line["message"].strip()
            if session["persona"] in _PEOPLE and text:
                topic = topic_name(_PEOPLE.index(session["persona"]))
                # Only the day is given. A second between sessions keeps their order.
                turns.setdefault(text, Turn(text, topic, f"s{number}", int(day + number) * _SECOND))
            elif line["speaker"] == "user_agent" and text.endswith("?"):
                questions.add(text)
    return Corpus(list(turns.values()), random.Random(0).sample(sorted(questions), len(questions)))


def _stand_in() -> Corpus:
    files = (Path(__file__).parents[1] / "data").glob("project_facts*.json")
    sets = [json.loads(path.read_bytes()) for path in sorted(files)]
    texts = dict.fromkeys(fact["text"] for one in sets for fact in one["facts"])
    turns = [
        Turn(text, topic_name(row // 10), f"s{row // 10}", (1_750_000_000 + row) * _SECOND)
        for row, text in enumerate(texts)
    ]
    return Corpus(turns, [question["text"] for one in sets for question in one["questions"]])
