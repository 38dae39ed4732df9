import asyncio

import pytest

import fraise


@pytest.fixture(autouse=True)
def _no_telemetry(monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")


@pytest.fixture(params=["in process", "remote", "async in process", "async remote"])
def memories(request, db):
    """A memory of each kind, on a graph of the test's own, and a blocking one to check it by."""
    if request.param.endswith("remote"):
        place = request.getfixturevalue("server").url
        blocking, awaited = fraise.FraiseClient, fraise.AsyncFraiseClient
    else:
        place, blocking, awaited = db, fraise.open, fraise.open_async
    graph = request.node.name[-100:]
    with blocking(place, graph=graph) as plain:
        if request.param.startswith("async"):
            memory = awaited(place, graph=graph)
            yield memory, plain
            asyncio.run(memory.close())
        else:
            yield plain, plain
