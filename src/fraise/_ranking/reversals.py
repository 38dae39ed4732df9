"""Of two exchanges on one subject, choose the later, which may have undone the earlier."""

from collections.abc import Iterable

from .._language import prompts, reports
from . import recaps
from .exchanges import Choice, Exchange, Prompt, Rarity

# These are shares of a text's terms, weighted by their rarity.
_SOME, _HALF, _NEARLY_ALL = 0.15, 0.5, 0.85


def latest_on_subject(
    choice: Choice, later: Iterable[Exchange], prompt: Prompt, rarity: Rarity
) -> Choice:
    """Replace an exchange with the last one that changed it or did its work again."""
    exchange, change, is_next = choice.exchange, "", True
    for other in sorted(later, key=lambda one: one.said):
        # What was tried on a side branch has undone nothing on this one.
        is_trial = other.is_on_other_branch(prompt.branch) and not exchange.is_on_other_branch(
            prompt.branch
        )
        if other.said > exchange.said and other.answers and not is_trial:
            sentence = _change_to(exchange, other, is_next, prompt, rarity)
            if sentence or _repeats(exchange, other, prompt, rarity):
                exchange, change, is_next = other, sentence, True
            elif _has_half(exchange.files, other.files):
                is_next = False
    if exchange is choice.exchange:
        return choice
    return Choice(exchange, f"is the latest on the subject of one that {choice.reason}", change)


def _repeats(earlier: Exchange, later: Exchange, prompt: Prompt, rarity: Rarity) -> bool:
    """Say whether both had much the same task, and the later one did the work again."""
    ours, theirs = (one.task_terms - prompts.routine_terms() for one in (earlier, later))
    if rarity.cosine(ours, theirs) < _HALF:
        return False
    if earlier.files:
        return _has_half(earlier.files, later.files)
    # A follow-up that edits nothing is usually a chore. Work that follows a discussion does not
    # stand for it unless it has all that the prompt found there.
    is_work = later.task is later.turns[0] or bool(later.files)
    return is_work and rarity.share(prompt.terms & earlier.terms, later.terms) >= _NEARLY_ALL


def _change_to(
    earlier: Exchange, later: Exchange, is_next: bool, prompt: Prompt, rarity: Rarity
) -> str:
    """Return the sentence in which the later exchange changes what the earlier one would tell.

    `is_next` says that nothing between the two edited the earlier one's files.
    """
    has_same_files = _has_half(earlier.files, later.files)
    if earlier.files and later.files and not has_same_files:
        return ""
    if not (results := recaps.results(later)):
        return ""
    passage = recaps.outcome(earlier, rarity, prompt)
    names, asked = prompts.identifiers(passage), prompt.terms & prompts.subject(passage)
    for sentence in filter(reports.tells_of_change, results):
        is_on_asked = rarity.share(asked, prompts.subject(sentence)) >= _HALF
        if is_on_asked or _has_half(names, prompts.identifiers(sentence)):
            return sentence

    # A reversal is an exchange's main point, so the rest of a long answer is not read for one.
    gist = recaps.gist(later, rarity)
    ours, theirs = (prompts.subject(" ".join(one)) for one in (recaps.gist(earlier, rarity), gist))
    is_same_task = earlier.task and later.task and earlier.task.id == later.task.id
    is_near = is_same_task or (is_next and has_same_files) or rarity.share(ours, theirs) >= _SOME
    is_undone = any(
        reports.tells_of_undoing(sentence) or reports.given_up(sentence) & ours for sentence in gist
    )
    is_restated = has_same_files and len(asked) > 1 and rarity.share(asked, theirs) >= _NEARLY_ALL
    return results[0] if (is_near and is_undone) or is_restated else ""


def _has_half(wanted: Iterable[str], found: Iterable[str]) -> bool:
    wanted = set(wanted)
    return bool(wanted) and 2 * len(wanted.intersection(found)) >= len(wanted)
