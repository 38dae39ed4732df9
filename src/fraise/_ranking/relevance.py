"""Choose the earlier exchanges that will help with a prompt, which are usually none.

Two logistic regressions decide. The first is cheap, and shortlists the exchanges that probably
edited a file which the coming answer will edit. Sharing a file seldom makes an exchange helpful,
so the second reads the summary that the agent would be shown, and judges how useful that is.
`make hooks` measures the result, and fits both.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence

from .._core.facts import USER
from .._language import analyser, prompts
from . import recaps
from .exchanges import TRUNKS, Choice, Exchange, Prompt, Rarity

RELATED = {
    "bias": -3.66,
    "prompt": 3.93,
    "task": 0.32,
    "paths": 2.93,
    "session": 2.27,
    "named file": 4.78,
    "edited file": 1.59,
    "branch": 1.19,
    "length": -0.27,
    "first": 0.53,
}
USEFUL = {
    "bias": -2.6,
    "identifiers": 1.39,
    "edited file": 1.27,
    "paths": 2.67,
    "subject": 1.7,
    "age": -0.4,
    "passage": 2.26,
    "share": 0.92,
}
_LEAST_RELATED, _LEAST_USEFUL, _SHORTLISTED = 0.2, 0.2, 16
# A later prompt of so few words only steers the work in hand.
_STEERING_WORDS = 12
# A short prompt names an earlier task if they share words that only a few sessions have had. Those
# must be this share of the prompt or, in a session's first prompt, a smaller share of either.
_SHORT_PROMPT, _FEW_SESSIONS, _NAMES_TASK, _NAMES_TASK_AT_FIRST = 30, 3, 0.6, 0.35
_REASONS = {
    "identifiers": "names code that the prompt names",
    "edited file": "edited a file that this session has edited",
    "paths": "edited files with names like the prompt's words",
    "subject": "had a task on the prompt's subject",
    "share": "has most of the prompt's words",
    "passage": "has an outcome in the prompt's words",
}
# An exchange answers a question if what is told of it has this share of the question's words. A
# question that is plainly about the past needs less.
_ANSWERS, _ANSWERS_PAST = 0.85, 0.4
# This is the rarity of a term that one turn in twenty has. A question with less names no subject.
_MIN_QUESTION_RARITY = 3.0
# An answer is sought in this many of the best matches, and in this many characters of each one's
# prompt.
_READ_FOR_ANSWER, _PROMPT_CHARACTERS = 10, 600
_PATH = re.compile(r"(?<![\w@./-])[\w@./-]*\w\.[A-Za-z]\w{0,9}\b")


def probability(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    logit = sum(weight * features.get(name, 1.0) for name, weight in weights.items())
    return 1 / (1 + math.exp(-logit))


def helpful(prompt: Prompt, candidates: Sequence[Exchange], rarity: Rarity) -> list[Choice]:
    """Return the candidates that are likely enough to be useful, the likeliest first."""
    if not prompt.is_first and max(len(prompt.text.split()), len(prompt.terms)) <= _STEERING_WORDS:
        return []
    eligible = [one for one in candidates if one.answers and one.files]
    measured = [(one, features(prompt, one, rarity)) for one in eligible]
    measured.sort(key=lambda pair: -probability(RELATED, pair[1]))
    scored = []
    for exchange, values in measured[:_SHORTLISTED]:
        if probability(RELATED, values) < _LEAST_RELATED:
            break
        values |= told_features(prompt, exchange, rarity)
        if (useful := probability(USEFUL, values)) >= _LEAST_USEFUL:
            strongest = sorted(_REASONS, key=lambda name: -USEFUL[name] * values[name])
            why = " and ".join(_REASONS[name] for name in strongest[:2] if values[name])
            scored.append((useful, Choice(exchange, why)))
    return [choice for _, choice in sorted(scored, key=lambda pair: -pair[0])]


def named(prompt: Prompt, matches: Sequence[Exchange], rarity: Rarity) -> list[Choice]:
    """Find the one task that a short prompt names, however old it is and whatever it edited."""
    if len(prompt.terms) > _SHORT_PROMPT:
        return []
    scores = {}
    for exchange in matches[:_READ_FOR_ANSWER]:
        subject = prompts.subject(recaps.subject(exchange.task, exchange.terms, rarity))
        shared = subject & prompt.terms
        sessions = {one.last.thread for one in matches if shared <= one.terms}
        of_prompt, of_task = rarity.share(prompt.terms, shared), rarity.share(subject, shared)
        is_named = (len(shared) > 2 and of_prompt >= _NAMES_TASK) or (
            prompt.is_first and max(of_prompt, of_task) >= _NAMES_TASK_AT_FIRST
        )
        if is_named and exchange.answers and len(shared) >= 2 and len(sessions) <= _FEW_SESSIONS:
            scores[exchange] = rarity.weight(shared), bool(exchange.files), len(exchange.terms)
    if not scores:
        return []
    return [Choice(max(scores, key=scores.__getitem__), "had the task that the prompt names")]


def features(prompt: Prompt, exchange: Exchange, rarity: Rarity) -> dict[str, float]:
    """Measure an exchange by its stored terms and files, without reading its text."""
    named_paths = {f"/{name.lower().lstrip('./@')}" for name in _PATH.findall(prompt.text)}
    paths = {term for file in exchange.files for term in analyser.label_terms(file)}

    def files(is_wanted: Callable[[str], bool]) -> float:
        return math.log1p(sum(map(rarity.file, filter(is_wanted, exchange.files))))

    def is_named(file: str) -> bool:
        whole = f"/{file.lower()}"
        return any(whole.endswith(name) or name.endswith(whole) for name in named_paths)

    return {
        "prompt": rarity.cosine(prompt.terms, exchange.terms),
        "task": rarity.cosine(prompt.terms, exchange.task_terms),
        "paths": rarity.cosine(prompt.terms, paths),
        "session": rarity.cosine(prompt.session_terms, exchange.terms),
        "named file": files(is_named),
        "edited file": files(prompt.edited.__contains__),
        "branch": float(prompt.branch not in TRUNKS and prompt.branch == exchange.branch),
        "age": math.log1p(rarity.edits_since(exchange.said)),
        "length": math.log1p(len(prompt.terms)),
        "first": float(prompt.is_first),
    }


def told_features(prompt: Prompt, exchange: Exchange, rarity: Rarity) -> dict[str, float]:
    """Measure the subject and the passage that would be told of an exchange."""
    passage = recaps.outcome(exchange, rarity, prompt)
    subject = prompts.subject(recaps.subject(exchange.task, exchange.terms, rarity))
    return {
        "identifiers": math.log1p(len(prompt.identifiers & prompts.identifiers(passage))),
        "subject": rarity.weight(subject & prompt.terms) / (rarity.weight(subject) or 1),
        "passage": rarity.cosine(prompt.terms, prompts.subject(passage)),
        "share": rarity.share(prompt.terms, subject | prompts.subject(passage)),
    }


def answering(prompt: Prompt, matches: Sequence[Exchange], rarity: Rarity) -> list[Choice]:
    """Find the matches that answer a direct question, whether or not they edited anything."""
    is_past = prompts.asks_about_past(prompt.text)
    is_question = prompts.is_question(prompt.text)
    # Later in a session, most questions are about that session.
    stands_alone = is_question and (prompt.is_first or prompts.stands_alone(prompt.text))
    least_rarity = _MIN_QUESTION_RARITY * (1 if prompt.is_first else 2)
    has_subject = sum(map(rarity.term, prompt.terms)) >= least_rarity
    if not (prompt.terms and (is_past or (stands_alone and has_subject))):
        return []
    # The answer to "which region…?" need not say "region", if two other words name the subject.
    others = prompt.terms - prompts.answer_type(prompt.text)
    needed = others if len(others) >= 2 else prompt.terms
    shares = {}
    for exchange in matches[:_READ_FOR_ANSWER]:
        first = exchange.turns[0]
        asked = first.text.removeprefix(USER) if first is exchange.task else ""
        # A question that was asked before, and never answered, is no answer.
        if exchange.answers or (asked and not prompts.is_question(asked)):
            told = f"{asked[:_PROMPT_CHARACTERS]} {recaps.outcome(exchange, rarity, prompt)}"
            terms = analyser.phrase_terms(told)
            shares[exchange] = rarity.share(needed | (prompt.terms & terms), terms)
    top = max(shares.values(), default=0)
    if top >= (_ANSWERS_PAST if is_past else _ANSWERS):
        near = [exchange for exchange, share in shares.items() if share >= 0.9 * top]
        near.sort(key=lambda one: one.is_on_other_branch(prompt.branch))
        return [Choice(one, "answers the question") for one in near[: 2 if is_past else 1]]
    if is_past and stands_alone and top:
        return [Choice(next(iter(shares)), "is the best match for a question about the past")]
    return []
