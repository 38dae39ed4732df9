"""How long the hook takes beside `fraise recall`, as whole processes, with 50,000 turns stored.

    python benchmarks/hook_speed.py [--turns 50000] [--db KEPT.db]

The turns are random words. Embedding them takes minutes, so name a store to keep.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from transfer import rows

import fraise

ROUNDS = 15
FRAISE = shutil.which("fraise", path=Path(sys.executable).parent) or "fraise"


def seconds(*arguments: str, **event: str) -> float:
    started = time.perf_counter()
    command = [FRAISE, *arguments]
    subprocess.run(command, input=json.dumps(event).encode(), capture_output=True, check=True)
    return time.perf_counter() - started


def turns(count: int) -> Iterator[dict]:
    """Invent sessions of 50 turns, in which every other exchange edits two of 2,000 files."""
    for number, (text, *_) in enumerate(rows(count)):
        files = [f"src/module{(number * step) % 2000}.py" for step in (7, 13)] * (number % 4 == 1)
        yield {
            "value": f"{'Assistant' if number % 2 else 'User'}: {text}",
            "thread": f"t{number // 50}",
            "source": "claude-code",
            "topics": ["project"],
            "entities": files,
            "meta": {"branch": "main"} | ({"files": files} if files else {}),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--turns", type=int, default=50_000)
    parser.add_argument("--db")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"FRAISE_DB": args.db or f"{scratch}/a.db"}
        os.environ |= {"XDG_STATE_HOME": scratch, "XDG_CONFIG_HOME": scratch}
        with fraise.open(model="none", graph="g") as memory:
            if not memory.describe().facts:
                memory.remember_many(turns(args.turns))
                memory.remember("releases are cut on Tuesdays")
        seconds("embed")
        times: dict[str, list[float]] = {}
        for number, (text, *_) in enumerate(rows(ROUNDS)):
            hook, session = ("hook", "--graph", "g"), {"session_id": f"s{number}"}
            for name, arguments, happened, words in (
                ("recall", ("recall", text, "--graph", "g"), "", ""),
                ("hook: a start", hook, "SessionStart", ""),
                ("hook: a searched prompt", hook, "UserPromptSubmit", text),
                ("hook: an answer", hook, "Stop", text),
                ("hook: a prompt that is not searched", hook, "UserPromptSubmit", "yes, go ahead"),
            ):
                said = {"prompt": words, "last_assistant_message": words}
                taken = seconds(*arguments, hook_event_name=happened, **session, **said)
                times.setdefault(name, []).append(taken)
    usual = {name: median(own) for name, own in times.items()}
    print("| Command | Seconds | Ratio to the recall |\n|---|---|---|")
    for name, own in usual.items():
        print(f"| {name} | {own:.2f} | {own / usual['recall']:.2f} |")


if __name__ == "__main__":
    main()
