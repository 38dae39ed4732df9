"""What `remember` means: a new fact, the same one again, or the next version of one."""

from .. import _limits, _times
from .._facts import Fact
from ..errors import FraiseAPIError
from .rows import Draft
from .writer import Writer


def remember(writer: Writer, new: Draft) -> bool:
    """Store the fact and fill in its id. Returns whether it was new."""
    fact = new.fact
    fact.written = writer.now
    if fact.replaces is not None:
        _replace(writer, new, fact.replaces)
        return True
    fact.said = fact.valid_from = writer.now if fact.said is None else fact.said
    if (new.dated or not fact.thread) and (twin := writer.current_twin(fact)):
        _refresh(writer, new, *twin)
        return False
    fact.place = writer.next_place(fact.thread) if fact.thread else None
    writer.insert([new])
    return True


def _refresh(writer: Writer, new: Draft, key: int, held: Fact) -> None:
    fact = new.fact
    fact.id, fact.place, fact.replaces = held.id, held.place, held.replaces
    fact.topics = tuple(dict.fromkeys(held.topics + fact.topics))
    fact.entities = tuple(dict.fromkeys(held.entities + fact.entities))
    if max(len(fact.topics), len(fact.entities)) > _limits.ANCHORS:
        raise FraiseAPIError(
            400,
            f"fact {held.id} has this text, and would pass the limit of {_limits.ANCHORS} topics "
            "or entities; forget it and remember it with fewer",
        )
    fact.source = fact.source or held.source
    fact.meta = held.meta if fact.meta is None else fact.meta
    fact.valid_from = min(_start(fact), _start(held))
    if held.replaces and fact.valid_from != held.valid_from:
        # It was true earlier than was known, which shortens the life of the version before it.
        for earlier_key, earlier in writer.facts_by_id([held.replaces]).items():
            fact.valid_from = max(fact.valid_from, _start(earlier))
            writer.supersede(earlier_key, fact)
    if held.replaces and held.expires is not None:
        # A reader may have seen it expire just now, and hidden its earlier versions with it.
        writer.announce(writer.versions([held.replaces]))
    writer.rewrite(key, new)


def _replace(writer: Writer, new: Draft, old_id: str) -> None:
    fact = new.fact
    key, old = _replaceable(writer, old_id)
    if fact.said is None:
        fact.said = max(writer.now, _start(old))
    elif fact.said < _start(old):
        raise FraiseAPIError(
            400,
            f"said: is before {old_id} was first said ({_times.stamp(_start(old))}), and a fact "
            "cannot replace a later one; give a later said:, or leave it out",
        )
    fact.valid_from = fact.said
    fact.topics, fact.entities = fact.topics or old.topics, fact.entities or old.entities
    fact.meta = old.meta if fact.meta is None else fact.meta
    if fact.thread in (None, old.thread):
        fact.thread, fact.place = old.thread, old.place
    elif fact.thread is not None:
        fact.place = writer.next_place(fact.thread)
    twin = (key, old) if fact.text == old.text else writer.current_twin(fact)
    if twin is not None:
        repair = "reword it" if twin[0] == key else f"reword it, or forget id:{old_id} instead"
        raise FraiseAPIError(400, f"the current fact {twin[1].id} already has this text; {repair}")
    writer.insert([new])
    writer.supersede(key, fact)


def _replaceable(writer: Writer, old_id: str) -> tuple[int, Fact]:
    for key, old in writer.facts_by_id([old_id]).items():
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
