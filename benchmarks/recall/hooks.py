"""Replay RealMem's conversations through the hook, and measure what it tells the agent.

    python -m benchmarks.recall.hooks [--data FOLDER] [--stores FOLDER] [--part fitted]

Each session goes through the hook's own code as a start, prompts and answers, on a clock that reads
the session's day. Only the process is left out. The store starts empty, and is embedded in full
between sessions, as the MCP server does at each start.
"""

import re
import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from tqdm import tqdm

from fraise._agents import hook, state
from fraise._core import times
from fraise._core.config import Settings
from fraise._engine import Engine
from fraise._language.excerpts import tokens

from . import options, project, report, sets
from .sets.shape import Corpus

_ID = re.compile(r"(?m)^\[\S+ (\w{10})")


class Agent:
    def __init__(self, engine: Engine, graph: str) -> None:
        self._engine, self._graph, self.now = engine, graph, 0
        engine.clock = lambda: self.now

    def event(
        self, session: str, name: str, captures: bool = True, **fields: str
    ) -> tuple[str, str | None]:
        """What the hook tells it, and the id of the turn that was captured."""
        self.now += 1000
        transport = self._engine
        event = hook.Event(name, session, **fields)
        with patch.object(times, "now", lambda: self.now):
            this = hook.Hook(event, "replay", self._graph, state.Kept("replay"))
        turn, context = this.turn(), this.context(transport)
        this.keep_session()
        return context, hook.remember(transport, turn) if turn and captures else None

    def afresh(self, session: str, prompt: str) -> str:
        event = hook.Event(hook.PROMPT, session, prompt=prompt)
        this = hook.Hook(event, "replay", self._graph, state.Kept("replay"))
        this._session.given = []
        return this.context(self._engine)


def replay(corpus: Corpus, engine: Engine, prompts: list[str]) -> Iterator[tuple[str, float]]:
    """Each outcome, under the name of its row."""
    agent, labels = Agent(engine, corpus.name), {}
    questions = {
        (question.until, f"User: {question.text}"): question for question in corpus.questions
    }

    def has_evidence(context: str, evidence: frozenset) -> bool:
        return any(labels[id_] & evidence for id_ in _ID.findall(context))

    sessions = [list(items) for _, items in groupby(corpus.items, lambda i: i.arguments["thread"])]
    for number, items in enumerate(tqdm(sessions, corpus.name, disable=None, leave=False)):
        said, session = items[0].arguments["said"], f"{corpus.name}-{number}"
        agent.now = times.micros(said)
        told = agent.event(session, hook.START, source="startup")[0]
        yield "Tokens at a start", tokens(told)
        for item in items:
            speaker, _, text = item.arguments["value"].partition(": ")
            if speaker != "User":
                labels[agent.event(session, hook.STOP, last_assistant_message=text)[1]] = (
                    item.labels
                )
                continue
            if question := questions.get((said, item.arguments["value"])):
                afresh = agent.afresh(session, text)
                yield (
                    "A question: evidence, had it been told nothing before",
                    has_evidence(afresh, question.evidence),
                )
            context, id_ = agent.event(session, hook.PROMPT, prompt=text)
            labels[id_], told = item.labels, f"{told}\n{context}"
            yield "Tokens on a prompt", tokens(context)
            if question:
                # The hook repeats nothing, so what it gave earlier is part of its answer.
                yield (
                    "A question: evidence in what the session was told",
                    has_evidence(told, question.evidence),
                )
                yield (
                    "A question: evidence in that prompt's own text",
                    has_evidence(context, question.evidence),
                )
        sum(engine.embeddings.drain())
    for number, prompt in enumerate(prompts):
        context = agent.event(
            f"{corpus.name}-unrelated-{number}", hook.PROMPT, False, prompt=prompt
        )[0]
        yield "An unrelated prompt: nothing", not context


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--part", choices=sets.PARTS, default="unfitted")
    args = parser.parse_args()
    options.use_utc()
    half = {"fitted": slice(0, None, 2), "unfitted": slice(1, None, 2), "all": slice(None)}
    prompts = project.load("unrelated_prompts")["prompts"][half[args.part]]
    outcomes: dict[str, list[float]] = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(state, "folder", lambda: Path(folder)),
        closing(Engine(Settings(db=":memory:"), background=False)) as engine,
    ):
        for corpus in sets.load("realmem", args.data, args.part):
            for name, outcome in replay(corpus, engine, prompts):
                outcomes.setdefault(name, []).append(outcome)
    rows = (
        [name, f"{fmean(found):{'.0f' if name.startswith('Tokens') else '.0%'}}", str(len(found))]
        for name, found in sorted(outcomes.items())
    )
    report.table([f"The hook on RealMem: {args.part}", "Mean", "Cases"], rows)


if __name__ == "__main__":
    main()
