"""Read LoCoMo, by Maharana et al. (ACL 2024). Its licence, CC BY-NC 4.0, keeps it out of here."""

import hashlib
import json
import re
import urllib.request
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

CACHE = Path(__file__).parent.parent / ".cache"
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}
# The weights are fitted on this many conversations, from the first.
FITTED = 5

_URL = (
    "https://raw.githubusercontent.com/snap-research/locomo/"
    "3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376/data/locomo10.json"
)
_SHA256 = "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4"

# A session's number, and a turn's within it.
Turn = tuple[int, int]


class Question(NamedTuple):
    text: str
    category: int
    evidence: frozenset[Turn]


class Item(NamedTuple):
    """The arguments of one `remember`, and the turns that a hit on it stands for."""

    arguments: dict[str, Any]
    turns: frozenset[Turn]


class Conversation(NamedTuple):
    # By form: `turns` in threads, the same as `plain` facts, and the `observations` made of them.
    items: dict[str, list[Item]]
    questions: list[Question]


def load(path: Path | None) -> list[Conversation]:
    return [_conversation(sample) for sample in json.loads((path or _download()).read_bytes())]


def _download() -> Path:
    path = CACHE / "locomo10.json"
    if not path.exists():
        try:
            with urllib.request.urlopen(_URL, timeout=60) as reply:
                data = reply.read()
        except OSError as error:
            raise SystemExit(f"cannot download {_URL} ({error}); give a copy with --data") from None
        if hashlib.sha256(data).hexdigest() != _SHA256:
            raise SystemExit(f"{_URL} is not the pinned file; give a copy with --data")
        CACHE.mkdir(exist_ok=True)
        path.write_bytes(data)
    return path


def _conversation(sample: dict[str, Any]) -> Conversation:
    talk = sample["conversation"]
    items: dict[str, list[Item]] = {"turns": [], "plain": [], "observations": []}
    sessions = sorted(int(name[8:]) for name in talk if re.fullmatch(r"session_\d+", name))
    for session in sessions:
        when = talk[f"session_{session}_date_time"]
        said = datetime.strptime(when, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in talk[f"session_{session}"]:
            image = f" [shared image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            text = f"{turn['speaker']}: {turn['text']}{image}"
            common = {"value": text, "entities": [turn["speaker"]], "said": said}
            own, source = _turns(turn["dia_id"]), f"m{len(items['turns'])}"
            items["turns"].append(Item(common | {"thread": f"t{session}", "source": source}, own))
            items["plain"].append(Item(common | {"topics": [f"t{session}"]}, own))
        observed = sample["observation"].get(f"session_{session}_observation", {})
        items["observations"] += [
            Item({"value": text, "entities": [speaker], "said": said}, _turns(evidence))
            for speaker, facts in observed.items()
            for text, evidence in facts
        ]
    questions = [
        Question(q["question"], q["category"], _turns(q["evidence"])) for q in sample["qa"]
    ]
    return Conversation(items, [question for question in questions if question.evidence])


def _turns(evidence: object) -> frozenset[Turn]:
    """A few labels hold several turns in one string, or a stray colon."""
    return frozenset((int(a), int(b)) for a, b in re.findall(r"D:?(\d+):(\d+)", str(evidence)))
