"""Find the keys, tokens and passwords in a text, and mask them.

A secret is recognised by its shape (a vendor's prefix), by its place (in a URL or a command), or by
a name such as "password" near it. The closer a value is tied to the name, the less random it has to
look. `_passes` lists these grades of randomness.

A hook runs this on every prompt, and the libraries for the job take longer to load than the whole
hook may. So a pattern is compiled only once a text holds one of the words that it needs.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from . import secret_patterns as patterns
from .facts import Fact
from .secret_patterns import ALNUM

# Each secret is replaced by a marker that begins with this.
MARKER = "[masked "

# Every vendor's token has a run of 20 letters, digits, `_` or `-`, which ordinary sentences lack.
# This table maps each such byte to "x", so that a plain search finds a run.
_RUNS = bytes(b"x "[not (chr(code).isalnum() or chr(code) in "_-")] for code in range(256))
_RUN = b"x" * 20

_STEMS = [
    (s.replace("_", " "), kind) for kind, stems in patterns.NAMES.items() for s in stems.split()
]
# Apart from a vendor's token, a secret is found only in a text that holds one of these words.
_CUES = tuple(
    {"private key", *dict(_STEMS), *(word for row in patterns.PLACES for word in row[1].split())}
)
# For each kind of name: the grade that a value needs if it is assigned to the name, and the grade
# that it needs if it is only near the name. "" means that no value counts.
_GRADES = {
    "password": ("chosen", "strong"),
    "login": ("", "login"),
    "service": ("unique", "random"),
    "hint": ("unique", ""),
}
_USUAL_GRADES = ("issued", "hex")
# A value is near a name if it starts within this many characters after it.
_REACH = 120
# A value such as a URL may contain further names. Only this many of them are checked.
_MOST_INNER = 8


class _Found(NamedTuple):
    start: int
    end: int
    kind: str


def masked(text: str, key: str | None = None) -> str:
    """Return the text with a marker such as `[masked GitHub token]` in place of each secret.

    A fact's `key` counts as a name to which its text is assigned.
    """
    # Masking one secret can expose another that was joined to it.
    for _ in range(4):
        if not (found := _find_under(key, text)):
            break
        text = _marked(text, found, 0, len(text))
    return text


def masked_pieces(text: str, size: int) -> Iterator[str]:
    """Yield the text in masked pieces of `size`. A secret that spans two is masked in both."""
    found = _find(text)
    for start in range(0, len(text), size):
        within = [one for one in found if one.end > start and one.start < start + size]
        piece = _marked(text, within, start, start + size)
        yield masked(piece) if within else piece


def kinds(text: str, key: str | None = None) -> list[str]:
    """List the kinds of secret that the text holds, each once, in order."""
    return list(dict.fromkeys(one.kind for one in _find_under(key, text)))


def kinds_in_fact(fact: Fact) -> list[str]:
    """List the kinds of secret in a fact's text, labels and meta."""
    labels = [*fact.topics, *fact.entities, fact.source or "", fact.key or ""]
    if fact.meta:
        labels += _texts([fact.meta])
    # These are searched separately, or a name in the text would claim a random thread id as its
    # value.
    others = "\n".join(labels).strip(), fact.thread
    in_others = (kind for part in others if part for kind in kinds(part))
    return list(dict.fromkeys([*kinds(fact.text, fact.key), *in_others]))


def _marked(text: str, found: list[_Found], at: int, stop: int) -> str:
    """Return the text from `at` to `stop`, with a marker in place of each secret."""
    pieces: list[str] = []
    for start, end, kind in found:
        pieces += text[at:start], f"{MARKER}{kind}]"
        at = end
    return "".join([*pieces, text[at:stop]])


def _texts(values: Iterable[object]) -> Iterator[str]:
    """Yield the strings in JSON values. An object's string comes with the name that it is under."""
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            yield from (f'{k}: "{v}"' if isinstance(v, str) else str(k) for k, v in value.items())
            yield from _texts(inner for inner in value.values() if not isinstance(inner, str))
        elif value and isinstance(value, list | tuple):
            yield from _texts(value)


@cache
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.ASCII)


def _find_under(key: str | None, text: str) -> list[_Found]:
    """Find the text's secrets, including those that show only when it is read as "key: text"."""
    if not key:
        return _find(text)
    at, named = len(key) + 2, _find(f"{key}: {text}")
    moved = (_Found(max(start - at, 0), end - at, kind) for start, end, kind in named if end > at)
    return _merged([*_find(text), *moved])


def _find(text: str) -> list[_Found]:
    """Find the secrets, in order. Two that overlap are merged, and keep the kind of the first."""
    # Only İ gets longer in lower case. Without it, an index into `lower` is an index into `text`.
    lower = text.replace("İ", "I").lower()
    cues = set(filter(lower.__contains__, _CUES))
    found: list[_Found] = []
    if "private key" in cues:
        found += (
            _Found(*m.span(), "private key") for m in _pattern(patterns.PRIVATE_KEY).finditer(text)
        )
    if _RUN in text.encode("ascii", "replace").translate(_RUNS):
        found += _vendors_tokens(text)
    if not (cues or found):
        return []
    for kind, words, source, grade in patterns.PLACES:
        if not cues.isdisjoint(words.split()):
            matches = _pattern(source).finditer(text)
            found += (_Found(*m.span(1), kind) for m in matches if _passes(m[1], grade))
    found += _named(text, lower, cues)
    return _merged(found)


def _merged(found: list[_Found]) -> list[_Found]:
    merged: list[_Found] = []
    for one in sorted(found, key=lambda one: one.start):
        if merged and one.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(one.end, merged[-1].end))
        else:
            merged.append(one)
    return merged


def _vendors_tokens(text: str) -> Iterator[_Found]:
    for kind, prefixes, rest in patterns.VENDORS:
        for prefix in prefixes.split():
            if prefix in text:
                p = re.escape(prefix)
                # A token must begin a word or follow an escape. `re` is fastest with the prefix
                # first, so those conditions are lookbehinds.
                starts_word = rf"(?<!{ALNUM}{p})(?<!{ALNUM}[_-]{p})"
                follows_escape = rf"(?<=\\[nrt]{p})|(?<=%[23]\w{p})"
                source = f"{p}(?:{starts_word}|{follows_escape})({rest})(?!{ALNUM})"
                for match in _pattern(source).finditer(text):
                    if _is_generated(match[1]):
                        yield _Found(*match.span(), kind)


def _names(text: str, lower: str, cues: set[str]) -> Iterator[_Found]:
    """Find the names of secrets, as whole words or as parts of an identifier such as `dbPass2`."""
    for stem, kind in [row for row in _STEMS if row[0] in cues]:
        end = 0
        while (start := lower.find(stem, end)) >= 0:
            end = start + len(stem)
            if stem.isascii():
                end += lower[end : end + 1] == "s"
                before, after = text[start - 1 : start], text[end : end + 1]
                if "a" <= after <= "z" or (after.isupper() and text[end - 1].isupper()):
                    continue
                starts_camel_case = before.islower() and text[start].isupper()
                is_inside = "a" <= before.lower() <= "z" and not starts_camel_case
                if (
                    is_inside
                    and len(stem) < 5
                    and not lower.endswith(patterns.JOINED_PREFIXES, 0, start)
                ):
                    continue
            # An ordinary sentence has only short words, and is rejected here before any pattern is
            # compiled.
            words = text[max(0, start - 60) : end + _REACH].split()
            if kind == "password" or any(len(w) > (15 if w[:-1].isalpha() else 7) for w in words):
                yield _Found(start, end, kind)


def _names_a_secret(text: str, lower: str, start: int, end: int) -> bool:
    """Return False for the name of a public thing, and for a chance part of encoded data."""
    before = lower[max(0, start - 16) : start]
    if lower.startswith(("key", "token"), start) and _pattern(patterns.PUBLIC_BEFORE + "$").search(
        before
    ):
        return False
    if lower.startswith(("key", "code"), start) and _pattern(f"(?:{patterns.RECORDS}) $").search(
        before
    ):
        return False
    if _pattern(patterns.PUBLIC_AFTER).match(lower, end):
        return False
    sides = text[max(0, start - 16) : end], text[start : end + 16]
    runs = (side for side in sides if _pattern(r"[\w+/-]{18,}").fullmatch(side))
    return end - start > 4 or not any(map(_is_random, runs))


def _named(text: str, lower: str, cues: set[str]) -> list[_Found]:
    """Find the values that are assigned to a secret's name, are near one, or are below one."""
    if MARKER in text:
        # Markers are blanked out, and no name reaches past one, so that masking again changes
        # nothing.
        lower = _pattern(r"\[masked [\w ]{1,30}\]").sub(lambda m: "\0" * len(m[0]), lower)
    given: dict[int, _Found] = {}
    near: list[_Found] = []
    searched: dict[str, int] = {}
    value_end = inner = table_end = 0
    for start, end, kind in sorted(_names(text, lower, cues)):
        # Each name inside a value would read that value again, so only the first few are checked.
        inner = inner + 1 if start < value_end else 0
        if inner > _MOST_INNER or not _names_a_secret(text, lower, start, end):
            continue
        name, before = text[start:end], lower[max(0, start - 4) : start]
        grade, near_grade = _GRADES.get(kind, _USUAL_GRADES)
        is_joined = before[-1:].isalnum() or before.endswith(tuple("_-.;?&"))
        if name in ("key", "keys", "Key") and not (is_joined or before[-2:-1].isalpha()):
            # A bare "key" is often a table's, whose value is a hash or a UUID.
            grade, near_grade = "unique", "random"
        elif name.lower() == "pass" and not is_joined:
            grade, near_grade = "chosen" if lower[end : end + 1] in "=:\"'" else "strong", ""
        elif kind == "key" and "api" in before:
            kind = "API key"
        kind = {"login": "password", "service": "secret", "hint": "secret"}.get(kind, kind)
        if grade and (match := _pattern(patterns.ASSIGNMENT).match(text, end)):
            at, value = _value(match)
            value_end = max(value_end, at + len(value))
            if _passes(value, _grade(match, name, grade, is_joined)):
                given[at] = _Found(at, _extended(text, at, value), kind)
                if not lower.startswith("cookie:", start):
                    continue
        if near_grade:
            spans = _following(text, lower, end, near_grade, searched)
            near += (_Found(*span, kind) for span in spans)
        if grade and near_grade:
            near += (_Found(*span, kind) for span in _preceding(text, start, near_grade))
        if grade and start >= table_end:
            for at, cell in _column(text, start, end):
                table_end = text.rfind("\n", 0, at)
                if _passes(cell, grade):
                    near.append(_Found(at, at + len(cell), kind))
    return [*given.values(), *near]


def _value(match: re.Match[str]) -> tuple[int, str]:
    """Return the start and the text of the value in a match of `patterns.ASSIGNMENT`."""
    if match["quote"]:
        return match.start("quoted"), match["quoted"]
    value = _pattern(patterns.VALUE_END).split(match["bare"], 1)[0]
    return match.start("bare"), _trimmed(value)


def _grade(match: re.Match[str], name: str, usual: str, is_joined: bool) -> str:
    """Return the grade that an assigned value needs. A clearer assignment needs a lower one."""
    sign, quoted, bare = match["sign"] or "", bool(match["quote"]), match["bare"] or ""
    ends_line = match.string[match.end() : match.end() + 1] in "\r\n"
    if usual == "chosen" and match["verb"] in (" ", "\t") and not (quoted or is_joined):
        return "chosen" if ends_line else "strong"
    if usual != "chosen" and name.lower() != "secret":
        return usual
    # In these places a plain word cannot be a variable's name or a part of a sentence.
    if (name.isupper() and sign in ("=", ":") and name != "PASS") or sign == ">":
        return "literal"
    if usual == "chosen" and match.pos in (match.start("sign"), match.start("verb")):
        if quoted and (sign.endswith((":", "=", ">")) or name.isupper() or match["verb"] == " is"):
            return "literal"
        if ends_line and sign in ("=", ":") and _pattern("[a-z-]{10,}").fullmatch(bare):
            return "literal"
    return "chosen" if sign and not bare.isdigit() else usual


def _following(
    text: str, lower: str, end: int, grade: str, searched: dict[str, int]
) -> Iterator[tuple[int, int]]:
    """Yield the spans of the secrets that closely follow a name.

    `searched` records how far the text has been searched for each grade.
    """
    # Every value in a line of cookies may be a secret, whatever it is called.
    is_cookie = lower.endswith("cookie:", 0, end + 1)
    reach = lower[end : end + 1000].partition("\n")[0] if is_cookie else lower[end : end + _REACH]
    stop = end + len(reach.partition("\0")[0])
    at = max(end, searched.get(grade, 0))
    while at < stop and (word := _pattern(patterns.WORD).search(text, at, stop + 256)):
        if (start := word.start()) >= stop:
            break
        at = word.end()
        if at - start < 8 or (start == end and text[end - 1].isascii()):
            continue
        is_quoted = text[start - 1] in "\"'`" and text.startswith(text[start - 1], at)
        value = word[0] if is_quoted else _trimmed(word[0])
        if grade == "login" and not _is_set_apart(value, text[max(0, start - 2) : start]):
            continue
        if _passes(value, "strong" if grade == "login" else grade) and (
            is_cookie or not _pattern(patterns.OTHER_NAME).search(text, max(0, start - 28), start)
        ):
            at = _extended(text, start, value)
            yield start, at
    searched[grade] = at


def _is_set_apart(value: str, before: str) -> bool:
    """Return whether a value is quoted or has a symbol. Near a login, any other is likely an id."""
    is_one_case = value in (value.lower(), value.upper())
    if len(value) > 24 or (is_one_case and value.replace("_", "").isalnum()):
        return False
    has_symbol = not set(value).isdisjoint("!@#$%^&*") and not before.endswith("{")
    return has_symbol or before.endswith(('"', "'", "/ ", ":"))


def _preceding(text: str, start: int, grade: str) -> Iterator[tuple[int, int]]:
    """Yield the span of a value that comes before its name, as in "use X as the password"."""
    since = max(0, start - 200)
    if match := _pattern(patterns.LINK).search(text, max(0, start - _REACH), start):
        word = text[since : match.start()].rsplit(None, 1)[-1:]
        value = word[0].rpartition('("')[2].strip("\"'`") if word else ""
        if "=" not in value.rstrip("=") and _passes(value, grade):
            at = text.rindex(value, since, match.start())
            yield at, at + len(value)


def _column(text: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Yield the start and text of each cell below a name that heads a column of a table or CSV."""
    since = max(0, start - 200)
    left = text[since:start].rpartition("\n")[2]
    right, newline, _ = text[end : end + 200].partition("\n")
    if not newline or not _pattern(r"[\w |,;\t*`-]*\r?").fullmatch(left + right):
        return
    for gap in "|\t,;":
        if count := (left + right).count(gap):
            at = end + len(right) + 1
            while (row := _pattern(r"[^\n]{1,1000}+\n?").match(text, at)) and (
                row[0].count(gap) == count or not row[0].strip("-+=| \r\n")
            ):
                cells = [*row[0].split(gap), *[""] * count]
                index = left.count(gap)
                cell = cells[index].strip(' \r\n"`')
                begin = at + sum(len(one) + 1 for one in cells[:index]) + cells[index].find(cell)
                yield begin, cell
                at = row.end()
            return


def _trimmed(value: str) -> str:
    """Strip the punctuation of the surrounding sentence or code from a value."""
    return value.rstrip(".,;:") if "(" in value else value.rstrip(".,;:)}]").removesuffix("**")


def _extended(text: str, start: int, value: str) -> int:
    """Return where a value really ends, since only its first 256 characters are judged."""
    end = start + len(value)
    rest = _pattern(r"[\w+/=.%~-]*+").match(text, end)
    return rest.end() if rest and end - start >= 250 else end


def _passes(value: str, grade: str) -> bool:
    """Return whether a value looks enough like a secret for this grade.

    The grades go from the most lenient to the strictest:

    any: The value is not a variable, a placeholder or a tutorial's sample.
    literal: It is not code or a message either.
    chosen: It also has digits or symbols, as a password that a person chose does.
    strong: It has so many of those that it cannot be a word or an identifier.
    issued: It is strong, or is hexadecimal.
    hex: It is long, and is random or hexadecimal.
    unique: It passes "hex", and is not a UUID.
    random: It passes "hex", and is not hexadecimal, so it cannot be a hash.
    """
    if grade != "any" and (len(value) < 6 or (" " in value and grade != "literal")):
        return False
    if grade not in ("any", "literal") and len(value) < 12 and value.isalpha():
        return False
    sample = _pattern(patterns.SAMPLE).match(value[:41])
    if (sample and sample.end() == len(value)) or _pattern(patterns.PLACEHOLDER).search(value):
        return False
    if grade == "any":
        return True
    if len(value) >= 16 and _pattern(r"(?:0x)?[0-9a-fA-F-]+").fullmatch(value):
        is_id = grade == "random" or (grade == "unique" and "-" in value)
        return not is_id and _has_letters_and_digits(value) and len(set(value)) >= 7
    is_random = _is_random(value[:256])
    if _pattern(patterns.NO_SECRET).search(value[:256]):
        return False
    # Some random values have a dot or a bracket where code would.
    if is_random and len(value) >= 16:
        return True
    if grade in ("hex", "unique", "random") or _pattern(patterns.CODE).match(value):
        return False
    if is_random or _is_strong(value):
        return True
    return grade in ("chosen", "literal") and _is_plausible_password(value, grade == "literal")


def _is_strong(value: str) -> bool:
    """Return whether a value has digits and symbols, or capitals and a number such as a year."""
    if not (
        _has_letters_and_digits(value) and _pattern(r"[\w!@#$%^&*+?.:-]{8,64}").fullmatch(value)
    ):
        return False
    number = _pattern(r"^[^_#]*(?:(?<![\d_#])(?:\d{3,4}|\d\d(?<!16|32|64))$|[a-z][0134][a-z].*\d)")
    has_cases = value not in (value.lower(), value.upper())
    return bool(_pattern(patterns.SYMBOL).search(value) or (has_cases and number.match(value)))


def _is_plausible_password(value: str, is_literal: bool) -> bool:
    """Return whether a plain value assigned to a password is one, and not a name or a message."""
    if _pattern(r"[A-Za-z_][\w -]*").fullmatch(value):
        if _pattern(r"(?i)passw|pwd|hash|secret").search(value):
            return is_literal and _has_letters_and_digits(value)
        if "_" in value and not is_literal:
            return _pattern(r"\d\d").search(value) is not None
    if " " in value:
        return _pattern(r"[a-z]+(?: [a-z0-9]{3,}){3,7}").fullmatch(value) is not None
    if _has_letters_and_digits(value) or (
        _pattern(patterns.SYMBOL).search(value) and not value.islower()
    ):
        return True
    if not is_literal:
        return _pattern(r"\d{6,}|[A-Za-z]{3,}(?:-[A-Za-z]{3,}){3,}").fullmatch(value) is not None
    words = r"(?i:string\W?|required|optional|hidden|(?:un)?defined|disabled)|[A-Z]+(?:_[A-Z]+)+"
    return value.isascii() and value[0].isalnum() and not _pattern(words).fullmatch(value)


def _has_letters_and_digits(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _is_generated(value: str) -> bool:
    """Return whether what follows a vendor's prefix is varied, and is no word or placeholder."""
    in_words = _pattern(r"[a-z_-]+|[A-Z]+(?:_[A-Z]+)+").fullmatch(value)
    return (
        len(set(value)) >= 7 and not in_words and not _pattern(patterns.PLACEHOLDER).search(value)
    )


def _is_random(value: str) -> bool:
    """Return whether much of the value is in runs of letters and digits that spell no words."""
    random_length = total = 0
    has_symbols = len(set(value) & set("!@#$%^&*")) >= 2
    for run in _pattern(r"[A-Za-z0-9]+").findall(value):
        pieces = _pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(run)
        in_words = sum(len(piece) for piece in pieces if _is_word(piece))
        total += len(run)
        # A name such as HTTP2Request has few pieces, though only some of them are words.
        share = 0.6 if len(pieces) > 4 else 0.45
        is_mixed = len(pieces) >= 3 or (not run.isdigit() and (len(run) >= 16 or has_symbols))
        if (is_mixed and in_words < share * len(run)) or len(pieces) >= max(8, len(run) / 3):
            random_length += len(run)
    return len(set(value)) >= 7 and (random_length >= 20 or random_length >= max(7, 0.45 * total))


def _is_word(piece: str) -> bool:
    """Return whether the letters can be pronounced."""
    awkward = _pattern(r"^[^aeiouy]*$|[^aeiouy]{6}|q[^ul]|[jvx][^aeiouycptf]|[^aeiouybnd][jx]")
    return len(piece) >= 3 and not awkward.search(piece.lower())
