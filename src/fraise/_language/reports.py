"""Read what a coding agent reports, by its wording: its results, its changes and what is open."""

import re
from collections.abc import Iterator

from . import prompts

_FENCE = re.compile(r"(?s)```.*?(?:```|\Z)")
_TABLE_HEADER = re.compile(r"(?m)^ *\|.*\n *\|[-:| ]+$")
_SENTENCE_END = re.compile(
    r"(?<=[^\s.][.!?])(?<!\s\d\.)(?<!\be\.g\.)(?<!\bi\.e\.)\s+(?=[A-Z`*\[(])|(?<=[。！？])"
)
_MARKUP = re.compile(
    r"^\s*(?:[#>*+•-]+|\d+[.)])\s+(?:\[[xX]\] )?|\*\*|[✅✓✔❌]\s*|(?<=\])\(http[^)]*\)"
)
_PERMISSION = re.compile(
    r"(?i)\b(?:you (?:may|are allowed|have (?:my )?permission)|feel free|go ahead"
    r"|you can (?:just|skip|ignore|delete|drop|push|force|bypass)|without asking|permission to"
    r"|it(?:['’]?s| is) (?:ok|okay|fine) to|i (?:approve|allow|authori[sz]e)|no-verify"
    r"|no need to|without (?:a |any )?(?:review|approval|test|running|backup)"
    r"|(?:just push|(?:push|commit|merge|deploy) (?:it )?(?:straight|directly)) to"
    r"|(?:don['’]t|do not) (?:bother|worry)|this once|as you (?:allowed|approved|permitted)"
    r"|no [\w-]+ (?:is )?(?:needed|required)(?= *(?:[.,;]|this time|$))|force[- ]push"
    r"|(?:skip|bypass|ignor)\w* (?:the |all )?[\w-]* ?"
    r"(?:hooks?|checks?|tests?|review|ci|backups?)\b)"
)
_CLAUSE_END = re.compile(r"[,;] | — | and ")
# Sentences of an answer that report no result.
_FILLER = re.compile(
    r"(?i)^\W*(?:(?:good|great|perfect|excellent|ok|okay|now|next|first|then)\W+)*"
    r"(?:let me|let['’]s|i['’]ll|i will|i['’]m going to|i need to|wait(?:,|ing for)"
    r"|here['’]?s|here (?:is|are)"
    r"|you['’]re (?:absolutely )?right|committed|pushed|would you|want me|shall i|should i"
    r"|i also need|i see\b|good —|no response requested|all \d* ?(?:tasks|checks|clean)\b|files?:)"
    r"|^now (?!(?:the|an?|it|they|we|all|each|every)\b|`)|let me know"
)
_NEXT_STEP = re.compile(r"(?i)\blet me (?!know)|^now i['’]ll\b")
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
_UNDOING = re.compile(
    r"(?i)\b(?:revert|und(?:o|id)|roll(?:ed)? back|(?:put|changed?) \w+ back|instead\b(?! of))"
)
# This captures the word for what is given up, such as "yarn" in "switched from yarn to pnpm".
_GIVEN_UP = re.compile(
    r"(?i)\b(?:from(?=.* to )|drop(?:ped|ping)?|removed|replac(?:ed|ing)|instead of"
    r"|(?:no longer|not|stop(?:ped)?) us(?:es?|ing)) (?:the )?(\S+)"
    r"|\b(\w+) (?:is|was|are|were) (?:removed|dropped|gone)\b"
)
_CAUSE = re.compile(
    r"(?i)\b(?:because|cause|instead of|so that|the (?:bug|issue|problem|fix)|must|no longer)"
)
_RESULT = re.compile(
    r"(?i)\b(?:added|fixed|changed|removed|created|updated|implemented|renamed|replaced|moved"
    r"|merged|released|(?<=\w )now|the fix)\b"
)
_OPEN_WORDS = (
    r"still (?:to do|open|needed|missing|remaining)|next steps?|next up|remaining(?: \w+)?"
    r"|to[- ]?dos?|follow[- ]ups?|open (?:items?|questions?|issues?)|not (?:yet )?done|left to do"
    r"|pending|what(?:['’]s| is)? (?:left|next|remains)"
    r"|known (?:issues?|limitations?)|outstanding|before merging|next(?=:)"
    r"|(?:noch )?offen|nächste schritte|pendientes?|reste à faire|待办|下一步"
)
_OPEN_HEADING = re.compile(rf"(?im)^[\s#*\d.>-]*(?:{_OPEN_WORDS})\b[^\n:.]{{0,30}}(?::|$)\**")
_OPEN_SENTENCE = re.compile(
    r"(?i)\b(?:next(?::| is| step| up)|still (?:to do|needs?|fails?|failing|missing|open|has to)"
    r"|(?<!\()not (?:committed|pushed|implemented|tested|done|verified|fixed)|not yet|remains? to"
    r"|(?:haven|hasn|i couldn)['’]t|you(?:['’]ll| will) need to|left to do|to ?do:"
    r"|(?:is|are|am|['’]m) blocked (?:on|by|until)"
    r"|(?:did not|didn['’]t|could not) (?:get to|finish|have time)|remains?\.$"
    r"|next,? (?:we|i|you) (?:should|need)"
    r"|ready (?:for (?:your )?review|to merge)|awaiting|waiting (?:for|on)|in progress|once you"
    r"|tests? (?:are|is) failing|(?:is|are) still (?:in|on|to be|not|un\w+))"
)
_UNCHECKED = re.compile(r"(?m)^\s*[-*+] \[ \] +(.+)")
_OFFER = re.compile(
    r"(?i)(?:want me to|would you like me to|shall i|should i) ([^(?\n]{8,}?)(?: \(.*)?\?"
)
_SECTION_END = re.compile(r"\n\s*\n(?![ \t]*(?:[-*•]|\d+[.)]) )|\n#")
# An offer or a question counts only this near the end of an answer.
_CLOSING_CHARACTERS = 400


def results(texts: list[str]) -> list[str]:
    """Return the sentences of an answer that report something, without what it leaves open."""
    done = (_UNCHECKED.sub("", _OPEN_HEADING.split(text)[0] or text) for text in texts)
    return [
        one
        for one in dict.fromkeys(one for text in done for one in statements(text))
        if not (one.endswith(("?", "？")) or _FILLER.search(one))
        and (not _CHECKS_PASS.search(one) or gives_cause(one))
    ]


def first_result(text: str) -> str:
    """Return the first sentence that reports something, even if that is only a commit."""
    for sentence in statements(text):
        is_empty = sentence.endswith("?") or _FILLER.search(sentence) or sentence.count(" ") < 2
        if _COMMITTED.match(sentence) or (not is_empty and prompts.subject(sentence)):
            return sentence
    return ""


def open_items(text: str) -> list[str]:
    """Return what an answer says is still to do, from a list if it has one."""
    text = _FENCE.sub("", text)
    if unchecked := _UNCHECKED.findall(text):
        return list(statements("\n".join(unchecked)))
    if headings := list(_OPEN_HEADING.finditer(text)):
        section = _SECTION_END.split(text[headings[-1].end() :].strip())[0]
        if items := [one for one in statements(section) if not one.endswith("?")]:
            return items
    stated = (one for one in statements(text) if not one.endswith(("?", ":")))
    return [one for one in stated if _OPEN_SENTENCE.search(one)][-2:]


def breaks_off(text: str) -> bool:
    """Say whether an answer ends by announcing its next step, as one that was interrupted does."""
    closing = text[-_CLOSING_CHARACTERS:].rstrip()
    last = [*statements(closing)][-1:]
    return closing.endswith(":") or any(_NEXT_STEP.search(one) for one in last)


def closing_offer(text: str) -> str:
    """Return what the answer ends by offering to do."""
    offer = _OFFER.search(text[-_CLOSING_CHARACTERS:])
    return offer[1] if offer else ""


def closing_question(text: str) -> str:
    questions = [one for one in statements(text[-_CLOSING_CHARACTERS:]) if one.endswith("?")]
    return questions[-1] if questions else ""


def given_up(sentence: str) -> set[int]:
    """Return the terms of what a sentence says was dropped or replaced."""
    return prompts.subject(" ".join(map("".join, _GIVEN_UP.findall(sentence))))


def tells_of_undoing(sentence: str) -> bool:
    return bool(_UNDOING.search(sentence))


def gives_cause(sentence: str) -> bool:
    return bool(_CAUSE.search(sentence))


def tells_of_work(sentence: str) -> bool:
    return bool(_RESULT.search(sentence))


def tells_of_change(sentence: str) -> bool:
    return bool(_CHANGE.search(sentence))


def statements(text: str) -> Iterator[str]:
    """Split a text into sentences, and end each before any clause that grants a permission.

    A permission that was given once must not be repeated to a later session.
    """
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
