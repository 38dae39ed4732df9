"""The async memories, and where warnings point in all of them."""

import asyncio
import inspect
import threading
import warnings

import pytest

import fraise
from fraise import FraiseAPIError, FraiseError, FraiseWarning


@pytest.fixture(params=["in process", "remote"])
def connect(request, db):
    """Opens an async memory on a graph of the test's own."""
    graph = request.node.name
    if request.param == "remote":
        url = request.getfixturevalue("server").url
        return lambda **options: fraise.AsyncFraiseClient(url, graph=graph, **options)
    return lambda **options: fraise.open_async(db, graph=graph, **options)


def broken(*arguments):
    raise RuntimeError("down")


def next_line():
    return __file__, inspect.currentframe().f_back.f_lineno + 1


def places(caught):
    return [(one.filename, one.lineno) for one in caught if one.category is FraiseWarning]


@pytest.mark.parametrize(
    ("blocking", "awaited"),
    [(fraise.Memory, fraise.AsyncMemory), (fraise.FraiseClient, fraise.AsyncFraiseClient)],
)
def test_every_method_has_an_awaited_twin(blocking, awaited):
    names = {name for name in dir(blocking) if not name.startswith("_")}
    assert names == {name for name in dir(awaited) if not name.startswith("_")}
    for name in names - {"timeout"}:
        twin = getattr(awaited, name)
        assert inspect.iscoroutinefunction(twin) or inspect.isasyncgenfunction(twin)
        assert inspect.signature(getattr(awaited, name)) == inspect.signature(
            getattr(blocking, name)
        )


def test_calls_run_together_and_raise_as_usual(connect):
    async def main():
        async with connect() as memory:
            ids = await asyncio.gather(*(memory.remember(f"note {n}") for n in range(40)))
            assert {hit.id for hit in await memory.recall("note", top=99)} == set(ids)
            assert await memory.forget(id=ids[0]) == 1
            with pytest.raises(FraiseAPIError, match="unknown id"):
                await memory.remember("another", replaces=ids[0])

    asyncio.run(main())


def test_a_slow_call_leaves_the_loop_free_and_can_be_cancelled(connect):
    entered, release = threading.Event(), threading.Event()

    def slow(text):
        entered.set()
        assert release.wait(30)
        return [1.0]

    async def main():
        async with connect(embedder=slow) as memory:
            task = asyncio.create_task(memory.remember("slow note"))
            await asyncio.to_thread(entered.wait, 30)
            await memory.remember("quick note", embed=False)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert (await memory.describe()).facts == 1
            release.set()
            # The call still takes effect. After the close, it would open a connection anew.
            while (await memory.describe()).facts < 2:
                await asyncio.sleep(0.01)

    asyncio.run(main())


def test_a_store_that_cannot_be_opened_raises_when_awaited(tmp_path):
    (path := tmp_path / "notes.txt").write_text("not a database, " * 100)

    async def main():
        memory = fraise.open_async(path)
        with pytest.raises(FraiseError):
            await memory
        await memory.close()

    asyncio.run(main())


def test_warnings_point_at_the_callers_line(server):
    with fraise.FraiseClient(server.url, graph="lines", embedder=broken, extractor=broken) as c:
        with pytest.warns(FraiseWarning) as caught:
            line = next_line()
            _ = c.remember("a parrot"), c.remember_many(["a hen"]), c.recall("the", "top", "hen")
        assert places(caught) == [line] * 7


def test_async_warnings_point_at_the_line_that_awaits(connect):
    async def main():
        async with connect(extractor=broken) as memory:
            with pytest.warns(FraiseWarning) as caught:
                line = next_line()
                _ = await memory.remember("a parrot"), await memory.recall("the", "parrot")
            assert places(caught) == [line] * 2

    asyncio.run(main())


def test_a_warning_made_an_error_reaches_only_its_own_task(connect):
    async def main():
        async with connect() as memory:
            await memory.remember("a parrot")
            calls = memory.recall("the", "parrot"), memory.recall("parrot")
            with warnings.catch_warnings(action="error", category=FraiseWarning):
                return await asyncio.gather(*calls, return_exceptions=True)

    warned, found = asyncio.run(main())
    assert (type(warned), found.count) == (FraiseWarning, 1)
