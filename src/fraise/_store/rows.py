"""Convert facts and graphs to rows of their tables, and back."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from .._core.facts import Fact, GraphName, anchor_digests, digest, thread_digest
from .._core.times import LATEST, NEVER, stamp
from .._index import blocks
from .._language import analyser
from ..models import Hit

KEY_BITS = 32
# A pack covers this many keys. It is then a few megabytes, and is read or rebuilt in some tens of
# milliseconds. Its row numbers must fit in 15 bits.
BLOCK = 8192
# The `expires` of a fact whose line has left its file. It is in the past by every machine's clock.
HIDDEN = 1
# The condition that a fact is due to be erased by some time.
DUE = "expires IS NOT NULL AND coalesce(erase_after, expires) <= ?"


class Graph(msgspec.Struct, gc=False):
    """A graph's row: everything that an index needs to tell whether it is up to date."""

    id: int
    # The epoch is a random number that changes when the graph's indexes must be rebuilt.
    epoch: int
    # `change` counts the graph's writes. `logged` is the last of them that altered an existing
    # fact, and the log of such changes is complete after `pruned`. New facts are not logged, since
    # their keys identify them.
    change: int
    logged: int
    pruned: int
    next_key: int
    # The built-in model has read every fact below this key.
    embedded_to: int
    facts: int
    dimension: int | None
    # How long after they were said its turns expire, if a retention policy covers it.
    retention: int | None


GRAPH_COLUMNS = ", ".join(Graph.__struct_fields__)


class Passage(NamedTuple):
    """The built-in model's output for part of a fact. Both are empty if the text is unreadable."""

    code: bytes
    bits: bytes


class Draft(msgspec.Struct, gc=False):
    """A fact with what is derived from its text, which is worked out before any lock is taken."""

    fact: Fact
    shape: int
    terms: bytes
    counts: bytes
    # Whether `said` was given as an absolute time, which makes it part of a turn's identity.
    dated: bool = False
    passages: Sequence[Passage] = ()
    # The kinds of secret that the fact seems to hold.
    secrets: Sequence[str] = ()


def draft(fact: Fact, dated: bool = False) -> Draft:
    read = analyser.analyse(fact.text)
    return Draft(fact, blocks.shape(read), _pack(*read.counts), bytes(read.counts.values()), dated)


def stored_name(name: GraphName) -> bytes:
    return b"#%03d" % name if isinstance(name, int) else b"@" + name.encode()


def graph_name(stored: bytes) -> GraphName:
    return int(stored[1:]) if stored.startswith(b"#") else stored[1:].decode()


def text_digest(text: str, is_turn: bool) -> int:
    """Hash a text. Turns get other hashes, so that looking up a plain "ok" skips them all."""
    return digest(text) & ~1 | is_turn


def fact_digest(fact: Fact) -> int:
    """Hash a fact's text. A keyed fact counts as a turn, since it too may repeat a text."""
    return text_digest(fact.text, bool(fact.thread or fact.key))


COLUMNS = (
    *("id", "said", "written", "valid_from", "valid_to", "expires", "replaces", "replaced_by"),
    *("place", "filed_under", "thread", "source", "meta", "text", "pinned", "synced"),
    *("key", "author", "ttl_expires"),
)
DERIVED = (
    *("digest", "thread_digest", "source_digest", "anchors", "shape", "terms", "counts"),
    "key_digest",
)
FACT_COLUMNS = ", ".join(COLUMNS)
HIT_COLUMNS = """id, said, replaced_by, place, filed_under, thread, source, meta, text, pinned,
    key, author, expires"""

_encode = msgspec.msgpack.Encoder().encode
decode_names = msgspec.msgpack.Decoder(tuple[tuple[str, ...], tuple[str, ...]]).decode
decode_parts = msgspec.msgpack.Decoder(list[bytes]).decode


def encode_passages(passages: Sequence[Passage]) -> tuple[bytes, bytes]:
    """Encode a fact's codes and its bits, each as a list that `decode_parts` reads."""
    codes, bits = zip(*passages, strict=True)
    return _encode(codes), _encode(bits)


def retained_until(fact: Fact, retention: int | None) -> int | None:
    """Return when the graph's retention erases a fact, if that is before its own ttl would."""
    if retention is None or not fact.thread or fact.pinned:
        return None
    end = (fact.said or 0) + retention
    return end if end < (LATEST if fact.expires is None else fact.expires) else None


def expired_mark(graph: GraphName, thread: int, place: int, text: int) -> int:
    """Identify an expired turn by where it stood, and by only 16 bits of its text's digest."""
    return digest(repr((graph, thread, place, text >> 46)))


def encode(fact: Fact, retention: int | None) -> tuple[object, ...]:
    """Return the values of COLUMNS for a fact in a graph that has this retention."""
    expires, ttl_expires = fact.expires, None
    if (end := retained_until(fact, retention)) is not None:
        expires, ttl_expires = end, NEVER if expires is None else expires
    return (
        *(fact.id, fact.said, fact.written, fact.valid_from, fact.valid_to, expires),
        *(fact.replaces, fact.replaced_by, fact.place),
        _encode((fact.topics, fact.entities)),
        None if fact.thread is None else fact.thread.encode(),
        None if fact.source is None else fact.source.encode(),
        None if fact.meta is None else msgspec.json.encode(fact.meta),
        fact.text.encode(),
        int(bool(fact.pinned)),
        int(fact.synced),
        None if fact.key is None else fact.key.encode(),
        None if fact.author is None else fact.author.encode(),
        ttl_expires,
    )


def derive(new: Draft) -> tuple[object, ...]:
    """Return the values of DERIVED for a fact."""
    fact = new.fact
    # A fact is also found by the names that it is filed under, which may change after its draft.
    of_topics = analyser.TOPIC_COUNT if fact.thread else analyser.WHOLE
    names = (*fact.entities, fact.key) if fact.key else fact.entities
    named = {
        _pack(term): count
        for labels, count in ((fact.topics, of_topics), (names, analyser.WHOLE))
        for label in labels
        for term in analyser.label_terms(label)
    }
    unwritten = {term: count for term, count in named.items() if term not in new.terms}
    return (
        fact_digest(fact),
        None if fact.thread is None else thread_digest(fact.thread),
        0 if fact.source is None else digest(fact.source),
        _pack(*anchor_digests(fact.topics, fact.entities)),
        new.shape
        | (" " in "".join(fact.entities)) * blocks.LONG_NAME
        | bool(fact.key) * blocks.KEYED,
        new.terms + b"".join(unwritten),
        new.counts + bytes(unwritten.values()),
        None if fact.key is None else digest(fact.key),
    )


def decode(row: Sequence[Any]) -> Fact:
    """Decode a row that starts with COLUMNS. The fact gets its own expiry, never a policy's."""
    id_, said, written, valid_from, valid_to, expires, replaces, replaced_by, place = row[:9]
    names, thread, source, meta, text, pinned, synced, key, author, ttl_expires = row[9:19]
    if ttl_expires is not None:
        expires = None if ttl_expires == NEVER else ttl_expires
    topics, entities = decode_names(names)
    return Fact(
        text.decode(),
        topics,
        entities,
        said,
        thread and thread.decode(),
        place,
        source and source.decode(),
        meta and msgspec.json.decode(meta),
        id_,
        written,
        valid_from,
        valid_to,
        expires,
        replaces,
        replaced_by,
        bool(pinned),
        bool(synced),
        key=key and key.decode(),
        author=author and author.decode(),
    )


def decode_hit(row: Sequence[Any], score: float) -> Hit:
    """Decode a row of HIT_COLUMNS."""
    id_, said, replaced_by, place, names, thread, source, meta, text, pinned = row[:10]
    key, author, expires = row[10:]
    topics, entities = decode_names(names)
    return Hit(
        text.decode(),
        score,
        stamp(said),
        id=id_,
        topics=list(topics),
        entities=list(entities),
        thread=thread and thread.decode(),
        source=source and source.decode(),
        meta=meta and msgspec.json.decode(meta),
        replaced_by=replaced_by,
        place=place,
        pinned=bool(pinned),
        key=key and key.decode(),
        author=author and author.decode(),
        expires=None if expires is None else stamp(expires),
    )


def _pack(*digests: int) -> bytes:
    return struct.pack(f"<{len(digests)}q", *digests)
