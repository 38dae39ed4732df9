"""Find the keys, tokens and passwords in a text, and mask them.

A hook runs this on every prompt, and the libraries that do it take longer to load than the whole
hook may. So a pattern is compiled only once a text holds the words that it starts from. To stay
linear, a repeat is short, or cannot fail, or cannot start again inside what it has passed over.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ._facts import Fact

# How every marker begins.
MARKER = "[masked "

_ALNUM, _URL64, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[0-9a-f]"
# What a vendor calls it, how it may begin, and what follows.
_VENDORS = (
    ("1Password token", "ops_eyJ", "[A-Za-z0-9_+/=-]{100,}+"),
    ("age key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    ("Airtable token", "pat", rf"{_ALNUM}{{14}}\.{_HEX}{{64}}"),
    ("Anthropic key", "sk-ant-", f"{_URL64}{{32,}}+"),
    ("Atlassian token", "ATATT3", "[A-Za-z0-9_=-]{60,}+"),
    ("AWS access key", "AKIA ASIA", "[A-Z0-9]{16}"),
    ("Databricks token", "dapi", f"{_HEX}{{32}}"),
    ("DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", f"{_HEX}{{64}}"),
    ("Docker token", "dckr_pat_ dckr_oat_", f"{_URL64}{{24,}}+"),
    ("Doppler token", "dp.pt. dp.st. dp.sa.", rf"(?:[a-z0-9_-]{{2,35}}\.)?{_ALNUM}{{40,44}}"),
    ("Figma token", "figd_", f"{_URL64}{{36,}}+"),
    ("Fraise key", "fraise_", f"{_URL64}{{43}}(?![_-])"),
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", f"{_ALNUM}{{30,}}+"),
    ("GitHub token", "github_pat_", f"{_URL64}{{40,}}+"),
    ("GitLab token", "glpat- glrt- gldt- glptt-", rf"{_URL64}{{20,}}+(?:\.\w\w\.\w{{9}})?"),
    ("Google API key", "AIza", f"{_URL64}{{35}}"),
    ("Google client secret", "GOCSPX-", f"{_URL64}{{28}}"),
    ("Google token", "ya29.", rf"(?:c\.)?{_URL64}{{30,}}+"),
    ("Grafana token", "glsa_ glc_", "[A-Za-z0-9_+/=]{32,}+"),
    ("Groq key", "gsk_", f"{_ALNUM}{{48,}}+"),
    ("Hugging Face token", "hf_", f"{_ALNUM}{{34,}}+"),
    ("JWT", "eyJ", rf"(?<![_-]eyJ){_URL64}{{10,}}+(?:\.{_URL64}*+){{1,3}}\.{_URL64}{{10,}}+"),
    ("LangSmith key", "lsv2_pt_ lsv2_sk_", f"{_HEX}{{32}}_{_HEX}{{10}}"),
    ("Linear key", "lin_api_", f"{_ALNUM}{{40}}"),
    ("Netlify token", "nfp_", f"{_ALNUM}{{36,}}+"),
    ("Notion token", "ntn_ secret_", f"{_ALNUM}{{43,46}}"),
    ("npm token", "npm_", f"{_ALNUM}{{36}}"),
    ("OpenAI key", "sk-proj- sk-svcacct- sk-admin-", f"{_URL64}{{32,}}+"),
    ("OpenRouter key", "sk-or-v1-", f"{_HEX}{{64}}"),
    ("Perplexity key", "pplx-", f"{_ALNUM}{{48}}"),
    ("Pinecone key", "pcsk_", f"{_URL64}{{50,}}+"),
    ("Postman key", "PMAK-", f"{_HEX}{{24}}-{_HEX}{{34}}"),
    ("PyPI token", "pypi-AgE", f"{_URL64}{{50,}}+"),
    ("Replicate token", "r8_", f"{_ALNUM}{{37}}"),
    ("RubyGems key", "rubygems_", f"{_HEX}{{48}}"),
    ("SendGrid key", "SG.", rf"{_URL64}{{22}}\.{_URL64}{{43}}"),
    ("Sentry token", "sntrys_ sntryu_", "[A-Za-z0-9_+/=]{60,}+"),
    ("Shopify token", "shpat_ shpca_ shppa_ shpss_", f"{_HEX}{{32}}"),
    ("Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", f"[0-9]{_URL64}{{20,}}+"),
    ("Square token", "sq0atp- sq0csp-", f"{_URL64}{{22,}}+"),
    ("Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", f"{_ALNUM}{{24,}}+"),
    ("Supabase key", "sbp_ sb_secret_", f"{_URL64}{{30,}}+"),
    ("Tailscale key", "tskey-", f"{_URL64}{{30,}}+"),
    ("Twilio key", "SK", f"{_HEX}{{32}}"),
    ("Vault token", "hvs. hvb.", f"{_URL64}{{24,}}+"),
    ("xAI key", "xai-", f"{_ALNUM}{{60,}}+"),
    # OpenAI's older keys begin so, and many others have followed them.
    ("API key", "sk-", f"{_ALNUM}{{32,}}+"),
)
# Tokens that are known by what stands around them: the kind, a part that is always there, and all.
_SURROUNDED = (
    ("Slack webhook", "hooks.slack.", rf"hooks\.slack\.com/services/((?:\w++/){{2}}{_ALNUM}++)"),
    ("Discord webhook", "/webhooks/", rf"/api/webhooks/\d{{17,20}}/({_URL64}{{60,}}+)"),
    ("Telegram token", ":AA", rf"(?<!\d)(\d{{8,10}}:AA{_URL64}{{33}})(?!{_URL64})"),
    ("URL signature", "sig=", r"[?&;]sig=([A-Za-z0-9%+/=]{40,}+)"),
)

# Every vendor's token has a run of these characters, which ordinary sentences lack.
_RUNS = bytes(b"x "[not (chr(code).isalnum() or chr(code) in "_-")] for code in range(256))
_RUN = b"x" * 20

# Line ends may be escaped, once or more, and the lines indented or quoted.
_GAP = r"""(?:[\s"'>,+#]|\\{1,4}[nr]?){0,80}+"""
_KEY_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_HEADER = rf"{_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]{{0,100}}"
_KEY_LINE = rf"{_GAP}(?:[A-Za-z0-9+/=]|\\/){{20,}}"
_KEY_END = r"-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = (
    rf"{_KEY_BEGIN}(?:{_KEY_HEADER}){{0,4}}(?:{_KEY_LINE})+"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=.…]{{1,20}}+){{0,2}}{_GAP}{_KEY_END}"
    # Cut off, it may end in a short line.
    r"|(?:\r?\n|\\n)[A-Za-z0-9+/=]{1,19}+(?![^\r\n\"'.…]))?"
)
# The password runs to the last @, since people paste them without escaping theirs.
_IN_URL = r"://[^\s:/?#\"'<>\[]{0,128}+:([^\s/\"<>`]{1,256})@(?=[\w\[$<{/])"
_IN_HEADER = (
    r"(?i:(bearer)|authorization\W{1,8}(?:basic|token|bot|apikey)) {1,4}"
    r"([A-Za-z0-9._~+/-]{7,}[A-Za-z0-9_+/-]=*+)"
)
_IN_COMMAND = (
    r"(?:curl\b[^\n]{0,200}? (?:-u|--user) ?[\"']?[^\s:]{1,64}:|mysql[a-z]{0,5} [^\n]{0,200}?"
    r"(?<= )-p[\"']?)([^\s\"'`]{1,256}+)"
)

# The last word of a name that is given a secret, and the kind of that secret.
_NAMES = {"pass": "password", "pwd": "password", "secret": "secret", "token": "token", "key": "key"}
_GIVEN = (
    r"(?:word|wd|phrase|_base)?"
    r"(?P<sign>(?:\\?[\"']\]?|\*\*|`)?[ \t]{0,20}+(?:: ?str ?=|:=|=>|[:=](?!=))(?:\*\*(?= ))?"
    r"|(?: (?:for|of|to|on)(?: [^\s:=]{1,40}+){1,4}?)? (?:is|was)(?: now)?:?(?= )"
    r"| (?:set |changed )?to(?= )| )[ \t]{0,20}+"
    r"(?:\\?(?P<quote>[\"'`])(?P<quoted>[^\"'`\r\n]{1,4096}?)\\?(?P=quote)"
    r"|[\"'`]?(?P<bare>[^\s\"'`\\\x7f]{6,}+))"
)
_MOST_INNER = 8
_SECRET_KEY = (
    r"(?:api|secret|access|private|account|auth|app|client|master|signing|encryption|license"
    r"|subscription|service|admin)[ _.-]?$"
)
_OPEN_TOKEN = r"(?:page|next|continuation|sync|csrf|xsrf|idempotency|cancel\w*|public)[ _.-]?$"
_STAND_IN = (
    r"xxxxxx|XXXXXX|EXAMPLE|[Ee]xample|\.\.\.|…|\*\*\*|•••|\$[{(]|\{\{|%\(|\[masked|^<.*>$"
    r"|^[$%#]?\{|^\$(?:[A-Z_0-9]+|[A-Za-z_:]+\d?)$|^%\w+%?$|^[<\[(]"
    r"|(?i:(?<![a-z])(?:your[_ -]|your[a-z]{3,}|redacted|placeholder|changeme|dummy))"
)
_SAMPLE = (
    r"(?i)(?:my|the|a|new|old|test|fake|some|super|top|very|secure|strong|wrong|invalid|valid"
    r"|hashed|user|admin|root|guest|db|postgres|mysql|redis|pass|word|pwd?|secret|token|key|api"
    r"|here|change|me|foo|bar|abc|x|[_. -]|1234?5?6?7?8?9?|456|\d(?!\d))*"
)
# A call, an index, a path through objects or folders, a type or the name of an algorithm.
_CODE = (
    r"[A-Za-z_][\w.]*(?:[(\[<](?:.*[)\]>]|[a-z_.]*|\d\d?)$|(?:(?:\??\.|->|::)[A-Za-z_]\w*!?)+(?:$|[(\[]))"
    r"|[~.]{0,2}/[\w.-]+/|\w+://|[\w.+-]+@[\w-]+\.[a-z]+$"
    r"|(?i:sha|md|aes|rsa|hs|rs|utf|base|u?int|argon|pbkdf|oauth)-?\d+[A-Z]?[a-z]{0,5}(?:$|[:-])"
    r"|\d+[-+][a-z]+$|\$(?:2[aby]|argon2\w*)\$"
)


class _Found(NamedTuple):
    start: int
    end: int
    kind: str


def masked(text: str) -> str:
    """The text with a marker such as `[masked GitHub token]` in place of each secret."""
    # Taking one away can lay bare another that was joined to it.
    for _ in range(4):
        if not (found := _find(text)):
            break
        text = _marked(text, found, 0, len(text))
    return text


def masked_pieces(text: str, size: int) -> Iterator[str]:
    """Each `size` characters of the text, masked. A secret that is cut in two goes from both."""
    found = _find(text)
    for start in range(0, len(text), size):
        within = [one for one in found if one.end > start and one.start < start + size]
        piece = _marked(text, within, start, start + size)
        yield masked(piece) if within else piece


def kinds(text: str) -> list[str]:
    """The kinds of secret that the text holds, each once, in the order that they come."""
    found = _find(text)
    return list(dict.fromkeys(one.kind for one in found)) if found else []


def kinds_in_fact(fact: Fact) -> list[str]:
    """The same for all of a fact. A value in its meta is judged with the name that it is under."""
    parts = [fact.text, *fact.topics, *fact.entities, fact.thread or "", fact.source or ""]
    if fact.meta:
        parts += _texts([fact.meta])
    return kinds("\n".join(parts))


def _marked(text: str, found: list[_Found], at: int, stop: int) -> str:
    pieces: list[str] = []
    for start, end, kind in found:
        pieces += text[at:start], f"{MARKER}{kind}]"
        at = end
    return "".join([*pieces, text[at:stop]])


def _texts(values: Iterable[object]) -> Iterator[str]:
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


def _find(text: str) -> list[_Found]:
    """The secrets in order. Of two that overlap, the one found first names both."""
    # A byte for each character, so that places in it are places in the text.
    plain = text.encode("ascii", "replace")
    lower = plain.decode().lower()
    found: list[_Found] = []
    if "private key" in lower:
        found += (_Found(*m.span(), "private key") for m in _pattern(_PRIVATE_KEY).finditer(text))
    runs = plain.translate(_RUNS)
    if _RUN in runs:
        found += _vendors_tokens(text)
    if _RUN in runs or "sig=" in text:
        found += _surrounded_tokens(text)
    if "@" in text and "://" in text:
        found += _passwords(_IN_URL, text)
    if "curl " in lower or "mysql" in lower:
        found += _passwords(_IN_COMMAND, text)
    if "bearer " in lower or "authorization" in lower:
        found += _in_headers(text)
    for name in _NAMES:
        if name in lower:
            found += _assigned(name, text, lower)
    return _merged(found) if len(found) > 1 else found


def _merged(found: list[_Found]) -> list[_Found]:
    merged: list[_Found] = []
    for one in sorted(found, key=lambda one: one.start):
        if merged and one.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(one.end, merged[-1].end))
        else:
            merged.append(one)
    return merged


def _vendors_tokens(text: str) -> Iterator[_Found]:
    for kind, prefixes, rest in _VENDORS:
        for prefix in prefixes.split():
            if prefix in text:
                p = re.escape(prefix)
                # It begins a word, or follows an escape. `re` is fastest with the prefix first.
                begins = rf"(?<!{_ALNUM}{p})(?<!{_ALNUM}[_-]{p})|(?<=\\[nrt]{p})|(?<=%[23]\w{p})"
                for match in _pattern(f"{p}(?:{begins})({rest})(?!{_ALNUM})").finditer(text):
                    if _is_generated(match[1]):
                        yield _Found(*match.span(), kind)


def _surrounded_tokens(text: str) -> Iterator[_Found]:
    for kind, part, source in _SURROUNDED:
        if part in text:
            matches = _pattern(source).finditer(text)
            yield from (_Found(*m.span(1), kind) for m in matches if _is_generated(m[1]))


def _passwords(source: str, text: str) -> Iterator[_Found]:
    for match in _pattern(source).finditer(text):
        if not _stands_in(match[1]):
            yield _Found(*match.span(1), "password")


def _in_headers(text: str) -> Iterator[_Found]:
    for match in _pattern(_IN_HEADER).finditer(text):
        value = match[2]
        if _is_random(value, 16 if match[1] else 8) or (value[-1] == "=" and _is_generated(value)):
            yield _Found(*match.span(2), "bearer token" if match[1] else "credentials")


def _assigned(name: str, text: str, lower: str) -> Iterator[_Found]:
    """Values given to a name that ends in this word, in code, settings or a sentence."""
    pattern, at, judged, inner = _pattern(name + _GIVEN), 0, 0, 0
    while (at := lower.find(name, at)) >= 0:
        if match := pattern.match(lower, at):
            # A value that is no secret, such as a URL, may hold one. Each look reads it again.
            inner = inner + 1 if at < judged else 0
            judged = max(judged, match.end())
            if found := _value(name, match, text):
                yield found
                at = found.end
                continue
        at = max(at + len(name), judged if inner >= _MOST_INNER else 0)


def _value(name: str, match: re.Match[str], text: str) -> _Found | None:
    at, sign, quoted = match.start(), match["sign"], bool(match["quote"])
    start, end = match.span("quoted" if quoted else "bare")
    value = text[start:end]
    if not quoted:
        # What follows in a URL, a connection string or a sentence is no part of it.
        value = _pattern(r"[;&,][A-Za-z_ ]{1,30}=|;[A-Z][a-z]+$|[^!-~]").split(value, 1)[0]
        value = value.rstrip(".,;:") if "(" in value else value.rstrip(".,;:)}]")
    if len(value) < 6:
        return None
    before = text[max(0, at - 16) : at]
    setting = sign == "=" and text[at : match.start("sign")].isupper()
    flag = _pattern(r"--[a-z-]*$").search(before) is not None
    kind = _NAMES[name]
    if kind == "password":
        is_short = match.start("sign") - at <= 4
        # Not "bypass", "first pass: 12ms" or the shell's own PWD.
        if is_short and (sign[0] == " " != sign[-1] != "=" or sign == " " or value[0] == "/"):
            return None
        if is_short and not (before[-1:] in "_;" or quoted or setting or text[at] == "P"):
            return None
        if sign == " " and not flag:
            real = _is_password(value, quoted, False) and _mixes(value) and not value.islower()
        else:
            real = _is_password(value, quoted, setting or (quoted and sign[-1] in ":="))
    elif kind == "key" and not _pattern(_SECRET_KEY).search(before.lower()):
        # Most keys are a table's or a cache's, and those are often hashes or UUIDs.
        real = (setting or sign == " is") and _mixes(value) and _is_random(value, 24)
        real = real and value not in (value.lower(), value.upper())
        real = real and not _pattern(r"(?i)pub\w*[ _]$").search(before)
    elif kind == "token" and _pattern(_OPEN_TOKEN).search(before.lower()):
        real = False
    else:
        real = _is_random(value, 16 if sign != " " or flag else 24)
        real = real or (kind == "secret" and setting and _is_password(value, quoted, False))
        kind = "API key" if kind == "key" and "api" in before[-4:].lower() else kind
    return _Found(start, start + len(value), kind) if real else None


def _stands_in(value: str) -> bool:
    """Whether it is a variable, a blank to fill in, or what a tutorial would write."""
    is_sample = len(value) <= 40 and _pattern(_SAMPLE).match(value)
    return bool((is_sample and is_sample.end() == len(value)) or _pattern(_STAND_IN).search(value))


def _is_generated(value: str) -> bool:
    in_words = _pattern(r"[a-z_-]+|[A-Z]+(?:_[A-Z]+)+").fullmatch(value)
    return len(set(value)) >= 7 and not in_words and not _pattern(_STAND_IN).search(value)


def _mixes(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _is_random(value: str, shortest: int) -> bool:
    """Whether it changes between digits, capitals and small letters more often than names do."""
    if len(value) < shortest or not _pattern(r"[\w+/=.~:|%-]+").fullmatch(value):
        return False
    if value.count(":") > 1 or _pattern(r"\w+://|\d{4}-\d\d-\d\d").match(value):
        return False
    if not _is_generated(value):
        return False
    if _pattern(r"(?:0x)?[0-9a-fA-F-]+").fullmatch(value):
        return _mixes(value)
    pairs = list(pairwise(filter(str.isalnum, value[:200])))
    changes = sum(a.isdigit() != b.isdigit() or (a.islower() and b.isupper()) for a, b in pairs)
    in_words = sum(map(len, _pattern(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?=_|$)").findall(value[:200])))
    return changes >= max(3, len(pairs) / 8) and (in_words < 0.7 * len(pairs) or changes > 8)


def _is_password(value: str, quoted: bool, literal: bool) -> bool:
    """People choose these, so they need not look random. A `literal` cannot be a name in code."""
    if len(value) > 256 or " " in value or _stands_in(value):
        return False
    if _pattern(_CODE).match(value) and not (quoted and _mixes(value) and "(" in value):
        return _is_random(value, 16)
    is_name = _pattern(r"[A-Za-z_][\w-]*").fullmatch(value) is not None
    if (
        is_name
        and _pattern(r"(?i)passw|pwd|hash").search(value)
        and not (literal and _mixes(value))
    ):
        return False
    if is_name and "_" in value and not (literal or quoted):
        return _is_random(value, 8)
    if _mixes(value) or _is_random(value, 12):
        return True
    if literal and (value.isdigit() or (is_name and len(value) >= 12)):
        return True
    return _pattern(r"[A-Za-z][!@#$%^&*+]+[A-Za-z]").search(value) is not None
