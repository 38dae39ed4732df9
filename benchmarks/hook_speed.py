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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--turns", type=int, default=50_000)
    parser.add_argument("--db")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"FRAISE_DB": args.db or f"{scratch}/a.db", "XDG_STATE_HOME": scratch}
        texts = [row[0] for row in rows(args.turns)]
        with fraise.open(model="none", graph="g") as memory:
            if not memory.describe().facts:
                turns = enumerate(texts)
                memory.remember_many({"value": t, "thread": f"t{n // 50}"} for n, t in turns)
        seconds("embed")
        times: dict[str, list[float]] = {}
        for number, text in enumerate(texts[:ROUNDS]):
            recall, hook = ("recall", text, "--graph", "g"), ("hook", "--graph", "g")
            event = {"session_id": f"s{number}", "prompt": text, "last_assistant_message": text}
            for name, arguments, happened in (
                ("recall", recall, ""),
                ("recall --embedder none", (*recall, "--embedder", "none"), ""),
                ("hook: an answer", hook, "Stop"),
                ("hook: a prompt", hook, "UserPromptSubmit"),
                ("hook: a start", hook, "SessionStart"),
            ):
                taken = seconds(*arguments, hook_event_name=happened, **event)
                times.setdefault(name, []).append(taken)
    usual = {name: median(own) for name, own in times.items()}
    print("| Command | Seconds | Over the recall that it is held to |\n|---|---|---|")
    for name, own in usual.items():
        held_to = "recall --embedder none" if name.endswith("answer") else "recall"
        ratio = f"{own / usual[held_to]:.2f}" if name.startswith("hook") else ""
        print(f"| {name} | {own:.2f} | {ratio} |")


if __name__ == "__main__":
    main()
