"""Talk to a server. A request is sent again only when that cannot store anything twice."""

import json
import random
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import httpx2
import msgspec

from .._core import forks
from .._core.answers import (
    Added,
    Answer,
    Forgotten,
    Graphs,
    Loaded,
    Remembered,
    Stats,
    Written,
    decode,
)
from .._core.batching import batched
from .._core.context import Context, Situation, Telling, Told
from .._core.facts import Body, Chat, Fact, GraphName, Request, digest, write_graph_name
from .._version import __version__
from ..constants import EXPLAIN_PATH, NO_CONTENT, QUERY_PATH, STATS_PATH
from ..errors import FraiseAPIError, FraiseError, FraiseQueryError

if TYPE_CHECKING:
    from .._engine.transfer import Synced
    from .._store.syncing import Change, Tracked

T = TypeVar("T")
_TRIES = 4
# The server reads the whole graph before it lists the duplicates.
_DUPLICATES_SECONDS = 600
# An import's body stays under the server's default limit, with room for what surrounds the facts.
_IMPORT_BYTES, _FILES_AT_ONCE = 900_000, 500
# This stands for no time limit, since a socket refuses an infinite one.
_LONGEST_WAIT = 1e6
# The server's default limit on a body, less room for what surrounds the queries.
_BATCH_BYTES = (1 << 20) - 64
_READS = ("recall", "brief", "explain", "describe")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Http:
    def __init__(
        self,
        address: str,
        timeout: float,
        api_key: str | None,
        timezone: str = "",
        person: str | None = None,
    ) -> None:
        """`person` tells a server with no keys whose `me` to use."""
        url = _url(address)
        self.base_url = str(url.copy_with(username=None, password=None)).rstrip("/")
        self.timeout = timeout
        self._timezone = timezone
        headers = {"Content-Type": "application/json", "User-Agent": f"fraisedb/{__version__}"}
        if person:
            headers["Fraise-User"] = person
        if api_key := (api_key or "").strip():
            if not (api_key.isascii() and api_key.isprintable()):
                raise FraiseError("the API key holds characters that no key has; copy it again")
            headers["Authorization"] = f"Bearer {api_key}"
        self._connect = partial(
            httpx2.Client,
            base_url=url,
            headers=headers,
            # Loading certificates is slow, and a proxy for the internet cannot reach this machine.
            verify=url.scheme == "https",
            trust_env=url.host not in _LOOPBACK,
        )
        # The main thread has a pool of its own, and all other threads share another. Ctrl-C lands
        # in the main thread, and can leave its pool locked, so that pool is then dropped.
        self._pools = {_in_main_thread(): self._connect()}
        self._reopening = threading.Lock()
        forks.in_child(self, Http._drop_inherited)

    def run(
        self,
        request: Request,
        *,
        graph: GraphName | None = None,
        explain: bool = False,
        timeout: float | None = None,
    ) -> Answer | None:
        body = self._request(
            EXPLAIN_PATH if explain else QUERY_PATH,
            _encode(request, self._timezone),
            _in(graph),
            timeout,
            reads=request.query.lstrip().startswith(_READS),
        )
        return None if body is None else self._answer(body)

    def batch_size(self, requests: Sequence[Request]) -> int:
        size = 0
        for count, request in enumerate(requests):
            if (size := size + len(_encode(request)) + 1) > _BATCH_BYTES:
                return max(count, 1)
        return len(requests)

    def batch(self, requests: Sequence[Request], *, timeout: float | None = None) -> Written:
        body = b'{"queries":[' + b",".join(map(_encode, requests)) + b"]}"
        answer = self._request("/api/v1/batch", body, None, timeout, reads=False) or {}
        results = map(self._answer, self._typed(answer.get("results"), list[Body]))
        writes = [one for one in results if isinstance(one, Remembered | Forgotten)]
        if len(writes) != len(requests):
            raise self._not_fraise()
        return Written("ok", writes, answer.get("warnings") or [])

    def add(self, graph: GraphName | None, chat: Chat, timeout: float | None = None) -> Added:
        return self._typed(self._post("add", graph, chat, timeout), Added)

    def context(self, graph: GraphName, situation: Situation) -> Context:
        return self._typed(self._post("context", graph, situation), Context)

    def note_told(self, graph: GraphName, telling: Telling) -> None:
        self._post("told", graph, telling)

    def told(self, graph: GraphName, thread: str | None = None) -> Told:
        query = _in(graph) | ({} if thread is None else {"thread": thread})
        return self._typed(self.get("/api/v1/told", query), Told)

    def stats(self, timeout: float | None = None) -> Stats:
        return self._typed(self.get(STATS_PATH, timeout=timeout), Stats)

    def graphs(self, after: GraphName | None = None) -> Graphs:
        query = None if after is None else {"after": write_graph_name(after)}
        return self._typed(self.get("/api/v1/graphs", query), Graphs)

    def duplicates(self, graph: GraphName) -> Body:
        body = self.get("/api/v1/duplicates", _in(graph), _DUPLICATES_SECONDS)
        self._typed(body.get("groups"), list[Body])
        return body

    def dimension(self, graph: GraphName) -> int | None:
        answer = self._post("import", graph, {"facts": [], "dry_run": True})
        size: int | None = answer.get("dimension")
        return size

    def load(
        self,
        graph: GraphName,
        facts: Iterable[Fact],
        *,
        dry_run: bool = False,
        revive: bool = False,
        files: Iterable[tuple[str, int]] = (),
    ) -> Iterator[Loaded]:
        from .._formats import uploads

        stored = skipped = forgotten = 0
        # By their text's digest, the ids of the superseded facts that earlier chunks held.
        history: dict[int, list[str]] = {}
        counted: set[int] = set()
        for chunk in batched(facts, max_size=_IMPORT_BYTES, size=uploads.size):
            if dry_run:  # The server keeps nothing, so it would count a repeat again.
                size, known = len(chunk), {digest(repr(f.id or f.identity)): f for f in chunk}
                chunk[:] = [fact for mark, fact in known.items() if mark not in counted]
                counted.update(known)
                skipped += size - len(chunk)
            earlier = [id_ for fact in chunk for id_ in history.get(digest(fact.text), ())]
            sent = uploads.Import(
                list(map(uploads.sent, chunk)), dry_run, [*{*earlier}], revive=revive
            )
            answer = self._post("import", graph, sent)
            for fact in (fact for fact in chunk if fact.id and fact.replaced_by):
                history.setdefault(digest(fact.text), []).append(fact.id or "")
            stored, skipped = stored + answer["stored"], skipped + answer["skipped"]
            forgotten += answer.get("forgotten", 0)
            yield Loaded(stored, skipped, forgotten)
        named = [(source, str(file)) for source, file in files]
        for some in batched([] if dry_run else named, _FILES_AT_ONCE):
            self._post("import", graph, uploads.Import([], files=some))

    def tracked(self, graph: GraphName) -> Iterator["Tracked"]:
        from .._store.syncing import Tracked

        query = _in(graph)
        while page := self._typed(self.get("/api/v1/sync", query).get("files"), list[Tracked]):
            yield from page
            query["after"] = page[-1].path

    def sync(
        self,
        graph: GraphName,
        changes: Sequence["Change"],
        removed: Sequence[str],
        *,
        dry_run: bool = False,
    ) -> "Synced":
        from .._engine.transfer import Synced
        from .._formats import uploads

        sent = uploads.Sync(list(map(uploads.sent_file, changes)), list(removed), dry_run)
        return self._typed(self._post("sync", graph, sent), Synced)

    def get(
        self, path: str, query: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> Body:
        return self._request(path, None, query, timeout, reads=True) or {}

    def export_lines(self, graph: GraphName | None) -> Iterator[bytes]:
        """Yield the graph's JSON Lines, in pieces that need not end where lines do."""
        query = _in(graph)
        with (
            self._translating_errors(self.timeout, reads=True),
            self._client.stream(
                "GET", "/api/v1/export", params=query, timeout=self.timeout
            ) as reply,
        ):
            if not reply.is_success:
                reply.read()
                raise _refusal(reply)
            yield from reply.iter_bytes()

    def close(self) -> None:
        """Drop the connections. A later request opens new ones."""
        pools, self._pools = self._pools, {}
        for pool in pools.values():
            pool.close()

    def _drop_inherited(self) -> None:
        self._pools, self._reopening = {}, threading.Lock()

    @property
    def _client(self) -> httpx2.Client:
        with forks.unforked(), self._reopening:
            if (pool := self._pools.get(_in_main_thread())) is None:
                pool = self._pools[_in_main_thread()] = self._connect()
            return pool

    def _request(
        self,
        path: str,
        body: bytes | None,
        query: Mapping[str, str] | None,
        timeout: float | None,
        *,
        reads: bool,
    ) -> Body | None:
        timeout = _seconds(self.timeout if timeout is None else timeout)
        with self._translating_errors(timeout, reads):
            reply = self._send(path, body, query, time.monotonic() + timeout, reads)
        if not reply.is_success:
            raise _refusal(reply)
        if reply.status_code == NO_CONTENT:
            return None
        try:
            return msgspec.json.decode(reply.content, type=dict[str, Any])
        except ValueError:
            raise self._not_fraise() from None

    def _post(
        self, route: str, graph: GraphName | None, sent: object, timeout: float | None = None
    ) -> Body:
        try:
            body = msgspec.json.encode(sent)
            return self._request(f"/api/v1/{route}", body, _in(graph), timeout, reads=False) or {}
        except FraiseAPIError as refusal:
            if refusal.status_code not in (404, 405):
                raise
            raise FraiseError(
                f"the server at {self.base_url} lacks /api/v1/{route}; upgrade it"
            ) from None

    def _typed(self, body: object, kind: type[T]) -> T:
        try:
            return msgspec.convert(body, kind)
        except ValueError:
            raise self._not_fraise() from None

    def _answer(self, body: Body) -> Answer:
        try:
            return decode(body)
        except (ValueError, TypeError):
            raise self._not_fraise() from None

    def _not_fraise(self) -> FraiseError:
        return FraiseError(f"{self.base_url} is not a Fraise server; check the address")

    def _send(
        self,
        path: str,
        body: bytes | None,
        query: Mapping[str, str] | None,
        deadline: float,
        reads: bool,
    ) -> httpx2.Response:
        method = "GET" if body is None else "POST"
        tries = 0
        while True:
            tries += 1
            left = max(deadline - time.monotonic(), 0.001)
            try:
                reply = self._client.request(method, path, content=body, params=query, timeout=left)
            except (httpx2.ReadError, httpx2.RemoteProtocolError):
                # A kept connection may have been closed just as it was used.
                if reads and tries == 1:
                    continue
                raise
            # 429 promises that nothing ran. After a 503 a write may have committed.
            again = reply.status_code == 429 or (reads and reply.status_code == 503)
            pause = _pause(reply, tries) if again else 0
            if not again or tries == _TRIES or time.monotonic() + pause >= deadline:
                return reply
            time.sleep(pause)

    @contextmanager
    def _translating_errors(self, timeout: float, reads: bool) -> Iterator[None]:
        doubt = "" if reads else ". The write may or may not have been stored"
        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise FraiseError(
                f"cannot reach a server at {self.base_url} ({error}); start one with "
                "`fraise serve`, or check the address"
            ) from error
        except httpx2.TimeoutException as error:
            raise FraiseError(f"{self.base_url} timed out after {timeout:g} s{doubt}") from error
        except httpx2.HTTPError as error:
            raise FraiseError(
                f"the connection to {self.base_url} failed ({error}){doubt}"
            ) from error
        except (FraiseError, GeneratorExit):
            raise
        except BaseException:
            self._pools.pop(_in_main_thread(), None)
            raise


def _in(graph: GraphName | None) -> dict[str, str]:
    return {} if graph is None else {"graph": write_graph_name(graph)}


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _url(address: str) -> httpx2.URL:
    """Parse a server's address, which may be as short as `localhost:9876` or `:9876`."""
    host = "localhost" if address.startswith(":") else ""
    try:
        url = httpx2.URL(address if "://" in address else f"http://{host}{address}")
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 1 << 16:
            return url
    except (httpx2.InvalidURL, ValueError):
        pass
    raise FraiseError("a server's address looks like http://localhost:9876")


def _seconds(timeout: float | None) -> float:
    if timeout is None:
        return _LONGEST_WAIT
    if not isinstance(timeout, int | float) or not timeout > 0:
        raise FraiseQueryError(f"timeout takes a number of seconds above 0, not {timeout!r}")
    return min(timeout, _LONGEST_WAIT)


def _encode(request: Request, timezone: str = "") -> bytes:
    body: Body = {"query": request.query}
    if request.parameters:
        body["parameters"] = dict(request.parameters)
    if request.similar:
        body["similar"] = True
    if timezone:
        body["timezone"] = timezone
    try:
        # A lone surrogate goes as its JSON escape, for the server to refuse.
        text = json.dumps(body, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        return text.encode(errors="backslashreplace")
    except (TypeError, ValueError, RecursionError) as error:
        raise FraiseAPIError(400, f"parameters must be plain, finite JSON: {error}") from None


def _pause(reply: httpx2.Response, tries: int) -> float:
    asked = reply.headers.get("Retry-After", "")
    if asked.isdecimal():
        seconds = float(asked)
    elif (date := parsedate_tz(asked)) and date[0] <= 9999:
        seconds = max(mktime_tz(date) - time.time(), 0)
    else:
        seconds = 0.1 * 2**tries
    return seconds + random.uniform(0, 0.1)


def _refusal(reply: httpx2.Response) -> FraiseAPIError:
    try:
        message = str(msgspec.json.decode(reply.content)["error"])
    except (ValueError, KeyError, TypeError):
        message = reply.text[:200].strip() or reply.reason_phrase
    return FraiseAPIError(reply.status_code, message)
