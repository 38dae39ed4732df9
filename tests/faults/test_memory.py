"""However large the facts, a command holds only a bounded number of bytes at a time."""

import asyncio
import os
import random
import shutil
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
from support import FRAISE, engine_on, lacking

import fraise
from fraise._core import limits
from fraise._core.facts import Fact
from fraise._embedding import Loader

MEGABYTES = 120


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    db = tmp_path_factory.mktemp("large") / "memory.db"
    docs = (Fact(f"doc {number}{' ' * 1_000_000}end", ("long",)) for number in range(MEGABYTES))
    with engine_on(db) as engine:
        list(engine.load(0, [Fact("a short doc"), *docs]))
    yield db
    db.unlink()


def peak_megabytes(*arguments):
    if sys.platform != "linux":
        lacking("Linux's count of peak memory")
    # From a small process, since a child's peak starts at the size of its parent.
    watcher = "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0), file=sys.stderr)"  # noqa: E501
    command = [sys.executable, "-S", "-c", watcher, *FRAISE, *map(os.fspath, arguments)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    report = done.stderr.splitlines()[-1]
    assert report.split(", ")[1] == "0", done.stderr
    return int(report.partition("ru_maxrss=")[2].partition(",")[0]) >> 10


@pytest.fixture(scope="module")
def at_rest(large):
    return peak_megabytes("describe", "--db", large)


@pytest.mark.parametrize("command", ["export", "check", "recall doc top:1000 budget:100"])
def test_reading_streams(large, at_rest, command):
    assert peak_megabytes(*command.split(), "--db", large) < at_rest + MEGABYTES / 3


@pytest.mark.parametrize("selector", ["topic:long", "all:true"])
def test_erasing_streams(large, at_rest, db, selector):
    shutil.copy(large, db)
    # A write may keep 64 MB of changed pages before it spills them.
    assert peak_megabytes("q", f"forget@0 {selector}", "--db", db) < at_rest + 64 + MEGABYTES / 3


@pytest.mark.parametrize("query", ["recall doc top:1000", "explain forget topic:long"])
def test_an_answer_stops_at_its_limit_and_says_so(large, query):
    with fraise.open(large) as memory, pytest.warns(fraise.FraiseWarning, match="64 MiB"):
        results = memory.query(query)["results"]
    size = sum(len(hit["value"]) for hit in results["hits"])
    assert results["truncated"]
    assert limits.ANSWER_BYTES - limits.FACT_BYTES < size <= limits.ANSWER_BYTES


def test_a_budget_finds_the_short_fact_among_the_long(large):
    with fraise.open(large) as memory:
        assert [hit.value for hit in memory.recall("doc", top=1000, budget=100)] == ["a short doc"]


def test_the_model_tokenises_only_what_it_reads_of_a_long_fact(model, monkeypatch):
    loaded, chance, tokenised = Loader(model).load(), random.Random(0), []
    splitter = loaded._splitter
    monkeypatch.setattr(splitter, "word", lambda w: tokenised.append(w) or splitter._tokenise(w))
    words = [chance.randbytes(16).hex() for _ in range(30_000)]
    assert len(list(splitter.passages(" ".join(words), loaded.traits.scripts))) == 64
    assert len(tokenised) < 1000
    assert {words[0], words[-1]} <= set(tokenised)


@pytest.mark.parametrize("opens", [True, False])
def test_an_async_memory_leaves_no_threads(db, tmp_path, opens):
    async def use():
        async with fraise.open_async(db if opens else tmp_path) as memory:
            await asyncio.gather(*(memory.remember(f"fact {number}") for number in range(64)))
        return memory

    before = set(threading.enumerate())
    with suppress(() if opens else fraise.FraiseAPIError):
        kept = asyncio.run(use())  # noqa: F841
    assert set(threading.enumerate()) <= before
