"""Hand a coding agent the last few sessions: each one's task, files, and what it left open."""

from itertools import islice

from .._core import secrets, times
from .._core.context import Situation
from .._core.facts import BRANCH, thread_digest
from .._ranking import briefs, recaps
from .._ranking.briefs import Block
from .._ranking.exchanges import Exchange
from ..models import Hit
from .call import Call
from .sessions import History, Outline

_HANDED_OFF, _RECENT_SESSIONS = 3, 12


def handoff(call: Call, situation: Situation, history: History) -> list[Block]:
    """Write the last few sessions, this branch's first. After a compaction, only its own work."""
    own = thread_digest(situation.thread)
    if situation.occasion == "compact" and (session := history.outlines([own])):
        tasks = {one.task: one for one in session if one.files}.values()
        earlier = [
            session[: session.index(one) + 1] for one in tasks if one.task != session[-1].task
        ]
        parts = [session, *earlier[::-1]][:_HANDED_OFF]
        return [session_block(call, history, part) for part in parts]

    by_task: dict[str, list[Outline]] = {}
    # A scheduled job repeats one prompt, so it counts once, however often it has run.
    for thread in islice(history.latest_threads(), 10 * _RECENT_SESSIONS):
        if thread != own and len(by_task) < _RECENT_SESSIONS:
            session = history.outlines([thread])
            if openings := {one.opening for one in session if one.opening}:
                by_task.setdefault(repr((sorted(openings), session[-1].files)), session)

    def precedence(session: list[Outline]) -> tuple[bool, bool]:
        is_here = (
            situation.branch is not None and session[-1].metas[-1].get(BRANCH) == situation.branch
        )
        return not is_here, len(session) == 1 and not session[0].files and session is not latest

    latest = next(iter(by_task.values()), None)
    sessions = sorted(by_task.values(), key=precedence)[:_HANDED_OFF]
    return [session_block(call, history, session) for session in sessions]


def session_block(
    call: Call, history: History, session: list[Outline], reason: str = "is a recent session"
) -> Block:
    end = session[-1]
    editing = [one for one in session if one.files]
    on_task = [one for one in session if one.task == end.task and len(one.keys) > 1]
    # A session often ends with a chore that touches a file or two, such as the changelog.
    most = max((len(one.files) for one in editing), default=0)
    substantial = [one for one in editing if 3 * len(one.files) >= most]
    work = substantial[-1] if substantial else on_task[0] if on_task else end
    read = history.read([work] if work is end else [work, end])
    files = list(dict.fromkeys(file for one in reversed(editing) for file in one.files))
    text = recaps.handoff(read[0], read[-1], files, history.rarity, call.zone)
    return Block(briefs.SESSIONS, as_hit(read[0]), text, reason)


def as_hit(exchange: Exchange) -> Hit:
    last = exchange.last
    return Hit(
        secrets.masked(last.text),
        1.0,
        times.stamp(exchange.said),
        id=last.id or "",
        thread=last.thread,
        source=last.source,
    )
