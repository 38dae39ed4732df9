"""Read LoCoMo, by Maharana et al. (ACL 2024), under CC BY-NC 4.0: conversations between friends.

A label is a session's number and a turn's within it.
"""

import re
from datetime import UTC, datetime
from typing import Any

from .shape import Corpus, Files, Item, Labels, Question, turn

_KINDS = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}


def read(files: Files, form: str = "turns") -> list[Corpus]:
    """As `turns` in threads, the same as `plain` facts, or the `observations` made of them."""
    (samples,) = files.values()
    return [
        Corpus(sample["sample_id"], _items(sample)[form], _questions(sample)) for sample in samples
    ]


def session(label: tuple[int, int]) -> int:
    return label[0]


def _items(sample: dict[str, Any]) -> dict[str, list[Item]]:
    talk = sample["conversation"]
    turns, plain, observations = [], [], []
    for number in sorted(int(name[8:]) for name in talk if re.fullmatch(r"session_\d+", name)):
        when = talk[f"session_{number}_date_time"]
        said = datetime.strptime(when, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for line in talk[f"session_{number}"]:
            image = f" [shared image: {line['blip_caption']}]" if line.get("blip_caption") else ""
            text = f"{line['speaker']}: {line['text']}{image}"
            common = {"value": text, "entities": [line["speaker"]], "said": said}
            own = _labels(line["dia_id"])
            turns.append(Item(common | turn(turns, text, number, said), own))
            plain.append(Item(common | {"topics": [f"t{number}"]}, own))
        observed = sample["observation"].get(f"session_{number}_observation", {})
        observations += [
            Item({"value": text, "entities": [speaker], "said": said}, _labels(evidence))
            for speaker, facts in observed.items()
            for text, evidence in facts
        ]
    return {"turns": turns, "plain": plain, "observations": observations}


def _questions(sample: dict[str, Any]) -> list[Question]:
    return [
        Question(asked["question"], _KINDS[asked["category"]], evidence)
        for asked in sample["qa"]
        if (evidence := _labels(asked["evidence"]))
    ]


def _labels(evidence: object) -> Labels:
    """A few hold several turns in one string, or a stray colon."""
    return frozenset((int(a), int(b)) for a, b in re.findall(r"D:?(\d+):(\d+)", str(evidence)))
