"""Public Claude Code sessions, as the events that a hook would have seen.

Their authors published them with the Entire CLI, on each repository's `entire/checkpoints/v1`
branch. There a checkpoint has a `metadata.json` and a `full.jsonl`, and the longest copy of a
session is the whole of it.
"""

import json
import subprocess
import tarfile
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from fraise._core import times
from fraise._formats.chats import spoken

FITTED = {
    "chkit": ("obsessiondb/chkit", "8ae9093f4c23a92cc74a774bef7166e96a67a238"),
    "context-evaluator": (
        "PackmindHub/context-evaluator",
        "63679d4764ce74bb41f8e5794f6183d43ea9ee88",
    ),
    "entire-cli": ("entireio/cli", "394f81fab87f71aa8938d91ff7a067c524ff344b"),
}
UNFITTED = {
    "code-insights": ("melagiri/code-insights", "8b4d841370d1ddfb63f4f7dda1e29253956e784c"),
    "lock-code-manager": ("raman325/lock_code_manager", "32fa88781e4bf8b419e5fc532124e68c94b5b540"),
    "monodreams": ("roo-oliv/monodreams", "0123a82e893572d408d47142be82b5ead548b6d2"),
}
CACHE = Path(__file__).parents[1] / ".cache" / "coding"
_NOT_TYPED = ("[Request interrupted", "Caveat: The messages below")


@dataclass(eq=False)
class Exchange:
    """A prompt that a person sent, and the files that the agent edited for it."""

    session: str
    prompt: str
    start: int
    files: set[str] = field(default_factory=set)
    answer: str = ""


@dataclass
class Step:
    """An event for the hook, which comes once the transcript has its first `lines` lines."""

    time: int
    session: "Session"
    lines: int
    event: dict[str, str]
    branch: str
    exchange: Exchange | None = None


class Session:
    def __init__(self, path: Path) -> None:
        rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
        self.rows = [
            r for r in rows if r.get("type") in ("user", "assistant") and not r.get("isSidechain")
        ]
        self.name = path.stem
        self.folder = self.rows[0]["cwd"] if self.rows else ""
        self.exchanges: list[Exchange] = []
        self.steps: list[Step] = []
        for place, row in enumerate(self.rows):
            self._take(place, row)

    def _take(self, place: int, row: dict) -> None:
        time = times.micros(datetime.fromisoformat(row["timestamp"]))
        time = max(time, self.steps[-1].time + 1) if self.steps else time

        def step(name: str, lines: int, exchange: Exchange | None = None, **fields: str) -> None:
            event = {"hook_event_name": name, **fields}
            self.steps.append(
                Step(time, self, lines, event, row.get("gitBranch") or "main", exchange)
            )

        if not place:
            step("SessionStart", 0, source="startup")
        if row.get("isCompactSummary"):
            step("SessionStart", place, source="compact")
        elif _is_prompt(row):
            self.exchanges.append(Exchange(self.name, _text(row), time))
            step("UserPromptSubmit", place, self.exchanges[-1], prompt=_text(row))
        elif row["type"] == "assistant":
            edits = (b for b in _blocks(row) if b.get("name") in ("Edit", "MultiEdit", "Write"))
            for path in (block["input"].get("file_path", "") for block in edits):
                if self.exchanges and path.startswith(f"{self.folder}/"):
                    self.exchanges[-1].files.add(path.removeprefix(f"{self.folder}/"))
            is_last = place + 1 == len(self.rows) or self.rows[place + 1]["type"] == "user"
            if is_last and _text(row) and all(b["type"] != "tool_use" for b in _blocks(row)):
                step("Stop", place + 1, last_assistant_message=_text(row))
                for exchange in self.exchanges[-1:]:
                    exchange.answer = _text(row)


def load(data: Path | None, project: str) -> list[Session]:
    """Read a project's sessions, without the files that over a tenth of editing exchanges edit."""
    sessions = [Session(path) for path in sorted(_folder(data, project).glob("*.jsonl"))]
    editing = [one for session in sessions for one in session.exchanges if one.files]
    counts = Counter(file for one in editing for file in one.files)
    for exchange in editing:
        exchange.files = {file for file in exchange.files if counts[file] <= len(editing) / 10}
    return sessions


def _folder(data: Path | None, project: str) -> Path:
    """`data` is a folder or an archive of PROJECT/SESSION.jsonl. Without it, they are fetched."""
    if data and data.is_dir():
        return data / project
    if not (CACHE / project).exists():
        if data:
            with tarfile.open(data) as archive:
                archive.extractall(CACHE, filter="data")
        else:
            _download(project)
    return CACHE / project


def _download(project: str) -> None:
    repository, commit = (FITTED | UNFITTED)[project]
    clone = CACHE / "clones" / project
    clone.mkdir(parents=True, exist_ok=True)
    fetch = ["fetch", "--depth=1", f"https://github.com/{repository}", commit]
    for command in (["init"], fetch, ["checkout", commit]):
        subprocess.run(["git", *command], cwd=clone, check=True)
    (CACHE / project).mkdir()
    for copy in sorted(clone.rglob("full.jsonl"), key=lambda path: path.stat().st_size):
        name = json.loads(copy.with_name("metadata.json").read_text())["session_id"]
        (CACHE / project / f"{name}.jsonl").write_bytes(copy.read_bytes())


def _blocks(row: dict) -> list[dict]:
    content = row["message"]["content"]
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _text(row: dict) -> str:
    return "\n\n".join(b["text"].strip() for b in _blocks(row) if b["type"] == "text").strip()


def _is_prompt(row: dict) -> bool:
    if row["type"] != "user" or row.get("isMeta") or _text(row).startswith(_NOT_TYPED):
        return False
    return bool(spoken.own_words(_text(row)))
