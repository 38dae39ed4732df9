"""The words and regular expressions by which `secrets.py` recognises a secret.

The patterns are kept as text, and each is compiled only when it is first needed. Matching must
take linear time, so every repeat is bounded, or possessive, or cannot start again inside itself.
"""

ALNUM, _URL64, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[0-9a-f]"
# Each row has the token's name, its possible prefixes, and a pattern for the rest of it.
VENDORS = (
    ("1Password token", "ops_eyJ", "[A-Za-z0-9_+/=-]{100,}+"),
    ("age key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    ("Airtable token", "pat", rf"{ALNUM}{{14}}\.{_HEX}{{64}}"),
    ("Anthropic key", "sk-ant-", f"{_URL64}{{32,}}+"),
    ("Atlassian token", "ATATT3", "[A-Za-z0-9_=-]{60,}+"),
    ("AWS access key", "AKIA ASIA", "[A-Z0-9]{16}"),
    ("Databricks token", "dapi", f"{_HEX}{{32}}"),
    ("DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", f"{_HEX}{{64}}"),
    ("Docker token", "dckr_pat_ dckr_oat_", f"{_URL64}{{24,}}+"),
    ("Doppler token", "dp.pt. dp.st. dp.sa.", rf"(?:[a-z0-9_-]{{2,35}}\.)?{ALNUM}{{40,44}}"),
    ("Figma token", "figd_", f"{_URL64}{{36,}}+"),
    ("Fraise key", "fraise_", f"{_URL64}{{43}}(?![_-])"),
    ("GitHub token", "ghs_", rf"\d++_eyJ{_URL64}++(?:\.{_URL64}++){{0,2}}"),
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", f"{ALNUM}{{30,}}+"),
    ("GitHub token", "github_pat_", f"{_URL64}{{40,}}+"),
    ("GitLab token", "glpat- glrt- gldt- glptt-", rf"{_URL64}{{20,}}+(?:\.\w\w\.\w{{9}})?"),
    ("Google API key", "AIza", f"{_URL64}{{35}}"),
    ("Google client secret", "GOCSPX-", f"{_URL64}{{28}}"),
    ("Google token", "ya29.", rf"(?:c\.)?{_URL64}{{30,}}+"),
    ("Grafana token", "glsa_ glc_", "[A-Za-z0-9_+/=]{32,}+"),
    ("Groq key", "gsk_", f"{ALNUM}{{48,}}+"),
    ("Hugging Face token", "hf_", f"{ALNUM}{{34,}}+"),
    ("JWT", "eyJ", rf"(?<![_-]eyJ){_URL64}{{10,}}+(?:\.{_URL64}*+){{1,3}}\.{_URL64}{{10,}}+"),
    ("LangSmith key", "lsv2_pt_ lsv2_sk_", f"{_HEX}{{32}}_{_HEX}{{10}}"),
    ("Linear key", "lin_api_", f"{ALNUM}{{40}}"),
    ("Netlify token", "nfp_", f"{ALNUM}{{36,}}+"),
    ("Notion token", "ntn_ secret_", f"{ALNUM}{{43,46}}"),
    ("npm token", "npm_", f"{ALNUM}{{36}}"),
    ("OpenAI key", "sk-proj- sk-svcacct- sk-admin-", f"{_URL64}{{32,}}+"),
    ("OpenRouter key", "sk-or-v1-", f"{_HEX}{{64}}"),
    ("Perplexity key", "pplx-", f"{ALNUM}{{48}}"),
    ("Pinecone key", "pcsk_", f"{_URL64}{{50,}}+"),
    ("Postman key", "PMAK-", f"{_HEX}{{24}}-{_HEX}{{34}}"),
    ("PyPI token", "pypi-AgE", f"{_URL64}{{50,}}+"),
    ("Replicate token", "r8_", f"{ALNUM}{{37}}"),
    ("RubyGems key", "rubygems_", f"{_HEX}{{48}}"),
    ("SendGrid key", "SG.", rf"{_URL64}{{22}}\.{_URL64}{{43}}"),
    ("Sentry token", "sntrys_ sntryu_", "[A-Za-z0-9_+/=]{60,}+"),
    ("Shopify token", "shpat_ shpca_ shppa_ shpss_", f"{_HEX}{{32}}"),
    ("Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", f"[0-9]{_URL64}{{20,}}+"),
    ("Square token", "sq0atp- sq0csp-", f"{_URL64}{{22,}}+"),
    ("Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", f"{ALNUM}{{24,}}+"),
    ("Supabase key", "sbp_ sb_secret_", f"{_URL64}{{30,}}+"),
    ("Tailscale key", "tskey-", f"{_URL64}{{30,}}+"),
    ("Twilio key", "SK", f"{_HEX}{{32}}"),
    ("Vault token", "hvs. hvb.", f"{_URL64}{{24,}}+"),
    ("xAI key", "xai-", f"{ALNUM}{{60,}}+"),
    # OpenAI's older keys have this prefix, and many other vendors have copied it.
    ("API key", "sk-", f"{ALNUM}{{32,}}+"),
)

# This matches the gap between two lines of a private key, which may be escaped, indented or quoted.
_GAP = r"""(?:[\s"'>,+#]|\\{1,4}[nr]?){0,80}+"""
_KEY_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_HEADER = rf"{_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]{{0,100}}"
_KEY_LINE = rf"{_GAP}(?:[A-Za-z0-9+/=]|\\/){{20,}}"
_KEY_END = r"-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
PRIVATE_KEY = (
    rf"{_KEY_BEGIN}(?:{_KEY_HEADER}){{0,4}}(?:{_KEY_LINE})+"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=.…]{{1,20}}+){{0,2}}{_GAP}{_KEY_END}"
    # A key that was cut off may end in a short line.
    r"|(?:\r?\n|\\n)[A-Za-z0-9+/=]{1,19}+(?![^\r\n\"'.…]))?"
)

# This captures the value of a command's option, with or without quotes.
_ARGUMENT = r"""["']?((?<=["'])[^\s"']{4,256}+|[^\s"'`\\-][^\s"'`\\]{3,256}+)"""
# These secrets are recognised by their place. Each row has the kind, the words of which the text
# must hold one, the pattern, and the grade that the value needs (see `secrets._passes`).
PLACES = (
    ("Slack webhook", "hooks.slack.", r"hooks\.slack\.com/[a-z]++/([\w/]{20,}+)", "random"),
    ("Discord webhook", "/webhooks/", rf"/api/webhooks/\d{{17,20}}/({_URL64}{{60,}}+)", "random"),
    ("webhook", "hook", r"hook[\w.-]{0,40}+/(?:[a-z0-9]{1,12}/){0,3}([\w@/-]{20,}+)", "hex"),
    ("Telegram token", ":aa", rf"(?<!\d)(\d{{8,10}}:AA{_URL64}{{33}})(?!{_URL64})", "random"),
    ("URL signature", "sig", r"(?i)[?&;-]sig(?:nature)?=([\w%+/=~-]{16,}+)", "hex"),
    ("bearer token", "bearer", r"(?i)bearer {1,4}([\w.~+/|:%-]{7,512}[\w+/-]++=*+)", "hex"),
    ("credentials", "basic", r"(?i:authorization\W{1,8}basic) ([\w+/]{8,}+=*+)", "any"),
    ("key", "akia", r"AKIA\w{16}\W{1,8}([A-Za-z0-9+/]{40})(?![\w+/])", "random"),
    # A vendor that is not listed above may still put a word such as "key" into its prefix.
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

# These are the names that announce a secret, by kind. A "login" word tends to come with a user's
# name and password, and a "service" word with a key. A "hint" more often means something else. An
# underscore stands for a space.
NAMES = {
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
# A short name may be joined to one of these, as in "apikey", but not as in "monkey".
JOINED_PREFIXES = (
    *("api", "app", "access", "secret", "private", "auth", "master", "license", "account"),
    *("db", "pg", "ssh", "root", "admin", "user", "require", "store", "key", "php", "j", "x"),
)
# These words, before or after a name, say that its value is no secret.
PUBLIC_BEFORE = (
    r"(?:pub(?:lic|lishable)?(?:key)?|page|next|continuation|sync|idempotency|cancel\w*|cache|sort"
    r"|foreign|partition|row|object|host|gpg|websocket)[ _.-]?"
)
PUBLIC_AFTER = (
    r"s?[_.-]?(?:(?<!secret_)ids?|name|file|path|dir|ur[il]|type|len\w*|count|hash|sha\d*|digest|field|label|prefix"
    r"|endpoint|expir\w+|algorithm|version|policy|arn|ref|error|prompt)(?![a-z])"
)
# These things have a number, a code or a key that is no secret.
RECORDS = "order|invoice|receipt|ticket|booking|reservation|tracking|parcel|shipment|reference"
# A value that follows one of these words belongs to that word, and not to a name further back.
OTHER_NAME = (
    r"(?i)(?:(?<![a-z])(?:[ug]?u?id|sha\d*|md5|hash|commits?|digest|checksum|fingerprint|etag|rev"
    r"|version|request|trace|nonce|name|host|ssh-\w+|branch|model|session|checkpoint|number"
    rf"|(?:{RECORDS})(?: code| key| no)?|(?:customer|account)(?: no|(?= #?$)))"
    rf"|(?-i:I[dD])|;base64|{PUBLIC_BEFORE}(?:key|token))(?: is| was)?[^\w\n]{{1,6}}$"
)
# This matches what follows a name in an assignment: the rest of the name, a sign or a verb, and the
# value.
ASSIGNMENT = (
    r"(?:[\w-]{0,30}+(?P<sign>(?:\\?[\"']\]?|\*\*|`|\])?[ \t]{0,40}+"
    r"(?:(?::? ?&?(?i:str|string)|\[\d*\]) ?=|[:?]=|=>|<-|[:=：](?![=:]))(?:\*\*(?= ))?"
    r"|>(?=[^<]{1,256}</)|[\"'], ?(?=[\"'][^\"']{1,256}[\"']\s?\))|\((?=[\"']))"
    r"|(?P<verb>(?: (?:for|of|to|on)(?: [^\s:=]{1,40}+){1,4}?)?"
    r" (?:is|was|ist|lautet|es|est|é|è|(?:set |changed )?to|(?i:by))(?: now)?:?(?= )"
    r"| (?:for|of)(?: [^\s:=]{1,40}+){1,4}?:(?= )|[是为は는은]:?|[ \t]))[ \t]{0,40}+"
    r"(?:[bu@N]?\\?(?P<quote>[\"'`])(?P<quoted>[^\r\n]{1,256}?)\\?(?P=quote)"
    r"|[\"'`]?(?P<bare>[!#-&(-\[\]-_a-~]{4,256}+))"
)
# An unquoted value ends where the next part of a URL, a connection string or a tag begins.
VALUE_END = r"[;&,][A-Za-z_]{1,30}=(?![^;&]*[!^*(#])|;[A-Z][a-z]+$|</"
# This matches the words between a value and a name that comes after it.
LINK = (
    r"(?: (?:is|as|for) (?:the|my|our|an?) | (?:#|//|<-+) |(?<=\"), \w{1,30}: \")[\w -]{0,40}$"
    r"| \| [\w .:/@$-]{1,110}$"
)
# A word has no space or quote in it. It ends at a tag, and begins after a label such as "x=".
WORD = (
    r"(?<=[\"'`])[!#-&(-\[\]-_a-~]{6,256}+(?=\\?[\"'`])"
    r"|\\[nrt]|</?[A-Za-z][\w:]{0,30}+[ >]|-{0,2}[A-Za-z_.-]{1,40}+(?:=(?![=\s])|:-?)|[(\[{*,;|]|-p"
    r"|(?:(?!</|,|[;&][A-Za-z_]{1,30}=)[!#-&(-\[\]-_a-~]){1,256}+"
)
# This matches a variable, or a blank that the reader is meant to fill in.
PLACEHOLDER = (
    r"xxxxxx|XXXXXX|EXAMPLE|[Ee]xample|\.\.\.|…|\*\*\*|•••|\$\{[\w:.-]+\}|^\$[{(]|\{\{\W?\W?[a-z]"
    r"|%\(\w+\)|\[masked|^<[\w -]*>?$|^[$%#]?\{[\w.\[\]()!:-]*\}?$|^%(?:\w+%|[a-z])$"
    r"|^\$(?:[A-Z_0-9]+|[A-Za-z_:]+\d?)$|^[\[(][A-Za-z_ -]*[\])]?$|(?i:abcdefgh|789abcdef"
    r"|(?<![a-z])(?:your[_ -]|your[a-z]{3,}|redacted|placeholder|changeme|dummy))"
)
# This matches a tutorial's made-up value, such as "mysecretpassword123".
SAMPLE = (
    r"(?i)(?:my|the|a|new|old|test|fake|some|super|top|very|secure|strong|wrong|invalid|valid"
    r"|hashed|user|admin|root|guest|db|postgres|mysql|redis|pass(?:wd)?|word|pwd?|secret|token|key"
    r"|api|here|change|me|foo|bar|abc|x|[_. -]|1234?5?6?7?8?9?|456|\d(?!\d))*"
)
# This matches a symbol as passwords use them, but not the one in `issue#12` or `react@^18`.
SYMBOL = r"[^\W_](?:(?!#L?\d{1,3}\b|@[\^~]|@v?\d+\.)[!@#$%^&*+]+[^\W_]|[!@#$%*]+$)"
# However random its parts are, this is an address, a path, a call, a hash, bytes or a pattern.
NO_SECRET = (
    r"://|^[~./]*[a-z_.-]{3,}/[a-z_.-]{3}|^/Users/|^[a-z_.]{3,}[(\[][\w.(\[]*[)\]]*$|\w\.[a-z]{2,4}$"
    r"|^sha\d|^\$(?:2[aby]|argon2\w*)\$|\\x\w\w\\x|\[A-Z|\[a-z|0-9\]"
    r"|^[\w.]+\(\)$|\{self\.|^\d\*\*|^[a-z]{4,}\.[A-Z]\w{1,12}$|^[a-z_]+\[\d*:\d*$"
    r"|^//|^[0-9a-f]+\.\.[0-9a-f]+$|^(?:GHSA|CVE|req)[-_]|^[A-Z][a-z]{3,}\[\w+$"
    r"|^[A-Za-z_]+[.(][A-Za-z_.()]+$"
)
# This matches code: a call, an index, a path, a type, an algorithm, a size or a date.
CODE = (
    r"[&*!@]{0,2}[A-Za-z_][\w.]*(?:[(\[<](?:[\w.,=*/\[(<>)\]-]*[)\]>]|[A-Za-z_.]*|\d\d?)$"
    r"|(?:(?:\??\.|->|::)[A-Za-z_]\w*!?)+(?:$|[(\[]))"
    r"|[~.]{0,2}/[a-z_.-]*/|[\w.@/-]+\.[a-z]{1,5}(?::[\d:-]+)?$"
    r"|(?i:sha|md|aes|rsa|[hre]s|ed|x|utf|base|u?int|float|argon|pbkdf|pkcs|oauth|rfc|tlsv?)"
    r"[-#]?\d+(?:[A-Z]?[a-z]+){0,3}(?:$|[:_-])"
    r"|\W*\d+[-+]?[a-z]+$|\d+x\d+$|\d{4}-\d\d-\d\d|v?\d+\.\d"
)
