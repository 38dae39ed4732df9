"""Read a prompt to a coding agent: what it is about, and what kind of thing it asks."""

import re
from functools import cache

from . import analyser, questions

# The words of assents and of routine chores, which name no subject of their own.
_ROUTINE = """
    yes yeah yep ok okay sure fine good great nice perfect cool thanks thank right correct go ahead
    proceed continue keep going try again retry now next let lets us make do done look looks sound
    sounds want need like also just still thing things one all both work works working fix fixed
    check run test tests lint build verify commit commits committed push pushed pull pr merge merged
    rebase branch main master git change changes recent create open new add update file files code
    implement following plan issue issues use see get think changelog changeset md bump mark
    review reviews comment comments address feedback ci failing actions finished logs attached take
    hmm wait reason round another second required clean cleanup stale ff approve approved
    decide decision discuss agree choose chose noted understood ever earlier happened
"""
_PAST = re.compile(
    r"(?i)\b(?:(?:did|had|have|were|was)(?:n['’]t)? (?:we|i)\b|(?:what|why) (?:was|were)\b"
    r"|(?:we|i|you) (?:decided|agreed|chose|said|picked|settled|discussed|talked|ended up)"
    r"|(?:did|have) you\b.*\b(?:before|earlier|previously|ever)\b|as (?:discussed|agreed|decided)"
    r"|(?:what|which)\b.{0,12}\b(?:decision|conclusion)|remind me|do you (?:remember|recall)"
    r"|last time|(?:last|earlier|previous|another|other) (?:session|conversation|chat)"
    r"|(?:haben|hatten) wir|(?:decid|eleg|hic)imos|avons-nous|a-t-on|abbiamo (?:deciso|scelto))"
    r"|(?:我们|咱们).{0,20}(?:决定|选了|用了)|上次|之前.{0,20}[吗？?]"
)
_LAST_SESSION = re.compile(r"(?i)\b(?:last time|(?:last|previous) (?:session|conversation|chat))")
_QUESTION = re.compile(r"(?i)^\W*(?:what|which|why|how|where|when|who)\b|[?？]\s*$")
_ANSWER_TYPE = re.compile(r"(?i)\W*(?:\w+ )?(?:which|what) (\w+)")
_REQUEST = re.compile(
    r"(?i)\W*(?:(?:can|could|would|will) (?:you|we)|please)\b(?! (?:tell|explain))"
)
_OPEN_QUESTION = re.compile(
    r"(?i)\W*(?:what(?! about)|which|why|how(?! about)|where|when (?:is|was|do|did)|who|did|do|does"
    r"|have|remind)\b(?!.*\b(?:this|these|those|will)\b)"
)
_LEFT_OFF = re.compile(
    r"(?i)\b(?:(?:pick up )?(?:from )?where (?:we|i|you) (?:stopped|were|left off)|left off"
    r"|leave off|where (?:were|are) we|what(?:['’]?s| is) (?:next|left))"
)
_CARRY_ON = re.compile(r"(?i)\W*(?:(?:let['’]?s|please) )?(?:continue|carry on|resume|pick up)\W*")
_REPLY = re.compile(r"(?i)\W*(?:yes|yeah|yep|no|nope|ok|okay|agreed|sure|actually)\b")
_POINTS_BACK = re.compile(
    r"(?i)^\W*(?:that|it|this is)\b"
    r"|^\W*(?:\w+\W+){0,2}(?:revert|undo|roll back|make|change|put|set) (?:it|that|this|them)\b"
)
_RULE = re.compile(
    r"(?i)\b(?:from now on|going forward|in (?:the )?future|as a rule|remember (?:that|to)|we only"
    r"|(?:don['’]t|do not) ever|(?:we|you|should|must|please|and|but) (?:always|never)"
    r"|i (?:always|prefer)|(?:don['’]t|do not|use|only)\b.{0,60}"
    r" in this (?:repo\w*|project|codebase))\b"
    r"|(?:^|[.,;:!] )(?:always|never)\b(?! mind)"
    r"|\b(?:ab (?:jetzt|sofort)|a partir de ahora|désormais)\b|以后|从现在"
)
_IDENTIFIER = re.compile(r"\b(?:[A-Z]?[a-z]+[A-Z]\w+|[A-Za-z0-9]+_\w+)|--[a-z][a-z-]+")
_QUESTION_CHARACTERS = 400
_FOLLOW_UP_TERMS, _FRAGMENT_WORDS = 6, 5


def subject(text: str) -> set[int]:
    """Return the terms that say what a text is about."""
    # A text of only stop words would fall back on those as its terms. The added "ok" prevents that,
    # and is removed again as a routine term.
    return questions.subject_terms(f"{text} ok") - routine_terms()


@cache
def routine_terms() -> frozenset[int]:
    return frozenset(analyser.phrase_terms(_ROUTINE))


def identifiers(text: str) -> set[str]:
    """Return the names from code in a text: camelCase, snake_case and --flags."""
    return set(_IDENTIFIER.findall(text))


def ends(prompt: str, size: int) -> list[str]:
    """Return the prompt, or if it is over twice `size`, its two ends.

    Lines that differ only in their numbers count once, so a pasted log cannot bury the request.
    """
    shapes = {re.sub(r"\d+", "0", line): line for line in prompt.splitlines()}
    text = "\n".join(shapes.values())
    return [text] if len(text) <= 2 * size else [text[:size], text[-size:]]


def is_question(prompt: str) -> bool:
    """An order that is put politely, as in "can you fix it?", is no question."""
    is_short = len(prompt) <= _QUESTION_CHARACTERS
    return is_short and bool(_QUESTION.search(prompt)) and not _REQUEST.match(prompt)


def answer_type(question: str) -> set[int]:
    """Return the terms that name the kind of answer, such as "day" in "on which day is it?"."""
    return subject(found[1]) if (found := _ANSWER_TYPE.match(question)) else set()


def stands_alone(question: str) -> bool:
    """Say whether a question can be understood without the conversation that it is in."""
    return bool(_OPEN_QUESTION.match(question))


def asks_about_past(prompt: str) -> bool:
    return len(prompt) <= _QUESTION_CHARACTERS and bool(_PAST.search(prompt))


def asks_to_resume(prompt: str, is_first: bool) -> bool:
    """Return whether a prompt asks for the last session's work.

    A bare "continue" counts only as a session's first prompt.
    """
    if len(prompt) > _QUESTION_CHARACTERS:
        return False
    if _LAST_SESSION.search(prompt):
        return not subject(_LAST_SESSION.sub("", _LEFT_OFF.sub("", prompt)))
    if found := _LEFT_OFF.search(prompt):
        others = len(subject(_LEFT_OFF.sub("", prompt)))
        return others <= 2 if found[0].endswith(("off", "stopped")) else is_first and others <= 1
    return is_first and bool(_CARRY_ON.fullmatch(prompt))


def is_follow_up(prompt: str, previous: str) -> bool:
    """Say whether a prompt goes on with the `previous` task, and sets none of its own."""
    terms = subject(prompt)
    if len(terms) > _FOLLOW_UP_TERMS:
        return False
    if len(terms) < 2 or _POINTS_BACK.search(prompt):
        return True
    is_reply = len(prompt.split()) <= _FRAGMENT_WORDS or _REPLY.match(prompt)
    return bool(is_reply and terms & subject(previous))


def title(prompt: str) -> str | None:
    """Return the heading of a prompt that opens with a plan or another Markdown document."""
    heading = re.search(r"(?m)^# +(?:Plan ?: *)?(.+)", prompt[:600])
    return heading[1] if heading else None


def is_worth_searching(prompt: str, is_first: bool) -> bool:
    """An assent such as "yes, go ahead" or a chore such as "commit" asks nothing of a memory."""
    if asks_about_past(prompt) or asks_to_resume(prompt, is_first):
        return True
    return len(subject(prompt)) >= (1 if is_question(prompt) else 2)


def may_be_rule(prompt: str) -> bool:
    """Look for the cue of a standing rule in the user's own lines, and not in what they pasted."""
    lines = [line.strip() for line in prompt.splitlines() if line.strip()]
    own = lines if len(prompt) <= 2 * _QUESTION_CHARACTERS else [*lines[:1], *lines[-1:]]
    return any(
        _RULE.search(line[:2000]) and line[0] not in "#-*|`" and line[-1] != "?" for line in own
    )
