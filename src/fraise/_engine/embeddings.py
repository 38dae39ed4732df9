"""Put the built-in model to work without ever letting it cost a fact or block a recall."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from .. import _interrupts
from .._background import Background
from .._facts import GraphName
from .._index import blocks
from .._models import Embedding, Loader
from .._store import Graph, Passage, Reader, Store, embedded
from .._store.database import Sql
from ..errors import FraiseAPIError

if TYPE_CHECKING:
    from .._models.embedder import Embedder

# The work between two commits, which is all that an interruption loses.
_BATCH, _BATCH_SECONDS = 32, 0.5
# A caller that waits for the model also waits for this many facts: usually a few seconds' work.
_AWAITED_FACTS, _AWAITED_SECONDS = 1000, 30
_UNREADABLE = [Passage(b"", b"")]

log = logging.getLogger("fraise")


class Embeddings:
    def __init__(
        self, store: Store, name: str, clock: Callable[[], int], *, waits: bool, background: bool
    ) -> None:
        self.loader = Loader(name)
        self.waits = waits
        self._may_use_thread = background
        self._store = store
        self._clock = clock
        self._background = Background("embedding", self._work)

    @property
    def on(self) -> bool:
        return self.loader.state != "off"

    def model(self) -> "Embedder | None":
        return self.loader.load() if self.waits else self.loader.model

    def for_fact(self, text: str) -> tuple[list[Passage], str | None]:
        """Its passages and the model's tag; or neither, and the fact waits to be embedded."""
        if (model := self.model()) is None:
            return [], None
        try:
            return _passages(model, text), _tag(model)
        except Exception as error:
            _interrupts.pass_on(error)
            log.warning("the built-in model failed on a fact: %s", type(error).__name__)
            return [], None

    def for_query(self, text: str) -> tuple[Embedding | None, str | None]:
        """Its embedding, or else why there is none although there should be."""
        if (model := self.model()) is None:
            if self.loader.state == "failed":
                return None, f"searched by text alone: {self.loader.failure}"
            return None, "searched by text alone: the built-in model is still loading"
        try:
            return model.embed_query(text), None
        except Exception as error:
            _interrupts.pass_on(error)
            return None, f"searched by text alone: the model failed ({type(error).__name__})"

    def mismatch(self, store_tag: str | None) -> str | None:
        """Why the loaded model cannot be used on a store that has this tag."""
        model = self.loader.model
        if model is None or store_tag is None or embedded.same_model(store_tag, _tag(model)):
            return None
        return (
            f"searched by text alone: the store was embedded with {store_tag.partition(' ')[2]}, "
            f"and this is {model.name}. Use that model, or run `fraise embed` to redo the store "
            "with this one"
        )

    def backlog(self, pending: int) -> str | None:
        """What a recall says of the facts that are not embedded. A thread starts on them."""
        if not pending:
            return None
        self.wake()
        return (
            f"{pending} of this graph's facts were searched by text alone, as they are not "
            "embedded yet; `fraise embed` finishes them"
        )

    def finish(self, redo: bool = False) -> Iterator[int]:
        """Make this model the store's and embed all that waits. Yields each batch's size."""
        model = self.required_model()
        tag = self._store.model()
        if redo or (tag is not None and not embedded.same_model(tag, _tag(model))):
            self._store.database.transact(lambda sql: embedded.drop_embeddings(sql, _tag(model)))
        yield 0
        yield from self.drain()

    def required_model(self) -> "Embedder":
        if (model := self.loader.load()) is None:
            raise FraiseAPIError(
                503, self.loader.failure or "the embedder is none; name a model with --embedder"
            )
        return model

    def pending(self) -> int:
        return embedded.pending(self._store.database)

    def drain(self, graphs: list[GraphName] | None = None) -> Iterator[int]:
        """Embed what waits, if the model is loaded and is the store's. Yields each batch's size."""
        if (model := self.loader.model) is None or self.mismatch(self._store.model()):
            return
        for graph in self._store.unembedded_graphs() if graphs is None else graphs:
            while not self._background.stopping and (count := self._embed_batch(model, graph)):
                yield count

    def embed_few(self, graph: GraphName, pending: int) -> None:
        """Embed for a recall that is waiting. What is left stays pending, as its answer says."""
        if not 0 < pending <= _AWAITED_FACTS:
            return
        deadline = time.monotonic() + _AWAITED_SECONDS
        try:
            for _ in self.drain([graph]):
                if time.monotonic() > deadline:
                    break
        except Exception as error:
            _interrupts.pass_on(error)

    def wake(self) -> None:
        """Have a thread load the model and embed what waits."""
        if self.on and self._may_use_thread:
            self._background.wake()

    def stop(self) -> None:
        self._background.stop()

    def _work(self) -> None:
        self.loader.load()
        sum(self.drain())

    def _embed_batch(self, model: "Embedder", graph: GraphName) -> int:
        def oldest(sql: Sql) -> tuple[Graph | None, list[tuple[int, str]]]:
            reader = Reader.of(sql, graph)
            return (None, []) if reader is None else (reader.graph, reader.unembedded(_BATCH))

        seen, waiting = self._store.read(oldest)
        if seen is None or seen.embedded_to == seen.next_key:
            return 0
        done, deadline = [], time.monotonic() + _BATCH_SECONDS
        for key, text in waiting:
            done.append((key, _passages_or_unreadable(model, text)))
            if time.monotonic() > deadline:
                break
        upto = seen.next_key if len(done) == len(waiting) < _BATCH else done[-1][0] + 1
        kept = self._store.write(
            [graph], self._clock(), lambda ws: ws[graph].embed(seen, done, upto), _tag(model)
        )
        return len(done) if kept else 0


def _tag(model: "Embedder") -> str:
    # In ASCII, which every PostgreSQL encoding can hold.
    return f"{model.fingerprint} {model.name}".encode("ascii", "backslashreplace").decode()


def _passages_or_unreadable(model: "Embedder", text: str) -> list[Passage]:
    """A text that the model fails on must not hold up the rest. A broken model still raises."""
    for _ in range(2):  # The first failure may have been a passing one.
        try:
            return _passages(model, text)
        except Exception as error:
            _interrupts.pass_on(error)
            model.embed_query("a plain sentence")
    return _UNREADABLE


def _passages(model: "Embedder", text: str) -> list[Passage]:
    read = model.embed_fact(text)
    return [Passage(blocks.passage_code(m.vector), m.bits.tobytes()) for m in read] or _UNREADABLE
