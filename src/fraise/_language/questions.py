"""Classify a question by its wording, and tell its framing words from its subject."""

import re
from functools import cache

from . import analyser

# The words of questions like "what happened?", in several languages. Verbs are in the past tense
# only, because "what happens on Friday?" may ask about a rule.
_FRAMING = """
    what which who anything everything something all else things stuff i me my we us our you your
    they it there that the a of about on in at to up with from and please again so far did was were
    had have has been done do get got go went going happen happened happening said say talk talked
    talking discuss discussed work worked working tell told show list remind remember recall know
    summarise summarize summary recap catch accomplish achieve news new events facts notes
    conversation conversations
    was wer ich wir du haben habe hast gemacht getan passiert geschah geschehen war ist besprochen
    qu que quoi est ce s c a ai avons on nous j il t fait passé arrivé
    qué hice hicimos hiciste pasó ocurrió sucedió ha he hemos hecho pasado
    o fiz fizemos aconteceu eu nós cosa che abbiamo ho fatto è successo
    wat heb hebben ik wij gedaan deden gebeurde gebeurd er
    что чем я мы делал делала делали было произошло случилось занимались
    뭐 뭘 무슨 무엇을 일이 우리 내가 했어 했지 했나요 했어요 있었어 있었나요
"""
_FRAMING_UNSPACED = (
    "我们|咱们|我|你|都|有|做|干|发生|聊|说|讨论|忙|了|过|些|哪些|什么|啥|事情|事|的|吗|呢|在"
    "|私たち|私|何|なに|は|を|が|に|しました|した|ありました|あった|っけ|か|の"
)
_QUESTION_CHARACTERS = 400
_ASKING = """please tell remind remember recall know anything everything
    currently nowadays originally initially previously formerly"""
_FRAMING_WORDS = frozenset(_FRAMING.split())
# "What do we have on Friday?" asks about a plan.
_PRESENT = re.compile(r"\b(?:do|have|has)\s+(?:i|we|you|they)\s+(?:have|do|go|work|get)\b")
_LOOKS_BACK = re.compile(
    r"\b(?:originally|initially|previously|formerly|earlier|used to|at first|at the (?:time|start)"
    r"|back (?:then|when)|(?:original|initial|previous|former|old) \w"
    r"|(?:did|was|were)\b.*\b(?:before|first)"
    r"|früher|ursprünglich|autrefois|auparavant|originalmente|anteriormente|раньше)"
    r"|以前|原来|原本|最初|当初|之前|元々|もともと|원래|예전"
)
_PAST_TENSE = re.compile(r"\b(?:did|was|were|happened)\b")
_FIGURE = re.compile(
    r"\b(?:how (?:many|much|long|often|old|far|big|large|fast)|when|what time|what date|deadline"
    r"|number|amount|count|total|average|rate|percent\w*|price|cost|budget|size|limit|version)\b"
    r"|多少|几[个点号天次]|什么时候|多久"
)


def asks_what_happened(text: str) -> bool:
    return bool(_PAST_TENSE.search(text[:_QUESTION_CHARACTERS].lower()))


def asks_figure(text: str) -> bool:
    """Return whether the answer is probably a number or a date."""
    return len(text) <= _QUESTION_CHARACTERS and bool(_FIGURE.search(text.lower()))


def looks_back(text: str) -> bool:
    """Return whether the question explicitly asks how things were before they changed."""
    return bool(_LOOKS_BACK.search(text[:_QUESTION_CHARACTERS].lower()))


def names_no_subject(text: str) -> bool:
    """Return whether the text, with its dates removed, asks only "what happened?"."""
    low = text.lower()
    bare = low if low.isascii() else re.sub(_FRAMING_UNSPACED, " ", low)
    return _FRAMING_WORDS.issuperset(re.findall(r"\w+", bare)) and not _PRESENT.search(low)


def subject_terms(text: str) -> set[int]:
    return analyser.phrase_terms(text) - asking_terms()


@cache
def asking_terms() -> frozenset[int]:
    """Return the terms that frame a request, such as "please" and "tell"."""
    return frozenset(analyser.phrase_terms(_ASKING))
