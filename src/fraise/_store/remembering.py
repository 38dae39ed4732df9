"""Store a `remember` as a new fact, a repeat of a stored one, or the successor of others.

A fact with a `key:` also supersedes the key's holder, which is the current fact with that key.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from .._core import limits, times
from .._core.facts import Fact
from ..errors import FraiseAPIError
from .decisions import note_inherited
from .rows import HIDDEN, Draft, draft
from .writer import Writer


def remember(writer: Writer, new: Draft, replaces: Sequence[str], may_erase: bool) -> bool:
    """Store the fact and fill in its id. Return whether it was new.

    An expiry stays through pins and corrections. Only a caller that `may_erase` can clear it, by
    repeating the bare text, or by merging the fact with one that has none.
    """
    fact = new.fact
    fact.written = writer.now
    olds = dict(_replaceable(writer, id_) for id_ in replaces)
    _inherit_key(fact, olds.values())
    holders = writer.holders(fact.key) if fact.key else {}
    if holders and not olds:
        latest = max(map(_last_said, holders.values()))
        if fact.said is None:
            # The clock was read before the lock, so the holder may have read a later time.
            fact.said = max(writer.now, latest)
        elif fact.said == latest - latest % times.DAY:
            fact.said = latest  # A date with no time, on the same day, counts as no earlier.
        elif fact.said < latest:
            return _join_history(writer, new, holders)
    outdated = {key: held for key, held in holders.items() if held.text != fact.text}
    if olds or outdated:
        return _replace(writer, new, olds, outdated, may_erase)
    fact.said = fact.valid_from = writer.now if fact.said is None else fact.said
    if (new.dated or not fact.thread) and (twin := writer.current_twin(fact)):
        if not (may_erase and fact.pinned is None):
            _keep_expiry(fact, [twin[1]])
        _check_unpinning(writer, fact, [twin[1]], may_erase)
        _refresh(writer, new, *twin)
        return False
    fact.place = writer.next_place(fact.thread) if fact.thread else None
    writer.insert([new])
    return True


def settle_keys(writer: Writer, facts: Iterable[Fact]) -> None:
    """After an import, leave each of these facts' keys with one holder: the one said last."""
    for name in {fact.key for fact in facts if fact.key and fact.valid_to is None}:
        holders = sorted(writer.holders(name).items(), key=lambda h: (_last_said(h[1]), h[0]))
        for (key, old), (_, later) in pairwise(holders):
            writer.supersede(key, later, max(_start(old), _start(later)))


def _inherit_key(fact: Fact, olds: Iterable[Fact]) -> None:
    for old in olds:
        fact.key = fact.key or old.key
        if old.key and (old.key != fact.key or fact.thread):
            raise FraiseAPIError(
                400,
                f"{old.id} has a key, which its successor keeps, so that can have no other key "
                "and no thread:. Leave those out, or forget the fact and remember it anew",
            )


def _join_history(writer: Writer, new: Draft, holders: dict[int, Fact]) -> bool:
    """Put a value that was said before its key's holder in its place among the key's versions."""
    fact = new.fact
    said = fact.valid_from = _said(fact)
    [(key, held)] = (writer.version_ending_after(fact.key or "", said) or holders).items()
    if held.text == fact.text and held.valid_to is None:
        fact.said = held.said
        _keep_expiry(fact, [held])
        _refresh(writer, new, key, held)
        return False
    if held.text == fact.text:
        if said < _start(held):
            held.valid_from = said
            writer.rewrite(key, draft(held))
        fact.id = held.id
        return False
    if said < _start(held):
        fact.valid_to, fact.replaced_by = held.valid_from, held.id
        writer.insert([new])
        return True
    # The version that was current at that time ends there, and this one takes the rest of its time.
    fact.valid_to, fact.replaced_by = held.valid_to, held.replaced_by
    if said < _said(held):
        # That version was said again later, so its value returned then. A copy has its first time.
        fact.valid_to, fact.replaced_by = held.said, held.id
        key, held = _split(writer, key, held)
    fact.replaces = held.id
    writer.insert([new])
    writer.supersede(key, fact)
    for later_key, later in writer.facts_by_id([fact.replaced_by or ""]).items():
        if later.replaces == held.id:
            writer.rewrite(later_key, draft(replace(later, replaces=None)))
    return True


def _split(writer: Writer, key: int, held: Fact) -> tuple[int, Fact]:
    """Start a version at its latest `said`, and return a copy that has its earlier history."""
    copy, copy_key = replace(held, id=None, said=held.valid_from), writer.graph.next_key
    earlier = writer.predecessors(_id(held))
    writer.insert([draft(copy)])
    writer.copy_vectors(key, copy_key)
    for earlier_key, old in earlier.items():
        writer.supersede(earlier_key, copy, old.valid_to)
    writer.rewrite(key, draft(replace(held, valid_from=held.said, replaces=None)))
    return copy_key, copy


def _refresh(writer: Writer, new: Draft, key: int, held: Fact) -> None:
    """Update a stored fact that has been said again. The new one takes its id."""
    fact = new.fact
    if held.expires == HIDDEN:
        # No file has its line any more, so the fact comes back as the user's own.
        writer.restore([held])
        held.expires, held.synced = None, False
    # A synced fact goes on following its line, unless it is given a lifetime of its own.
    fact.synced = held.synced and fact.expires is None
    fact.id, fact.place, fact.replaces = held.id, held.place, held.replaces
    fact.author = held.author
    fact.topics = _joined(held, [held.topics, fact.topics])
    fact.entities = _joined(held, [held.entities, fact.entities])
    fact.source = fact.source or held.source
    fact.meta = held.meta if fact.meta is None else fact.meta
    fact.pinned = held.pinned if fact.pinned is None else fact.pinned
    fact.valid_from = min(_start(fact), _start(held))
    if fact.valid_from != held.valid_from:
        # The fact was true earlier than was known, so the versions before it end earlier too.
        earlier = writer.predecessors(_id(held))
        earlier = {key: old for key, old in earlier.items() if old.valid_to == held.valid_from}
        fact.valid_from = max([fact.valid_from, *map(_start, earlier.values())])
        for earlier_key in earlier:
            writer.supersede(earlier_key, fact)
    if held.expires is not None or writer.graph.retention:
        # A reader may have seen it expire just now, and hidden its earlier versions with it.
        writer.mark_changed(writer.versions([_id(held)]))
    writer.rewrite(key, new)


def _replace(
    writer: Writer, new: Draft, named: dict[int, Fact], outdated: dict[int, Fact], may_erase: bool
) -> bool:
    """Supersede the facts that `replaces:` named, and a key's holder that has another value."""
    olds = named | outdated
    fact, is_dated = new.fact, new.fact.said is not None
    last = max(olds.values(), key=_start)
    if fact.said is None:
        fact.said = max(writer.now, _start(last))
    elif fact.said == _start(last) - _start(last) % times.DAY:
        fact.said = _start(last)  # A date with no time, on the same day, counts as no earlier.
    elif fact.said < _start(last):
        raise FraiseAPIError(
            400,
            f"said: is before {last.id} was first said ({times.stamp(_start(last))}), and a fact "
            "cannot replace a later one; give a later said:, or leave it out",
        )
    fact.valid_from = fact.said
    if fact.pinned is None and any(old.pinned for old in olds.values()):
        fact.pinned = True
    same = next((old for old in olds.values() if old.text == fact.text), None)
    # A fact that is only refiled gets exactly the anchors sent, or none could ever be taken off.
    if same is None or (len(olds) > 1 and not (fact.topics or fact.entities)):
        fact.topics = fact.topics or _joined(last, [old.topics for old in olds.values()])
        fact.entities = fact.entities or _joined(last, [old.entities for old in olds.values()])
    # This is looked up before a thread is inherited, so that a plain fact can take over from a
    # turn.
    twin = writer.current_twin(fact) if same is None else None
    if fact.expires is None:
        # A key's new value is no correction of the old one, so it does not take that one's expiry.
        _keep_expiry(fact, [twin[1]] if twin else [same] if same else named.values())
        # An expiry erases a fact's history too, and would take a lasting fact with it.
        if fact.expires is not None and any(old.expires is None for old in olds.values()):
            if not may_erase:
                raise FraiseAPIError(
                    403,
                    "only some of these facts have a ttl:, and this key may neither clear nor "
                    "spread one; merge them with a key that may erase",
                )
            fact.expires = None
    if twin is None:
        _inherit(writer, fact, same or next(iter(olds.values())), is_dated)
        if same is not None:
            _carry_over(writer, fact, olds, same, is_dated)
        twin = writer.current_twin(fact)
    if writer.graph.retention and fact.thread and not all(old.thread for old in olds.values()):
        raise FraiseAPIError(
            400,
            "this graph's turns expire, and would take a plain fact's history with them; replace "
            "it with a plain fact: leave out thread:, and name it first in replaces:",
        )
    _check_unpinning(writer, fact, [*olds.values(), *(twin[1:] if twin else ())], may_erase)
    if twin is not None and twin[0] not in olds:
        _take_over(writer, new, twin, olds, is_dated)
        return False
    writer.insert([new])
    for key in olds:
        writer.supersede(key, fact)
    return True


def _check_unpinning(writer: Writer, fact: Fact, olds: Iterable[Fact], may_erase: bool) -> None:
    """Refuse to unpin a turn under retention unless the caller may erase, since it would expire."""
    unpins = fact.pinned is False and any(old.pinned for old in olds)
    if unpins and fact.thread and writer.graph.retention and not may_erase:
        raise FraiseAPIError(
            403,
            "this key may not erase, and this graph's turns expire once they are unpinned; unpin "
            "it with a key that may erase",
        )


def _keep_expiry(fact: Fact, sources: Iterable[Fact]) -> None:
    """Give a fact with no ttl the latest expiry of the facts whose content it carries."""
    if fact.expires is not None:
        return
    expiries = [old.expires for old in sources if old.expires is not None]
    fact.expires = max((when for when in expiries if when != HIDDEN), default=None)


def _inherit(writer: Writer, fact: Fact, old: Fact, is_dated: bool) -> None:
    """Give a successor the meta of the fact that it replaces, and its place in a thread."""
    fact.replaces = old.id
    fact.meta = old.meta if fact.meta is None else fact.meta
    if fact.thread in (None, old.thread) and not fact.key:
        fact.thread, fact.place = old.thread, old.place
        if old.thread:  # A corrected turn is still part of the conversation, said when it was.
            fact.said = fact.said if is_dated else old.said
            fact.source = fact.source or old.source
    elif fact.thread is not None:
        fact.place = writer.next_place(fact.thread)


def _carry_over(
    writer: Writer, fact: Fact, olds: dict[int, Fact], same: Fact, is_dated: bool
) -> None:
    """Keep the date, source and vector of a fact that is replaced by the same text."""
    fact.said = fact.said if is_dated else same.said
    fact.source = fact.source or same.source
    keys = [key for key, old in olds.items() if old is same]
    fact.vector = fact.vector or next(iter(writer.vectors(keys)), None)


def _take_over(
    writer: Writer, new: Draft, twin: tuple[int, Fact], olds: dict[int, Fact], is_dated: bool
) -> None:
    """Make a fact that is stored already the successor of `olds`."""
    fact, held = new.fact, twin[1]
    asked_at = _start(fact)
    note_inherited(writer, held, olds)
    # Its history now holds facts that no file gave, which sync must never take away.
    held.synced = False
    # The stored fact keeps its date, unless it is the older one and so has become true again.
    if not is_dated and all(_said(held) >= _said(old) for old in olds.values()):
        fact.said = held.said
    _refresh(writer, new, *twin)
    for key, old in olds.items():
        writer.supersede(key, fact, _start(fact) if _start(fact) >= _start(old) else asked_at)


def _joined(held: Fact, lists: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    anchors = tuple(dict.fromkeys(anchor for anchors in lists for anchor in anchors))
    if len(anchors) > limits.ANCHORS:
        raise FraiseAPIError(
            400,
            f"with those of fact {held.id}, this would pass the limit of {limits.ANCHORS} topics "
            f"or entities; refile that with fewer, by remembering its text with replaces:{held.id}",
        )
    return anchors


def _replaceable(writer: Writer, old_id: str) -> tuple[int, Fact]:
    for key, old in writer.facts_by_id([old_id]).items():
        if old.expires == HIDDEN:
            break
        if old.valid_to is not None:
            raise FraiseAPIError(
                400,
                f"{old_id} was already replaced by {old.replaced_by}; replace the current "
                f"version instead. Try: recall id:{old.replaced_by}",
            )
        return key, old
    raise FraiseAPIError(
        400, f"replaces: names an unknown id: this graph has no fact {old_id}; recall it for its id"
    )


def _start(fact: Fact) -> int:
    assert fact.valid_from is not None
    return fact.valid_from


def _said(fact: Fact) -> int:
    assert fact.said is not None
    return fact.said


def _last_said(fact: Fact) -> int:
    return max(_said(fact), _start(fact))


def _id(fact: Fact) -> str:
    assert fact.id is not None
    return fact.id
