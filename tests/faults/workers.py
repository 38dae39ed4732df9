"""Writers in processes of their own, forked from one that has imported Fraise, to be killed."""

import multiprocessing
import random
import signal
import time
from collections import Counter
from contextlib import suppress

from faults.ledger import Ledger
from support import engine_on

from fraise._core.facts import Fact, Request

_STEPS = 12

forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload(["pytest", "support", "fraise._engine", "fraise._store.postgres"])


def kill_writers(db, kills):
    """Kill that many writers in the middle of their work. Returns a count of what happened."""
    ledgers = [Ledger(name, imports=True) for name in ("left", "right")]
    chance, tally = random.Random(0), Counter()
    while tally["kills"] < kills:
        writers = [_Writer(db, ledger) for ledger in ledgers]
        try:
            for writer in writers:
                writer.go()
            chance.choice(writers).wait_for(chance.randrange(4))
            for writer in chance.sample(writers, len(writers)):
                time.sleep(chance.uniform(0, 0.005))
                writer.process.kill()
        finally:
            for writer in writers:
                writer.end()
        with engine_on(db) as engine:
            for writer in writers:
                if writer.unanswered:
                    tally.update(["kills", f"during {writer.unanswered.kind}"])
                writer.ledger.settle(_read(engine, writer.ledger), writer.unanswered)
    return {**tally, "acknowledged": sum(ledger.acknowledged for ledger in ledgers)}


def race(db, barrier, number):
    barrier.wait()
    with engine_on(db) as engine:
        engine.q(f"remember@race 'racer {number}'")


class _Writer:
    def __init__(self, db, ledger):
        self.ledger, self._steps = ledger, ledger.plan(_STEPS)
        self._pipe, theirs = forks.Pipe()
        work = [step._replace(after=None) for step in self._steps]
        self.process = forks.Process(target=_write, args=(db, work, theirs))
        self.process.start()
        theirs.close()
        assert self._pipe.recv() == "open"

    @property
    def unanswered(self):
        return self._steps[0] if self._steps else None

    def go(self):
        self._pipe.send("go")

    def wait_for(self, count):
        for _ in range(count):
            self._pipe.recv()
            self.ledger.acknowledge(self._steps.pop(0))

    def end(self):
        self.process.kill()
        self.process.join()
        with suppress(EOFError, ConnectionResetError), self._pipe:
            self.wait_for(len(self._steps))
        assert self.process.exitcode == -signal.SIGKILL, "a write was refused"


def _write(db, steps, pipe):
    with engine_on(db) as engine:
        pipe.send("open")
        pipe.recv()
        for step in steps:
            if step.kind == "import":
                facts = [Fact(text, (text.split()[0],)) for _, text in step.added]
                list(engine.load(step.added[0][0], facts))
            elif step.kind == "batch":
                engine.batch([Request(query) for query in step.queries])
            else:
                engine.q(step.queries[0])
            pipe.send("acknowledged")
        pipe.recv()


def _read(engine, ledger):
    engine.batch([Request(query) for query in ledger.barriers()])
    found = [(graph, fact.text) for graph in ledger.graphs for fact in engine.export(graph)]
    indexed = [engine.q("describe", graph=graph) for graph in ledger.graphs]
    assert sum(body["results"]["facts"] for body in indexed) == len(found)
    return found
