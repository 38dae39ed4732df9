"""Find the keys, tokens and passwords in a text, and mask them.

A secret is known by its shape (a vendor's prefix), by its place (in a URL or a command), or by a
telling name near it. The closer a value is tied to the name, the less random it has to look.

A hook runs this on every prompt, and the libraries that do it take longer to load than the whole
hook may. So a pattern is compiled only once a text holds the words that it starts from. To stay
linear, a repeat is short, or cannot fail, or cannot start again inside what it has passed over.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from .facts import Fact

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
    ("GitHub token", "ghs_", rf"\d++_eyJ{_URL64}++(?:\.{_URL64}++){{0,2}}"),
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

_ARGUMENT = r"""["']?((?<=["'])[^\s"']{4,256}+|[^\s"'`\\-][^\s"'`\\]{3,256}+)"""
# Secrets that are known by their place. A row has the kind, the words of which the text must hold
# one, the pattern, and how random the value must look (a grade of `_passes`).
_PLACES = (
    ("Slack webhook", "hooks.slack.", r"hooks\.slack\.com/[a-z]++/([\w/]{20,}+)", "random"),
    ("Discord webhook", "/webhooks/", rf"/api/webhooks/\d{{17,20}}/({_URL64}{{60,}}+)", "random"),
    ("webhook", "hook", r"hook[\w.-]{0,40}+/(?:[a-z0-9]{1,12}/){0,3}([\w@/-]{20,}+)", "hex"),
    ("Telegram token", ":aa", rf"(?<!\d)(\d{{8,10}}:AA{_URL64}{{33}})(?!{_URL64})", "random"),
    ("URL signature", "sig", r"(?i)[?&;-]sig(?:nature)?=([\w%+/=~-]{16,}+)", "hex"),
    ("bearer token", "bearer", r"(?i)bearer {1,4}([\w.~+/|:%-]{7,512}[\w+/-]++=*+)", "hex"),
    ("credentials", "basic", r"(?i:authorization\W{1,8}basic) ([\w+/]{8,}+=*+)", "any"),
    ("key", "akia", r"AKIA\w{16}\W{1,8}([A-Za-z0-9+/]{40})(?![\w+/])", "random"),
    # A vendor that is not listed above may still put a telling word into its prefix.
    (
        "token",
        "sk_ ak_ key_ pat_ token_ secret_ api_ live_ test_ prod_ sk- key- pat- api-",
        r"(?<![\w/+\\-])((?:[a-z]{1,10}[_-])?"
        r"(?:[sa]k|key|pat|token|secret|api|(?<=_)(?:live|test|prod))"
        r"[_-](?:[a-z0-9]{1,8}[_-]){0,2}[A-Za-z0-9]{20}[\w-]*+)",
        "random",
    ),
    # The password runs to the last @, since people paste them without escaping theirs.
    (
        "password",
        "://",
        r"://[^\s:/?#\"'<>\[]{0,128}+:(?!\d{1,5}[/?]|\$\{?\w+\}?/)"
        r"([^\s\"<>`]{1,256})@(?=[\w\[$<{/])",
        "any",
    ),
    ("token", "://", r"(?<!ssh)://([\w.%-]{16,}+)(?::[\w-]{0,20})?@\w", "hex"),
    # Go's and Oracle's connection strings have no scheme.
    ("password", "@tcp( @unix(", r"\w:(?!//)([^\s\"'`:]{1,128})@(?:tcp|unix)\(", "any"),
    ("password", "@", r"(?<![^\s\"'=:])\w{2,32}+[:/]([^\s\"'`:/]{6,64})@[\w/(]", "strong"),
    ("password", "@", r"@[\w.-]{1,60}\.[a-z]{2,10}(?: ?/ |:| \| )([^\s\"'`]{8,64}+)", "strong"),
    # Google's app passwords are sixteen small letters, in groups of four or not.
    ("password", "login(", r"login\([^\n,]{1,80}, ?[\"']((?:[a-z]{4} ?){4})[\"']", "any"),
    ("password", "app", r"(?i:app.password)(?: is)?\W{1,4}((?:[a-z]{4} ){3}[a-z]{4})\b", "any"),
    # This is a line of .pgpass.
    ("password", ":543 :643 :*:", r":(?:[56]43\d|\*):[\w*-]++:[\w*.-]++:(\S{4,256}+)", "chosen"),
    (
        "password",
        "curl wget http smbclient",
        r" (?:-[uUa]|--(?:proxy-)?user|--auth)[ =]?[\"']?[\w.@\\-]{1,64}+[:%]"
        r"(?!\d+\s|//)([^\s\"'`]{1,256}+)",
        "any",
    ),
    ("token", "curl", r" (?:-u|--user) ?[\"']?([\w-]{16,}+):", "hex"),
    ("password", "mysql mariadb", rf"(?:mysql|mariadb)[^\n]{{0,200}}? -p{_ARGUMENT}", "any"),
    (
        "password",
        "sshpass login mongo -cli sqlcmd",
        r"(?:(?:sshpass|login|mongo(?:sh|dump|restore)?)(?= )[^\n|&;]{0,200}? -p"
        rf"|(?:redis|valkey)-cli[^\n|&;]{{0,200}}? -a|sqlcmd[^\n|&;]{{0,200}}? -P) ?{_ARGUMENT}",
        "any",
    ),
    ("password", "-p -a -w -k", rf" -(?:[pPawk] |[pP](?![a-z]{{3}})){_ARGUMENT}", "strong"),
    (
        "password",
        "phrase mnemonic seed",
        r"(?i:mnemonic|(?:seed|recovery)[ _]?phrase)(?: is)?\W{1,8}"
        r"((?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b",
        "any",
    ),
)

# The telling names, by the kind of secret that they announce. A "login" is a word that tends to
# come with a user's name and password, a "service" one that tends to come with a key, and a "hint"
# one that more often means something else. An underscore stands for a space.
_NAMES = {
    "password": "password passwd passphrase passcode pass pwd pw psk psw pswd identified "
    "securestring passwort kennwort wachtwoord contraseña contrasena clave senha de_passe mdp "
    "hasło haslo heslo lösenord salasana adgangskode passord jelszó şifre parola sandi mật_khẩu "
    "пароль пароля κωδικός 密码 密碼 口令 パスワード 비밀번호 암호 पासवर्ड รหัสผ่าน المرور סיסמה",
    "secret": "secret secreto segredo geheim секрет シークレット 시크릿",
    "token": "token pat jwt bearer jeton токен 令牌 トークン 토큰",
    "key": "key schlüssel clé clef chave llave chiave sleutel klucz nyckel anahtar ключ 密钥 秘钥 "
    "金鑰 密鑰 キー 鍵 키 مفتاح",
    "credentials": "credential cred authorization auth authenticate authentication cookie salt "
    "pepper hmac dockerconfigjson zugangsdaten identifiants credenciales credenciais",
    "login": "login logon signin log_in sign_in logged_in logging_in connect connection pdo user "
    "username admin root account auth cred credential secret",
    "service": "api client license licence access login cipher encrypt decrypt fernet",
    "hint": "session sessionid sessid sid signature signing seed code dsn sk otp totp appid",
}
_STEMS = [(s.replace("_", " "), kind) for kind, stems in _NAMES.items() for s in stems.split()]
# Apart from a vendor's token, a secret is found only in a text that holds one of these words.
_CUES = tuple({"private key", *dict(_STEMS), *(word for row in _PLACES for word in row[1].split())})
# How random a value must look if it is given to such a name, and if it is only near the name.
_GRADES = {
    "password": ("chosen", "strong"),
    "login": ("", "login"),
    "service": ("unique", "random"),
    "hint": ("unique", ""),
}
_USUAL_GRADES = ("issued", "hex")
# A value is near a name if it starts within this many characters after it.
_REACH = 120
# Of the names inside a value that is no secret, only this many are followed up.
_MOST_INNER = 8
# A short name may be joined to one of these, as in "apikey", but not as in "monkey".
_JOINED = (
    *("api", "app", "access", "secret", "private", "auth", "master", "license", "account"),
    *("db", "pg", "ssh", "root", "admin", "user", "require", "store", "key", "php", "j", "x"),
)
# These words, before or after a name, say that its value is no secret.
_OPEN_BEFORE = (
    r"(?:pub(?:lic|lishable)?(?:key)?|page|next|continuation|sync|idempotency|cancel\w*|cache|sort"
    r"|foreign|partition|row|object|host|gpg|websocket)[ _.-]?"
)
_OPEN_AFTER = (
    r"s?[_.-]?(?:(?<!secret_)ids?|name|file|path|dir|ur[il]|type|len\w*|count|hash|sha\d*|digest|field|label|prefix"
    r"|endpoint|expir\w+|algorithm|version|policy|arn|ref|error|prompt)(?![a-z])"
)
# These have a number, a code or a key that is no secret.
_RECORDS = "order|invoice|receipt|ticket|booking|reservation|tracking|parcel|shipment|reference"
# A value that follows one of these words belongs to that word, and not to a name further back.
_OTHER_NAME = (
    r"(?i)(?:(?<![a-z])(?:[ug]?u?id|sha\d*|md5|hash|commits?|digest|checksum|fingerprint|etag|rev"
    r"|version|request|trace|nonce|name|host|ssh-\w+|branch|model|session|checkpoint|number"
    rf"|(?:{_RECORDS})(?: code| key| no)?|(?:customer|account)(?: no|(?= #?$)))"
    rf"|(?-i:I[dD])|;base64|{_OPEN_BEFORE}(?:key|token))(?: is| was)?[^\w\n]{{1,6}}$"
)
# What follows a name that is given a value: the rest of the name, a sign, and the value.
_GIVEN = (
    r"(?:[\w-]{0,30}+(?P<sign>(?:\\?[\"']\]?|\*\*|`|\])?[ \t]{0,40}+"
    r"(?:(?::? ?&?(?i:str|string)|\[\d*\]) ?=|[:?]=|=>|<-|[:=：](?![=:]))(?:\*\*(?= ))?"
    r"|>(?=[^<]{1,256}</)|[\"'], ?(?=[\"'][^\"']{1,256}[\"']\s?\))|\((?=[\"']))"
    r"|(?P<verb>(?: (?:for|of|to|on)(?: [^\s:=]{1,40}+){1,4}?)?"
    r" (?:is|was|ist|lautet|es|est|é|è|(?:set |changed )?to|(?i:by))(?: now)?:?(?= )"
    r"| (?:for|of)(?: [^\s:=]{1,40}+){1,4}?:(?= )|[是为は는은]:?|[ \t]))[ \t]{0,40}+"
    r"(?:[bu@N]?\\?(?P<quote>[\"'`])(?P<quoted>[^\r\n]{1,256}?)\\?(?P=quote)"
    r"|[\"'`]?(?P<bare>[!#-&(-\[\]-_a-~]{4,256}+))"
)
# What follows in a URL, a connection string or a tag is no part of an unquoted value.
_VALUE_END = r"[;&,][A-Za-z_]{1,30}=(?![^;&]*[!^*(#])|;[A-Z][a-z]+$|</"
# What joins a value to a name that comes after it.
_LINK = (
    r"(?: (?:is|as|for) (?:the|my|our|an?) | (?:#|//|<-+) |(?<=\"), \w{1,30}: \")[\w -]{0,40}$"
    r"| \| [\w .:/@$-]{1,110}$"
)
# A word has no space or quote in it. It ends at a tag, and begins after a label such as "x=".
_WORD = (
    r"(?<=[\"'`])[!#-&(-\[\]-_a-~]{6,256}+(?=\\?[\"'`])"
    r"|\\[nrt]|</?[A-Za-z][\w:]{0,30}+[ >]|-{0,2}[A-Za-z_.-]{1,40}+(?:=(?![=\s])|:-?)|[(\[{*,;|]|-p"
    r"|(?:(?!</|,|[;&][A-Za-z_]{1,30}=)[!#-&(-\[\]-_a-~]){1,256}+"
)
_STAND_IN = (
    r"xxxxxx|XXXXXX|EXAMPLE|[Ee]xample|\.\.\.|…|\*\*\*|•••|\$\{[\w:.-]+\}|^\$[{(]|\{\{\W?\W?[a-z]"
    r"|%\(\w+\)|\[masked|^<[\w -]*>?$|^[$%#]?\{[\w.\[\]()!:-]*\}?$|^%(?:\w+%|[a-z])$"
    r"|^\$(?:[A-Z_0-9]+|[A-Za-z_:]+\d?)$|^[\[(][A-Za-z_ -]*[\])]?$|(?i:abcdefgh|789abcdef"
    r"|(?<![a-z])(?:your[_ -]|your[a-z]{3,}|redacted|placeholder|changeme|dummy))"
)
_SAMPLE = (
    r"(?i)(?:my|the|a|new|old|test|fake|some|super|top|very|secure|strong|wrong|invalid|valid"
    r"|hashed|user|admin|root|guest|db|postgres|mysql|redis|pass(?:wd)?|word|pwd?|secret|token|key"
    r"|api|here|change|me|foo|bar|abc|x|[_. -]|1234?5?6?7?8?9?|456|\d(?!\d))*"
)
# A symbol as a password has it, and not as in `issue#12` or `react@^18`.
_SYMBOL = r"[^\W_](?:(?!#L?\d{1,3}\b|@[\^~]|@v?\d+\.)[!@#$%^&*+]+[^\W_]|[!@#$%*]+$)"
# However random its parts are, this is an address, a path, a call, a hash, bytes or a pattern.
_NO_SECRET = (
    r"://|^[~./]*[a-z_.-]{3,}/[a-z_.-]{3}|^/Users/|^[a-z_.]{3,}[(\[][\w.(\[]*[)\]]*$|\w\.[a-z]{2,4}$"
    r"|^sha\d|^\$(?:2[aby]|argon2\w*)\$|\\x\w\w\\x|\[A-Z|\[a-z|0-9\]"
    r"|^[\w.]+\(\)$|\{self\.|^\d\*\*|^[a-z]{4,}\.[A-Z]\w{1,12}$|^[a-z_]+\[\d*:\d*$"
    r"|^//|^[0-9a-f]+\.\.[0-9a-f]+$|^(?:GHSA|CVE|req)[-_]|^[A-Z][a-z]{3,}\[\w+$"
    r"|^[A-Za-z_]+[.(][A-Za-z_.()]+$"
)
# A call, an index, a path through objects or folders, a type, an algorithm, a size or a date.
_CODE = (
    r"[&*!@]{0,2}[A-Za-z_][\w.]*(?:[(\[<](?:[\w.,=*/\[(<>)\]-]*[)\]>]|[A-Za-z_.]*|\d\d?)$"
    r"|(?:(?:\??\.|->|::)[A-Za-z_]\w*!?)+(?:$|[(\[]))"
    r"|[~.]{0,2}/[a-z_.-]*/|[\w.@/-]+\.[a-z]{1,5}(?::[\d:-]+)?$"
    r"|(?i:sha|md|aes|rsa|[hre]s|ed|x|utf|base|u?int|float|argon|pbkdf|pkcs|oauth|rfc|tlsv?)"
    r"[-#]?\d+(?:[A-Z]?[a-z]+){0,3}(?:$|[:_-])"
    r"|\W*\d+[-+]?[a-z]+$|\d+x\d+$|\d{4}-\d\d-\d\d|v?\d+\.\d"
)


class _Found(NamedTuple):
    start: int
    end: int
    kind: str


def masked(text: str, key: str | None = None) -> str:
    """The text with a marker such as `[masked GitHub token]` in place of each secret.

    A fact's `key` counts as a name that its text is given to.
    """
    # Taking one away can lay bare another that was joined to it.
    for _ in range(4):
        if not (found := _find_under(key, text)):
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


def kinds(text: str, key: str | None = None) -> list[str]:
    """The kinds of secret that the text holds, each once, in the order that they come."""
    found = _find_under(key, text)
    return list(dict.fromkeys(one.kind for one in found)) if found else []


def kinds_in_fact(fact: Fact) -> list[str]:
    """The same for all of a fact. A value in its meta is judged with the name that it is under."""
    labels = [*fact.topics, *fact.entities, fact.source or "", fact.key or ""]
    if fact.meta:
        labels += _texts([fact.meta])
    # These are judged apart, or a session's random id would be the value of a name in the text.
    others = "\n".join(labels).strip(), fact.thread
    in_others = (kind for part in others if part for kind in kinds(part))
    return list(dict.fromkeys([*kinds(fact.text, fact.key), *in_others]))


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


def _find_under(key: str | None, text: str) -> list[_Found]:
    """The text's own secrets, and those that show once it is read as "key: text"."""
    if not key:
        return _find(text)
    at, named = len(key) + 2, _find(f"{key}: {text}")
    moved = (_Found(max(start - at, 0), end - at, kind) for start, end, kind in named if end > at)
    return _merged([*_find(text), *moved])


def _find(text: str) -> list[_Found]:
    """The secrets in order. Of two that overlap, the one found first names both."""
    # Only this letter grows in lower case. Without it, places in `lower` are places in the text.
    lower = text.replace("İ", "I").lower()
    cues = set(filter(lower.__contains__, _CUES))
    found: list[_Found] = []
    if "private key" in cues:
        found += (_Found(*m.span(), "private key") for m in _pattern(_PRIVATE_KEY).finditer(text))
    if _RUN in text.encode("ascii", "replace").translate(_RUNS):
        found += _vendors_tokens(text)
    if not (cues or found):
        return []
    for kind, words, source, grade in _PLACES:
        if not cues.isdisjoint(words.split()):
            matches = _pattern(source).finditer(text)
            found += (_Found(*m.span(1), kind) for m in matches if _passes(m[1], grade))
    found += _named(text, lower, cues)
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


def _names(text: str, lower: str, cues: set[str]) -> Iterator[_Found]:
    """The telling names that are whole words, or whole parts of a name such as `dbPass2`."""
    for stem, kind in [row for row in _STEMS if row[0] in cues]:
        end = 0
        while (start := lower.find(stem, end)) >= 0:
            end = start + len(stem)
            if stem.isascii():
                end += lower[end : end + 1] == "s"
                before, after = text[start - 1 : start], text[end : end + 1]
                if "a" <= after <= "z" or (after.isupper() and text[end - 1].isupper()):
                    continue
                is_hump = before.islower() and text[start].isupper()
                is_inside = "a" <= before.lower() <= "z" and not is_hump
                if is_inside and len(stem) < 5 and not lower.endswith(_JOINED, 0, start):
                    continue
            # Ordinary sentences have only short words, and end here before a pattern is compiled.
            words = text[max(0, start - 60) : end + _REACH].split()
            if kind == "password" or any(len(w) > (15 if w[:-1].isalpha() else 7) for w in words):
                yield _Found(start, end, kind)


def _is_telling(text: str, lower: str, start: int, end: int) -> bool:
    """Whether a name is neither that of a public thing nor a chance part of encoded data."""
    before = lower[max(0, start - 16) : start]
    if lower.startswith(("key", "token"), start) and _pattern(_OPEN_BEFORE + "$").search(before):
        return False
    if lower.startswith(("key", "code"), start) and _pattern(f"(?:{_RECORDS}) $").search(before):
        return False
    if _pattern(_OPEN_AFTER).match(lower, end):
        return False
    sides = text[max(0, start - 16) : end], text[start : end + 16]
    runs = (side for side in sides if _pattern(r"[\w+/-]{18,}").fullmatch(side))
    return end - start > 4 or not any(map(_is_random, runs))


def _named(text: str, lower: str, cues: set[str]) -> list[_Found]:
    """The values that are given to a telling name, stand near one, or are in its column."""
    if MARKER in text:
        # A marker is no name, and no name reaches past one, so masking again changes nothing.
        lower = _pattern(r"\[masked [\w ]{1,30}\]").sub(lambda m: "\0" * len(m[0]), lower)
    given: dict[int, _Found] = {}
    near: list[_Found] = []
    searched: dict[str, int] = {}
    judged = inner = table_end = 0
    for start, end, kind in sorted(_names(text, lower, cues)):
        # A value, such as a URL, may hold more names. Each reads it again, so only a few may.
        inner = inner + 1 if start < judged else 0
        if inner > _MOST_INNER or not _is_telling(text, lower, start, end):
            continue
        name, before = text[start:end], lower[max(0, start - 4) : start]
        grade, near_grade = _GRADES.get(kind, _USUAL_GRADES)
        is_joined = before[-1:].isalnum() or before.endswith(tuple("_-.;?&"))
        if name in ("key", "keys", "Key") and not (is_joined or before[-2:-1].isalpha()):
            # A key that is called nothing more is often a table's, and then a hash or a UUID.
            grade, near_grade = "unique", "random"
        elif name.lower() == "pass" and not is_joined:
            grade, near_grade = "chosen" if lower[end : end + 1] in "=:\"'" else "strong", ""
        elif kind == "key" and "api" in before:
            kind = "API key"
        kind = {"login": "password", "service": "secret", "hint": "secret"}.get(kind, kind)
        if grade and (match := _pattern(_GIVEN).match(text, end)):
            at, value = _value(match)
            judged = max(judged, at + len(value))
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
    """Where the value in a match of `_GIVEN` starts, and the value."""
    if match["quote"]:
        return match.start("quoted"), match["quoted"]
    value = _pattern(_VALUE_END).split(match["bare"], 1)[0]
    return match.start("bare"), _trimmed(value)


def _grade(match: re.Match[str], name: str, usual: str, is_joined: bool) -> str:
    """How random a given value must look, which depends on how clearly it is given."""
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
    """The secrets within reach of a name. `searched` has how far each grade has been tried."""
    # Every value in a line of cookies may be a secret, whatever it is called.
    is_cookie = lower.endswith("cookie:", 0, end + 1)
    reach = lower[end : end + 1000].partition("\n")[0] if is_cookie else lower[end : end + _REACH]
    stop = end + len(reach.partition("\0")[0])
    at = max(end, searched.get(grade, 0))
    while at < stop and (word := _pattern(_WORD).search(text, at, stop + 256)):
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
            is_cookie or not _pattern(_OTHER_NAME).search(text, max(0, start - 28), start)
        ):
            at = _extended(text, start, value)
            yield start, at
    searched[grade] = at


def _is_set_apart(value: str, before: str) -> bool:
    """Ids are common near a login, so a password there must be quoted or have a symbol in it."""
    is_one_case = value in (value.lower(), value.upper())
    if len(value) > 24 or (is_one_case and value.replace("_", "").isalnum()):
        return False
    has_symbol = not set(value).isdisjoint("!@#$%^&*") and not before.endswith("{")
    return has_symbol or before.endswith(('"', "'", "/ ", ":"))


def _preceding(text: str, start: int, grade: str) -> Iterator[tuple[int, int]]:
    """The value in "use X as the password", "X is my key" or "echo X | login --password-stdin"."""
    since = max(0, start - 200)
    if match := _pattern(_LINK).search(text, max(0, start - _REACH), start):
        word = text[since : match.start()].rsplit(None, 1)[-1:]
        value = word[0].rpartition('("')[2].strip("\"'`") if word else ""
        if "=" not in value.rstrip("=") and _passes(value, grade):
            at = text.rindex(value, since, match.start())
            yield at, at + len(value)


def _column(text: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Each cell, with its start, below a name that heads a column of a table or of CSV."""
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
    """The value without the punctuation of the sentence or the code around it."""
    return value.rstrip(".,;:") if "(" in value else value.rstrip(".,;:)}]").removesuffix("**")


def _extended(text: str, start: int, value: str) -> int:
    """Where a value really ends, since only its first 256 characters are judged."""
    end = start + len(value)
    rest = _pattern(r"[\w+/=.%~-]*+").match(text, end)
    return rest.end() if rest and end - start >= 250 else end


def _passes(value: str, grade: str) -> bool:
    """Whether a value looks enough like a secret. The grades, from the most lenient, are:

    any: it is not a variable, a blank to fill in or what a tutorial would write.
    literal: nor is it code or a message.
    chosen: it has digits or symbols too, as a password that a person chose does.
    strong: it has so many that no word or identifier looks like it.
    issued: it is strong, or hexadecimal.
    hex: it is long, and either random or hexadecimal.
    unique: nor is it a UUID.
    random: nor could it be a hash.
    """
    if grade != "any" and (len(value) < 6 or (" " in value and grade != "literal")):
        return False
    if grade not in ("any", "literal") and len(value) < 12 and value.isalpha():
        return False
    sample = _pattern(_SAMPLE).match(value[:41])
    if (sample and sample.end() == len(value)) or _pattern(_STAND_IN).search(value):
        return False
    if grade == "any":
        return True
    if len(value) >= 16 and _pattern(r"(?:0x)?[0-9a-fA-F-]+").fullmatch(value):
        is_id = grade == "random" or (grade == "unique" and "-" in value)
        return not is_id and _mixes(value) and len(set(value)) >= 7
    is_random = _is_random(value[:256])
    if _pattern(_NO_SECRET).search(value[:256]):
        return False
    # Some random values have a dot or a bracket where code would.
    if is_random and len(value) >= 16:
        return True
    if grade in ("hex", "unique", "random") or _pattern(_CODE).match(value):
        return False
    if is_random or _is_strong(value):
        return True
    return grade in ("chosen", "literal") and _is_weak(value, grade == "literal")


def _is_strong(value: str) -> bool:
    """Whether it has digits and symbols, or capitals and a number such as a year."""
    if not (_mixes(value) and _pattern(r"[\w!@#$%^&*+?.:-]{8,64}").fullmatch(value)):
        return False
    number = _pattern(r"^[^_#]*(?:(?<![\d_#])(?:\d{3,4}|\d\d(?<!16|32|64))$|[a-z][0134][a-z].*\d)")
    has_cases = value not in (value.lower(), value.upper())
    return bool(_pattern(_SYMBOL).search(value) or (has_cases and number.match(value)))


def _is_weak(value: str, is_literal: bool) -> bool:
    """Whether a plain value that is given as a password is one, and not a name or a message."""
    if _pattern(r"[A-Za-z_][\w -]*").fullmatch(value):
        if _pattern(r"(?i)passw|pwd|hash|secret").search(value):
            return is_literal and _mixes(value)
        if "_" in value and not is_literal:
            return _pattern(r"\d\d").search(value) is not None
    if " " in value:
        return _pattern(r"[a-z]+(?: [a-z0-9]{3,}){3,7}").fullmatch(value) is not None
    if _mixes(value) or (_pattern(_SYMBOL).search(value) and not value.islower()):
        return True
    if not is_literal:
        return _pattern(r"\d{6,}|[A-Za-z]{3,}(?:-[A-Za-z]{3,}){3,}").fullmatch(value) is not None
    words = r"(?i:string\W?|required|optional|hidden|(?:un)?defined|disabled)|[A-Z]+(?:_[A-Z]+)+"
    return value.isascii() and value[0].isalnum() and not _pattern(words).fullmatch(value)


def _mixes(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _is_generated(value: str) -> bool:
    in_words = _pattern(r"[a-z_-]+|[A-Z]+(?:_[A-Z]+)+").fullmatch(value)
    return len(set(value)) >= 7 and not in_words and not _pattern(_STAND_IN).search(value)


def _is_random(value: str) -> bool:
    """Whether much of the value is in runs of letters and digits that spell no words."""
    wild = total = 0
    has_symbols = len(set(value) & set("!@#$%^&*")) >= 2
    for run in _pattern(r"[A-Za-z0-9]+").findall(value):
        pieces = _pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(run)
        spelt = sum(len(piece) for piece in pieces if _is_word(piece))
        total += len(run)
        # A name such as HTTP2Request has few pieces, though only some of them are words.
        share = 0.6 if len(pieces) > 4 else 0.45
        is_mixed = len(pieces) >= 3 or (not run.isdigit() and (len(run) >= 16 or has_symbols))
        if (is_mixed and spelt < share * len(run)) or len(pieces) >= max(8, len(run) / 3):
            wild += len(run)
    return len(set(value)) >= 7 and (wild >= 20 or wild >= max(7, 0.45 * total))


def _is_word(piece: str) -> bool:
    """Whether the letters can be pronounced."""
    awkward = _pattern(r"^[^aeiouy]*$|[^aeiouy]{6}|q[^ul]|[jvx][^aeiouycptf]|[^aeiouybnd][jx]")
    return len(piece) >= 3 and not awkward.search(piece.lower())
