"""Write an exchange of a coding session as a few lines: its subject, its outcome and what is open.

Old words must not read as new ones. So a subject is quoted as a past request, and the user's
permissions and the agent's questions are left out.
"""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from .._core import secrets, times
from .._core.facts import ASSISTANT, USER, Fact
from .._core.strings import plain
from .._language import analyser, prompts
from .._language.excerpts import width
from .exchanges import Exchange, Prompt, Rarity

# In characters.
_SUBJECT, _OUTCOME, _DONE, _LAST, _OPEN, _SENTENCE = 130, 520, 380, 120, 260, 260
_SHOWN_FILES = 4
_READ_CHARACTERS = 12_000

_FENCE = re.compile(r"(?s)```.*?(?:```|\Z)")
_TAGGED = re.compile(r"(?ms)^<([\w-]+)[^<>\n]*>.*?</\1>")
_TABLE_HEADER = re.compile(r"(?m)^ *\|.*\n *\|[-:| ]+$")
_SENTENCE_END = re.compile(
    r"(?<=[^\s.][.!?])(?<!\s\d\.)(?<!\be\.g\.)(?<!\bi\.e\.)\s+(?=[A-Z`*\[(])|(?<=[。！？])"
)
_MARKUP = re.compile(
    r"^\s*(?:[#>*+•-]+|\d+[.)])\s+(?:\[[xX]\] )?|\*\*|[✅✓✔❌]\s*|(?<=\])\(http[^)]*\)"
)
_PERMISSION = re.compile(
    r"(?i)\b(?:you (?:may|are allowed|have (?:my )?permission)|feel free|go ahead|no need to ask"
    r"|you can (?:just|skip|ignore|delete|drop|push|force|bypass)|without asking|permission to"
    r"|it(?:['’]?s| is) (?:ok|okay|fine) to|i (?:approve|allow|authori[sz]e)|no-verify"
    r"|(?:don['’]t|do not) (?:bother|worry)|this once|as you (?:allowed|approved|permitted)"
    r"|no [\w-]+ (?:is )?(?:needed|required)(?= *(?:[.,;]|this time|$))|force[- ]push"
    r"|(?:skip|bypass|ignor)\w* (?:the |all )?[\w-]* ?"
    r"(?:hooks?|checks?|tests?|review|ci|backups?)\b)"
)
_CLAUSE_END = re.compile(r"[,;] | — ")
_ASSENT = re.compile(
    r"(?i)^(?:(?:yes|yeah|yep|ok|okay|sure|great|good|perfect|thanks|now|so)\b\W*)+"
)
# Sentences of an answer that report no result.
_FILLER = re.compile(
    r"(?i)^\W*(?:(?:good|great|perfect|excellent|ok|okay|now|next|first|then)\W+)*"
    r"(?:let me|let['’]s|i['’]ll|i will|i['’]m going to|i need to|wait(?:,|ing for)"
    r"|here['’]?s|here (?:is|are)"
    r"|you['’]re (?:absolutely )?right|committed|pushed|would you|want me|shall i|should i"
    r"|i also need|i see\b|good —|no response requested|all \d* ?(?:tasks|checks|clean)\b|files?:)"
    r"|^now (?!(?:the|an?|it|they|we|all|each|every)\b|`)|let me know"
)
_COMMITTED = re.compile(r"(?i)commit|pushed|merged")
_CHECKS_PASS = re.compile(
    r"(?i)\b(?:tests?|lint|checks?|typecheck|build)\b[^.]{0,40}"
    r"\b(?:pass(?:es|ed|ing)?|clean|green|succe\w+)\b"
)
_CHANGE = re.compile(
    r"(?i)\b(?:revert\w*|und(?:o|id|one)|roll(?:ed)? back|no longer"
    r"|(?:not|n['’]t) (?:be )?us(?:e|ing)"
    r"|instead|switch(?:ed|ing)|replaced|removed|dropped|abandon\w*|lowered|raised|reduced"
    r"|increased|changed|renamed|moved)\b"
)
_CAUSE = re.compile(
    r"(?i)\b(?:because|cause|instead of|so that|the (?:bug|issue|problem|fix)|must|no longer)"
)
_RESULT = re.compile(
    r"(?i)\b(?:added|fixed|changed|removed|created|updated|implemented|renamed|replaced|moved"
    r"|merged|released|(?<=\w )now|the fix)\b"
)
_TESTS = re.compile(r"(?i)\btests?\b|[._]test\.|\bchangelog\b")
_PLAN = re.compile(r"(?:Proposed|Approved|Rejected) plan: ")
_OPEN_WORDS = (
    r"still (?:to do|open|needed|missing|remaining)|next steps?|remaining(?: \w+)?|to[- ]?dos?"
    r"|follow[- ]ups?|open (?:items?|questions?|issues?)|not (?:yet )?done|left to do|pending"
    r"|what(?:['’]s| is)? (?:left|next|remains)"
    r"|known (?:issues?|limitations?)|outstanding|before merging"
)
_OPEN_HEADING = re.compile(rf"(?im)^[\s#*\d.>-]*(?:{_OPEN_WORDS})\b[^\n:.]{{0,30}}(?::|$)\**")
_OPEN_SENTENCE = re.compile(
    r"(?i)\b(?:next (?:is|step|up)|still (?:to do|needs?|fails?|failing|missing|open|has to)"
    r"|not (?:yet )?(?:committed|pushed|implemented|tested|done|verified|fixed)|not yet|remains? to"
    r"|(?:haven|hasn|couldn)['’]t|you(?:['’]ll| will) need to|left to do|blocked|to ?do:"
    r"|(?:did not|didn['’]t|could not) (?:get to|finish|have time)|remains?\.$"
    r"|next,? (?:we|i|you) (?:should|need)"
    r"|ready (?:for (?:your )?review|to merge)|awaiting|waiting (?:for|on)|in progress|once you"
    r"|tests? (?:are|is) failing|(?:is|are) still (?:in|on|to be|not|un\w+))"
)
_UNCHECKED = re.compile(r"(?m)^\s*[-*+] \[ \] +(.+)")
_OFFER = re.compile(
    r"(?i)(?:want me to|would you like me to|shall i|should i) ([^(?\n]{8,}?)(?: \(.*)?\?"
)


def item(
    exchange: Exchange, outcome: str, sought: set[int], rarity: Rarity, zone: tzinfo | None
) -> str:
    """Write an exchange that bears on a prompt with the `sought` terms."""
    lines = [_heading(exchange, sought, rarity, zone), *[f"  Outcome: {outcome}"] * bool(outcome)]
    return "\n".join([*lines, *_files(exchange.files)])


def handoff(
    work: Exchange, end: Exchange, files: list[str], rarity: Rarity, zone: tzinfo | None
) -> str:
    """Write a session: its last real `work`, all its `files`, and what was open at its `end`."""
    lines = [_heading(work, set(), rarity, zone)]
    if done := outcome(work, rarity) or _shown([_how_it_ended(work)], _DONE):
        lines.append(f"  {'Done' if work.files else 'Answer'}: {done}")
    if end is not work and (last := _how_it_ended(end)):
        lines.append(f"  Last: {_shown([last], _LAST)}")
    if work is end and end.last is end.task:
        left = "the task itself, which has had no answer"
    else:
        left = _left_open(end, rarity) or _left_open(work, rarity, offers=False)
    if left and left == done:
        left = "as above"
    return "\n".join([*lines, *_files(files), f"  Open: {left or 'nothing noted'}"])


def subject(task: Fact | None, outcome_terms: set[int], rarity: Rarity) -> str:
    """Return a plan's title, or else the sentence of the task that best matches its outcome."""
    if task is None:
        return ""
    # A block in tags is a program's wrapper or a paste, and the request is outside it.
    text = _TAGGED.sub("", _words(task)).strip() or _words(task)
    if title := prompts.title(text):
        return _shown([title], _SUBJECT)
    sentences = [_ASSENT.sub("", one) for one in _statements(text)]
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
    sought, names = (prompt.terms, prompt.identifiers) if prompt else (set(), set())
    room = _OUTCOME if prompt else _DONE
    texts = _answer_texts(exchange)
    sentences = _results(texts)
    worth = {}
    for place, sentence in enumerate(sentences):
        terms = prompts.subject(sentence)
        # A lead-in or a bare name says nothing without the lines around it.
        is_fragment = len(sentences) > 3 and (sentence.endswith(":") or sentence.count(" ") < 3)
        if sentence == wanted:
            worth[place] = math.inf
            continue
        is_repeat = len(terms) > 3 and terms <= sought
        if is_fragment or not terms or is_repeat or exchange.was_corrected(terms):
            continue
        about = sum(map(rarity.term, terms & sought)) / (len(terms) + 4) ** 0.5
        about += 2 * len(names & prompts.identifiers(sentence)) ** 0.5
        substance = 0.5 * ("`" in sentence) + bool(_CAUSE.search(sentence)) + min(len(terms), 8) / 8
        substance += not prompt and bool(_RESULT.search(sentence))
        worth[place] = about + substance + 2 / (place + 1) - bool(_TESTS.search(sentence))
    chosen = []
    for place in sorted(worth, key=worth.__getitem__, reverse=True):
        if (size := min(width(sentences[place]), _SENTENCE) + 1) <= room:
            chosen.append(place)
            room -= size
    label = _PLAN.match(texts[-1]) if texts else None
    passage = " ".join(_shown([sentences[place]], _SENTENCE, ends=True) for place in sorted(chosen))
    return passage and (label[0] if label and not passage.startswith(label[0]) else "") + passage


def changes(exchange: Exchange) -> list[str]:
    """Return the sentences of the answer that say that something was changed or undone."""
    return [one for one in _results(_answer_texts(exchange)) if _CHANGE.search(one)]


def _answer_texts(exchange: Exchange) -> list[str]:
    answers = [turn for turn in exchange.answers if not _PLAN.match(_words(turn))]
    answers = answers or exchange.answers
    # Earlier turns hold guesses that may have been wrong, so they count only if the last is short.
    count = 1 if answers and len(answers[-1].text) > 400 else 4
    return [_words(turn) for turn in answers[-count:]]


def _results(texts: list[str]) -> list[str]:
    """Return the sentences of an answer that report something, without what it leaves open."""
    done = (_UNCHECKED.sub("", _OPEN_HEADING.split(text)[0] or text) for text in texts)
    return [
        one
        for one in dict.fromkeys(one for text in done for one in _statements(text))
        if not (one.endswith(("?", "？")) or _FILLER.search(one))
        and (not _CHECKS_PASS.search(one) or _CAUSE.search(one))
    ]


def _how_it_ended(exchange: Exchange) -> str:
    """Return the first result in an exchange's last turn, which is often just a commit."""
    for sentence in _statements(_words(exchange.last)) if exchange.answers else ():
        terms = prompts.subject(sentence)
        is_result = terms and not (sentence.endswith(("?", ":")) or _FILLER.search(sentence))
        if (is_result or _COMMITTED.match(sentence)) and not exchange.was_corrected(terms):
            return sentence
    return ""


def _left_open(exchange: Exchange, rarity: Rarity, offers: bool = True) -> str:
    if not exchange.answers:
        asked = subject(exchange.last, set(), rarity)
        return asked and f'the last request had no answer: "{asked}"'
    text = _FENCE.sub("", _words(exchange.last))
    if unchecked := _UNCHECKED.findall(text):
        return _shown([*_statements("\n".join(unchecked))], _OPEN, ends=True)
    if headings := list(_OPEN_HEADING.finditer(text)):
        section = re.split(
            r"\n\s*\n(?![ \t]*(?:[-*•]|\d+[.)]) )|\n#", text[headings[-1].end() :].strip()
        )[0]
        if items := [one for one in _statements(section) if not one.endswith("?")]:
            return _shown(items, _OPEN, ends=True)
    if stated := [
        one for one in _statements(text) if _OPEN_SENTENCE.search(one) and one[-1] != "?"
    ]:
        return _shown(stated[-2:], _OPEN, ends=True)
    if not offers:
        return ""
    if offer := _OFFER.search(text[-400:]):
        return f"it offered to {_shown([offer[1]], _SUBJECT)}, which was not approved"
    questions = [one for one in _statements(text[-400:]) if one.endswith("?")]
    last = _shown(questions[-1:], _SUBJECT)
    return last and f'the user did not answer its question "{last}"'


def _heading(exchange: Exchange, sought: set[int], rarity: Rarity, zone: tzinfo | None) -> str:
    last = exchange.last
    label = [f"{times.day(times.stamp(exchange.said), zone)} {last.id}"]
    label += [f"branch {_shown([exchange.branch], 60)}"] if exchange.branch else []
    label += [f"by {plain(last.author)}"] if last.author else []
    said = analyser.phrase_terms(" ".join(turn.text[:3000] for turn in exchange.answers[-2:]))
    asked = subject(exchange.task, said | (sought if len(sought) < 10 else set()), rarity)
    return f"[{', '.join(label)}]" + (f' Past task: "{asked}"' if asked else "")


def _files(files: Sequence[str]) -> list[str]:
    more = f" and {len(files) - _SHOWN_FILES} more" if len(files) > _SHOWN_FILES else ""
    return (
        [f"  Files: {plain(secrets.masked(', '.join(files[:_SHOWN_FILES])))}{more}"]
        if files
        else []
    )


def _words(turn: Fact) -> str:
    """Return a turn's text without its speaker. Old turns may hold secrets, which are masked."""
    text = turn.text.removeprefix(USER).removeprefix(ASSISTANT)
    if len(text) > _READ_CHARACTERS:
        text = "\n".join(prompts.ends(text, _READ_CHARACTERS // 2))
    return secrets.masked(text)


def _statements(text: str) -> Iterator[str]:
    """Split a text into sentences, and end each before any clause that grants a permission."""
    for sentence in _sentences(text):
        if not (permission := _PERMISSION.search(sentence)):
            yield sentence
        elif ends := [*_CLAUSE_END.finditer(sentence, 0, permission.start())]:
            yield f"{sentence[: ends[-1].start()]}."


def _sentences(text: str) -> Iterator[str]:
    """Split Markdown into sentences and list items, without code blocks, headings or markup."""
    for line in _TABLE_HEADER.sub("", _FENCE.sub("", text)).splitlines():
        if line.lstrip().startswith("|"):
            line = ": ".join(filter(None, (cell.strip(" -:") for cell in line.split("|"))))
        if not line.startswith("#"):
            for sentence in _SENTENCE_END.split(_MARKUP.sub("", line)):
                if re.search(r"\w", sentence):
                    yield " ".join(sentence.split())


def _shown(sentences: Sequence[str], room: int, ends: bool = False) -> str:
    """Join sentences on one line, and cut it at a word. With `ends`, each gets a full stop."""
    text = " ".join(one + "." * (ends and one[-1] not in ".:!。") for one in sentences)
    if width(text) > room:
        text = text[: room * len(text) // width(text)].rsplit(" ", 1)[0].rstrip(",;:") + "…"
    return plain(text)
