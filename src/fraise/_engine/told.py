"""Join the record of what a session was told with the texts that the store still has."""

from .._core import secrets, times
from .._core.context import Item, Told, ToldEvent, ToldFact
from .._core.facts import CAPTURED, HOOK_LAG, USER, Fact, Filter, GraphName
from .._store import Reader, told
from .._store.database import Sql
from .access import Access


def what_was_told(sql: Sql, graph: GraphName, thread: str | None, access: Access, now: int) -> Told:
    """List a session's starts and prompts. With no `thread`, it is the graph's latest session."""
    if thread is None:
        thread = latest.thread if (latest := told.latest(sql, graph)) else None
    if thread is None:
        return Told(None, [])

    def facts(name: GraphName, wanted: Filter) -> list[Fact]:
        if (reader := Reader.of(sql, name)) is None:
            return []
        keys = set(reader.select(wanted)).difference(reader.expired(now))
        return [
            fact
            for piece in reader.pieces(sorted(keys))
            for fact in reader.facts_by_key(piece).values()
        ]

    def read(item: Item) -> list[ToldFact]:
        if item.graph is not None and not access.sees(item.graph):
            return []
        name = graph if item.graph is None else access.stored_name(item.graph)
        return [
            ToldFact(
                item.id,
                item.reason,
                secrets.masked(fact.text, fact.key),
                times.stamp(fact.said or 0),
                item.graph,
                fact.replaced_by,
            )
            for fact in facts(name, Filter(ids=(item.id,)))
            if fact.id == item.id
        ]

    events = {
        (telling.at, telling.occasion): ToldEvent(
            telling.occasion,
            times.stamp(telling.at),
            [one for item in telling.items for one in read(item)],
        )
        for telling in told.of_thread(sql, graph, thread)
    }
    for turn in facts(graph, Filter(thread=thread)):
        if turn.text.startswith(USER) and not turn.replaced_by:
            at = turn.said or 0
            # A prompt that was read from the transcript has the agent's time, and not the hook's.
            lag = 0 if (turn.meta or {}).get(CAPTURED) else HOOK_LAG
            near = (
                e for (when, _), e in events.items() if abs(when - at) <= lag and not e.prompt_id
            )
            event = next((one for one in near if one.occasion == "prompt"), None)
            event = event or events.setdefault(
                (at, "prompt"), ToldEvent("prompt", times.stamp(at), [])
            )
            event.prompt_id, event.prompt = turn.id, secrets.masked(turn.text.removeprefix(USER))
    return Told(thread, [events[key] for key in sorted(events)])
