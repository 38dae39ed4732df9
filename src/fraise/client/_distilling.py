"""Have a language model split a message into facts. Nothing that it answers is trusted."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from ..errors import FraiseAPIError, FraiseError
from ..models import Hit, RecallResult
from ..providers import Claim, Context
from . import _arguments
from ._providers import reason

_MOST_FACTS = 200
# A long message is searched a piece at a time, so that its last subject counts like its first.
_PIECE_CHARACTERS = 1000
_MOST_PIECES = 32
_HITS = 20
_MOST_KNOWN = 100
# A longer fact is a document, which one sentence should not supersede.
_KNOWN_CHARACTERS = 2000


def distiller(extractor: Any) -> Any:
    if getattr(extractor, "distill", None) is None:
        raise FraiseError(
            "distill needs an extractor with a distill method, such as OpenAIExtractor or "
            "AnthropicExtractor; give one as extractor= when opening"
        )
    return extractor


def distill(
    extractor: Any,
    message: Mapping[str, Any],
    context: Context,
    known: Mapping[str, Hit],
    store: Callable[[Sequence[Mapping[str, Any]]], list[str]],
) -> list[str]:
    """Store a message's facts, or else the message itself. `message` is `remember`'s arguments."""
    try:
        said = _when(message["said"])
        claims = extractor.distill(message["value"], context, list(known.values()), said)
        facts = _facts(claims, known, message)
    except Exception as error:
        failure = reason(error, extractor)
    else:
        try:
            return store(facts)
        except FraiseAPIError as error:
            if error.status_code != 400:
                raise
            failure = f"its facts were refused: {error.message}"
    stored = store([message])
    _arguments.warn(f"distilling failed, so the message is stored as it is: {failure}")
    return stored


def known(recall: Callable[..., RecallResult], message: Mapping[str, Any]) -> dict[str, Hit]:
    """Return the facts that the message might supersede: those like it, and the latest."""
    text = message["value"][: _PIECE_CHARACTERS * _MOST_PIECES]
    pieces = [text[at : at + _PIECE_CHARACTERS] for at in range(0, len(text), _PIECE_CHARACTERS)]
    searches: list[dict[str, Any]] = [{"query": piece} for piece in pieces if piece.strip()]
    scope = {"graph": message["graph"], "asof": message["said"], "top": _HITS}
    ranked: list[tuple[int, Hit]] = []
    # The warnings of these searches are dropped, since the caller did not write them.
    for search in (*searches, {"since": _arguments.EVER}):
        ranked += enumerate(_arguments.collecting_warnings(partial(recall, **search, **scope), []))
    ranked.sort(key=lambda pair: pair[0])
    # A turn records what was said, which stays true.
    facts = {
        hit.id: hit
        for _, hit in ranked
        if not (hit.thread or hit.replaced_by) and len(hit.value) <= _KNOWN_CHARACTERS
    }
    return dict(list(facts.items())[:_MOST_KNOWN])


def _when(said: _arguments.When | None) -> str:
    if said is None or isinstance(said, timedelta):
        return (datetime.now(UTC) - (said or timedelta())).isoformat(timespec="seconds")
    if isinstance(said, str):
        return f"{said} before {_when(None)}" if said[:-1].isdecimal() else said
    return said.isoformat()


def _facts(
    claims: Iterable[Claim], known: Mapping[str, Hit], message: Mapping[str, Any]
) -> list[dict[str, Any]]:
    facts: dict[str, dict[str, Any]] = {}
    replaced = set()
    for claim in claims:
        text, old = _arguments.text(claim.text, "a fact").strip(), claim.replaces or None
        if old is not None and old not in known:
            raise ValueError("the model would replace a fact that it was not shown")
        if old is not None and any(hit.value == text for hit in known.values() if hit.id != old):
            raise ValueError("the model would replace one stored fact by another")
        if text in facts:
            continue
        # A fact has one successor, and saying it again is not a change.
        if old is not None and (old in replaced or known[old].value == text):
            old = None
        replaced.add(old)
        facts[text] = {**message, "value": text, "replaces": old}
        for name, found in (("topics", claim.topics), ("entities", claim.entities)):
            facts[text][name] = [*message[name], *filter(str.strip, found)]
    if not 0 < len(facts) <= _MOST_FACTS:
        raise ValueError(f"the model gave {len(facts)} facts, not 1 to {_MOST_FACTS}")
    return list(facts.values())
