"""Write an exchange of a coding session as a few lines: its subject, its outcome and what is open.

Old words must not read as new ones. So a subject is quoted as a past request, and the user's
permissions and the agent's questions are left out.
"""

import math
import re
from collections.abc import Sequence
from datetime import tzinfo

from .._core import secrets, times
from .._core.facts import ASSISTANT, USER, Fact
from .._core.strings import plain
from .._language import analyser, prompts, reports
from .._language.excerpts import width
from .exchanges import Exchange, Prompt, Rarity

# Each part of what is told is cut to so many characters.
_SUBJECT, _OUTCOME, _DONE, _LAST, _OPEN, _SENTENCE = 130, 520, 440, 120, 260, 260
_SHOWN_FILES = 4
_READ_CHARACTERS = 12_000

# A block in tags is a program's wrapper or a paste, and the request is outside it.
_TAGGED = re.compile(r"(?ms)^<([\w-]+)[^<>\n]*>.*?</\1>")
_ASSENT = re.compile(
    r"(?i)^(?:(?:yes|yeah|yep|ok|okay|sure|great|good|perfect|thanks|now|so)\b\W*)+"
)
_TESTS = re.compile(r"(?i)\btests?\b|[._]test\.|\bchangelog\b")
_PLAN = re.compile(r"(?:Proposed|Approved|Rejected) plan: ")


def item(
    exchange: Exchange, outcome: str, sought: set[int], rarity: Rarity, zone: tzinfo | None
) -> str:
    """Write an exchange that bears on a prompt with the `sought` terms."""
    lines = [_heading(exchange, sought, rarity, zone)]
    if outcome:
        lines.append(f"  Outcome: {outcome}")
    return "\n".join([*lines, *_files(exchange.files)])


def handoff(
    work: Exchange, end: Exchange, files: list[str], rarity: Rarity, zone: tzinfo | None
) -> str:
    """Write a session: its last real `work`, all its `files`, and what was open at its `end`."""
    lines = [_heading(work, set(), rarity, zone)]
    headline = _first_result(work)
    if done := outcome(work, rarity, wanted=headline) or _shown([headline], _DONE):
        lines.append(f"  {'Done' if work.files else 'Answer'}: {done}")
    if end is not work and (last := _first_result(end)):
        lines.append(f"  Last: {_shown([last], _LAST)}")
    left = _left_open(work, end, rarity)
    if left and left == done:
        left = "as above"
    return "\n".join([*lines, *_files(files), f"  Open: {left or 'nothing noted'}"])


def subject(task: Fact | None, outcome_terms: set[int], rarity: Rarity) -> str:
    """Return a plan's title, or else the sentence of the task that best matches its outcome."""
    if task is None:
        return ""
    text = _TAGGED.sub("", _words(task)).strip() or _words(task)
    if title := prompts.title(text):
        return _shown([title], _SUBJECT)
    sentences = [_ASSENT.sub("", one) for one in reports.statements(text)]
    sentences = [one for one in [*sentences[:12], *sentences[12:][-4:]] if prompts.subject(one)]

    def fit(place: int) -> float:
        shared = prompts.subject(sentences[place][:_SUBJECT]) & outcome_terms
        return sum(map(rarity.term, shared)) * (1.5 if place == 0 else 1)

    best = max(range(len(sentences)), key=fit, default=0)
    return _shown(sentences[best : best + 3], _SUBJECT)


def outcome(
    exchange: Exchange, rarity: Rarity, prompt: Prompt | None = None, wanted: str = ""
) -> str:
    """Choose the sentences of the answer that say most about a prompt, in their order.

    A sentence that only repeats the prompt, as the plan that it quotes does, counts for nothing.
    With no prompt, the passage is shorter, and favours the answer's opening. The `wanted` sentence
    is chosen first.
    """
    room = _OUTCOME if prompt else _DONE
    texts = _answer_texts(exchange)
    sentences = reports.results(texts)
    worth = {}
    for place, sentence in enumerate(sentences):
        terms = prompts.subject(sentence)
        # A lead-in or a bare name says nothing without the lines around it.
        is_fragment = len(sentences) > 3 and (sentence.endswith(":") or sentence.count(" ") < 3)
        is_repeat = prompt and len(terms) > 3 and terms <= prompt.terms
        if sentence == wanted:
            worth[place] = math.inf
        elif terms and not (is_fragment or is_repeat or exchange.was_corrected(terms)):
            worth[place] = _worth(sentence, terms, rarity, prompt) + 2 / (place + 1)
    chosen = []
    for place in sorted(worth, key=worth.__getitem__, reverse=True):
        if (size := min(width(sentences[place]), _SENTENCE) + 1) <= room:
            chosen.append(place)
            room -= size
    passage = " ".join(_shown([sentences[place]], _SENTENCE, ends=True) for place in sorted(chosen))
    if passage and (plan := _PLAN.match(texts[-1])):
        return plan[0] + passage.removeprefix(plan[0])
    return passage


def results(exchange: Exchange) -> list[str]:
    return reports.results(_answer_texts(exchange))


def gist(exchange: Exchange, rarity: Rarity) -> list[str]:
    """Return the sentences with an exchange's main point: its request, and its first results."""
    first = exchange.turns[0]
    asked = subject(first, exchange.terms, rarity) if first.text.startswith(USER) else ""
    return [asked, *results(exchange)[:2]]


def _worth(sentence: str, terms: set[int], rarity: Rarity, prompt: Prompt | None) -> float:
    """Score a sentence for its substance, and for the words and names that the prompt has too."""
    substance = 0.5 * ("`" in sentence) + reports.gives_cause(sentence) + min(len(terms), 8) / 8
    substance -= bool(_TESTS.search(sentence))
    if prompt is None:
        return substance + reports.tells_of_work(sentence)
    words = sum(map(rarity.term, terms & prompt.terms)) / math.sqrt(len(terms) + 4)
    names = 2 * math.sqrt(len(prompt.identifiers & prompts.identifiers(sentence)))
    return substance + words + names


def _answer_texts(exchange: Exchange) -> list[str]:
    answers = [turn for turn in exchange.answers if not _PLAN.match(_words(turn))]
    answers = answers or exchange.answers
    # Earlier turns hold guesses that may have been wrong, so they count only if the last is short.
    count = 1 if answers and len(answers[-1].text) > 400 else 4
    return [_words(turn) for turn in answers[-count:]]


def _first_result(exchange: Exchange) -> str:
    result = reports.first_result(_words(exchange.last)) if exchange.answers else ""
    return "" if exchange.was_corrected(prompts.subject(result)) else result


def _left_open(work: Exchange, end: Exchange, rarity: Rarity) -> str:
    """Say what is open at a session's end, or else what its last real work left open."""
    if work is end and end.last is end.task:
        return "the task itself, which has had no answer"
    text = _words(end.last) if end.answers else ""
    if not end.answers and (asked := subject(end.last, set(), rarity)):
        return f'the last request had no answer: "{asked}"'
    if not end.answers or reports.breaks_off(text):
        return "the session stopped in the middle of a step"
    if items := reports.open_items(text):
        return _shown(items, _OPEN, ends=True)
    if offer := reports.closing_offer(text):
        return f"it offered to {_shown([offer], _SUBJECT)}, which was not approved"
    if question := reports.closing_question(text):
        return f'the user did not answer its question "{_shown([question], _SUBJECT)}"'
    return _shown(reports.open_items(_words(work.last)) if work.answers else [], _OPEN, ends=True)


def _heading(exchange: Exchange, sought: set[int], rarity: Rarity, zone: tzinfo | None) -> str:
    last = exchange.last
    label = [f"{times.day(times.stamp(exchange.said), zone)} {last.id}"]
    label += [f"branch {_shown([exchange.branch], 60)}"] if exchange.branch else []
    label += [f"by {plain(last.author)}"] if last.author else []
    said = analyser.phrase_terms(" ".join(turn.text[:3000] for turn in exchange.answers[-2:]))
    asked = subject(exchange.task, said | (sought if len(sought) < 10 else set()), rarity)
    return f"[{', '.join(label)}]" + (f' Past task: "{asked}"' if asked else "")


def _files(files: Sequence[str]) -> list[str]:
    if not files:
        return []
    more = f" and {len(files) - _SHOWN_FILES} more" if len(files) > _SHOWN_FILES else ""
    return [f"  Files: {plain(secrets.masked(', '.join(files[:_SHOWN_FILES])))}{more}"]


def _words(turn: Fact) -> str:
    """Return a turn's text without its speaker. Old turns may hold secrets, which are masked."""
    text = turn.text.removeprefix(USER).removeprefix(ASSISTANT)
    if len(text) > _READ_CHARACTERS:
        text = "\n".join(prompts.ends(text, _READ_CHARACTERS // 2))
    return secrets.masked(text)


def _shown(sentences: Sequence[str], room: int, ends: bool = False) -> str:
    """Join sentences on one line, and cut it at a word. With `ends`, each gets a full stop."""
    text = " ".join(one + "." * (ends and one[-1] not in ".:!。") for one in sentences)
    if width(text) > room:
        text = text[: room * len(text) // width(text)].rsplit(" ", 1)[0].rstrip(",;:") + "…"
    return plain(text)
