"""Run the built-in model, so that its failure never loses a fact or blocks a recall."""

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from .._core.background import Background
from .._core.config import DEFAULT_MODEL, Settings
from .._core.facts import GraphName
from .._embedding import MULTILINGUAL, Embedding, Loader, is_available
from .._index import blocks
from .._store import Passage, Store, embedded
from ..errors import FraiseAPIError
from .backlog import Backlog

if TYPE_CHECKING:
    from .._embedding.embedder import Embedder

# The most work between two commits, which is all that an interruption loses.
_BATCH_SECONDS = 1
# A caller that waits for the model also waits for a backlog of up to this many facts, which usually
# takes a few seconds.
_AWAITED_FACTS, _AWAITED_SECONDS = 1000, 30
_UNREADABLE = [Passage(b"", b"")]
# A finished write waits at most this long to record that it has given the advice below.
_ADVICE_SECONDS = 0.2
_ADVICE = (
    "the built-in model cannot read the script of some facts, so they are found by their words "
    f"alone. To search them by meaning too, run `fraise embed --embedder {MULTILINGUAL}` on this "
    "store, which downloads 480 MB once"
)
# This stands for the fingerprint of a model that was chosen but could not be loaded.
_NOT_LOADED = "unknown"
_ESCAPE = re.compile(r"\\(?:x[89a-f][0-9a-f]|u[0-9a-f]{4}|U000[0-9a-f]{5})")

log = logging.getLogger("fraise")


class Embeddings:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        clock: Callable[[], int],
        *,
        waits: bool,
        background: bool,
    ) -> None:
        self._is_named = not settings.embedder_is_unnamed
        own = None if self._is_named else _available_model(store.model())
        self.loader = Loader(own or settings.embedder)
        self._has_advised = False
        self.waits = waits
        self._may_use_thread = background
        # These graphs had too long a backlog to wait for, so no recall waits for the rest of it.
        self._left_to_thread: set[GraphName] = set()
        self._store = store
        self._clock = clock
        self._background = Background("embedding", self._work)

    @property
    def on(self) -> bool:
        return self.loader.state != "off"

    @property
    def must_wait_for_model(self) -> bool:
        """Whether the next call that needs the model must wait for it to load."""
        return self.waits and self.loader.state == "loading"

    def model(self) -> "Embedder | None":
        return self.loader.load() if self.waits else self.loader.model

    def for_fact(self, text: str) -> tuple[list[Passage], str | None]:
        """Return the fact's passages and the model's tag, or neither if it must wait for them."""
        if (model := self.model()) is None:
            return [], None
        try:
            return _passages(model, text), _tag(model)
        except TimeoutError:  # The model has no timeout, so this is the caller's.
            raise
        except Exception as error:
            log.warning("the built-in model failed on a fact: %s", type(error).__name__)
            return [], None

    def for_query(self, text: str) -> tuple[Embedding | None, str | None]:
        """Return the query's embedding, or else the reason why the model could not give one."""
        if (model := self.model()) is None:
            if self.loader.state == "failed":
                return None, f"searched by text alone: {self.loader.failure}"
            return None, "searched by text alone: the built-in model is still loading"
        try:
            return model.embed_query(text), None
        except TimeoutError:  # The model has no timeout, so this is the caller's.
            raise
        except Exception as error:
            return None, f"searched by text alone: the model failed ({type(error).__name__})"

    def store_model(self) -> str | None:
        """Return the name of the model that the store is embedded with."""
        return embedded.name_of(self._store.model() or "") or None

    def mismatch(self, store_tag: str | None) -> str | None:
        """Explain why the loaded model does not suit a store with this tag, if it does not."""
        model = self.loader.model
        if model is None or store_tag is None or embedded.same_model(store_tag, _tag(model)):
            return None
        theirs, redo = embedded.name_of(store_tag), f"`fraise embed --embedder {model.name}`"
        if store_tag == f"{_NOT_LOADED} {model.name}":
            return "searched by text alone: the store is not embedded yet. Run `fraise embed`"
        if theirs == embedded.name_of(_tag(model)):
            return (
                f"searched by text alone: {model.name}, or the way that it is read, has changed "
                f"since the store was embedded. Run {redo} to redo the store"
            )
        may_follow = not self._is_named and _available_model(store_tag)
        return (
            f"searched by text alone: the store was embedded with {theirs}, and this is "
            f"{model.name}. {'Restart to use' if may_follow else 'Use'} that model, or run {redo} "
            "to redo the store with this one"
        )

    def advice(self, texts: Iterable[str]) -> list[str]:
        """Return a warning, once for each store, if the model cannot read one of these texts."""
        try:
            if self._has_advised or not self.on or not any(map(self.loader.cannot_read, texts)):
                return []
            if self.mismatch(self._store.model()):
                return []
            with self._store.database.writing(_ADVICE_SECONDS) as sql:
                is_first = embedded.is_first_to_advise(sql)
        except Exception:  # The facts are stored, and a later one will bring the advice.
            return []
        self._has_advised = True
        return [_ADVICE] if is_first else []

    def backlog(self, pending: int) -> str | None:
        """Return a recall's warning about the facts that are not embedded yet."""
        if not pending:
            return None
        return (
            f"{pending} of this graph's facts were searched by text alone, as they are not "
            "embedded yet; `fraise embed` finishes them"
        )

    def finish(self, redo: bool = False) -> Iterator[int]:
        """Make this model the store's, and embed the whole backlog. Yield each batch's size."""
        model = self.required_model()
        tag = self._store.model()
        if redo or (tag is not None and not embedded.same_model(tag, _tag(model))):
            with self._store.database.writing() as sql:
                embedded.drop_embeddings(sql, _tag(model))
        elif self._is_named and tag != _tag(model):
            with self._store.database.writing() as sql:
                embedded.rename(sql, _tag(model))
        yield 0
        yield from self.drain()

    def adopt(self, name: str) -> bool:
        """Give a store that has no model yet the one that an export names, if that is safe.

        Only Fraise's own pinned models are accepted, so that a file cannot choose what is
        downloaded or run. Returns whether the store will be embedded with that model.
        """
        if own := self.store_model():
            return own == name
        if self.on and self._is_named:
            return self.loader.name == name
        if name != MULTILINGUAL:
            return name == DEFAULT_MODEL
        if self.on:
            self.loader = Loader(name)
        model = self.loader.load()
        # If the model cannot be loaded now, its name alone makes `fraise embed` choose it later.
        with self._store.database.writing() as sql:
            embedded.adopt(sql, _tag(model) if model else f"{_NOT_LOADED} {name}")
        return True

    def required_model(self) -> "Embedder":
        if (model := self.loader.load()) is None:
            raise FraiseAPIError(
                503, self.loader.failure or "the embedder is none; name a model with --embedder"
            )
        return model

    def pending(self) -> int:
        return embedded.pending(self._store.database)

    def drain(
        self, graphs: list[GraphName] | None = None, seconds: float = _BATCH_SECONDS
    ) -> Iterator[int]:
        """Embed the backlog, if the model is loaded and is the store's. Yield each batch's size."""
        if (model := self.loader.model) is not None:
            embed = partial(_passages_or_unreadable, model)
            backlog = Backlog(self._store, self._clock, _tag(model), embed, self._background)
            yield from backlog.drain(graphs, seconds)

    def embed_few(self, graph: GraphName, pending: int) -> bool:
        """Embed a short backlog before a recall answers. Return whether that was tried."""
        if pending > _AWAITED_FACTS and self._may_use_thread:
            self._left_to_thread.add(graph)
        if not (self.waits and 0 < pending <= _AWAITED_FACTS) or graph in self._left_to_thread:
            return False
        deadline = time.monotonic() + _AWAITED_SECONDS
        with suppress(Exception):  # The recall goes on, and says what is not embedded.
            for _ in self.drain([graph]):
                if time.monotonic() > deadline:
                    break
        return True

    def wake(self) -> None:
        """Have a thread load the model and embed what waits."""
        if self.on and self._may_use_thread:
            self._background.wake()

    def stop(self) -> None:
        self._background.stop()

    def _work(self) -> None:
        self.loader.load()
        sum(self.drain())
        self._left_to_thread.clear()


def _tag(model: "Embedder") -> str:
    # A tag is ASCII, which every PostgreSQL encoding can hold.
    return f"{model.fingerprint} {model.name}".encode("ascii", "backslashreplace").decode()


def _available_model(tag: str | None) -> str | None:
    """Return the name of the store's model, unless using it would let a store cause a download."""
    name = embedded.name_of(tag or "")
    unescaped = _ESCAPE.sub(lambda escape: chr(int(escape[0][2:], 16)), name)
    return next(filter(is_available, (name, unescaped)), None)


def _passages_or_unreadable(model: "Embedder", text: str) -> list[Passage]:
    """Embed a text, or mark it unreadable so that the rest go on. A broken model still raises."""
    for _ in range(2):  # The first failure may have been a passing one.
        try:
            return _passages(model, text)
        except Exception:
            model.embed_query("a plain sentence")  # This raises if the model itself is broken.
    return _UNREADABLE


def _passages(model: "Embedder", text: str) -> list[Passage]:
    read = model.embed_fact(text)
    return [Passage(blocks.passage_code(m.vector), m.bits.tobytes()) for m in read] or _UNREADABLE
