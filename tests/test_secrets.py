"""What is taken for a secret, and what is not."""

import base64
import json
import uuid

import pytest
from invented import ALNUM, BASE64, HEX, Inventor

from fraise._core.secrets import kinds, masked

SENTENCES = (
    "Deploys fail with {}, so can you check its scopes?",
    'export CREDENTIAL="{}"',
    "用这个{}试试",
    '{{"log": "first line\\n{}\\nlast line"}}',
    "I rotated it (the old one was `{}`).",
)


def assert_masked(sentence, secret, kind):
    text, wanted = sentence.format(secret), sentence.format(f"[masked {kind}]")
    assert masked(text) == wanted
    assert kinds(text) == [kind]
    assert masked(wanted) == wanted


@pytest.mark.parametrize("kind", Inventor().tokens())
def test_a_token_is_known_by_its_shape(kind):
    for seed, sentence in enumerate(SENTENCES):
        assert_masked(sentence, Inventor(seed).tokens()[kind], kind)


@pytest.mark.parametrize(
    "sentence",
    [
        "Staging is postgresql://app:{}@db.internal:5432/shop now.",
        "redis://:{}@cache:6379/0",
        "Server=db;User Id=sa;Password={};Encrypt=true",
        "Driver=x;Uid=sa;Pwd={};",
        "jdbc:mysql://db/shop?user=app&password={}&ssl=true",
        "host=db password={} dbname=shop",
        "DB_PASSWORD={}\nDB_PORT=5432",
        "SMTP_PASS={}",
        "PGPASSWORD='{}' psql",
        '{{"user": "ana", "password": "{}"}}',
        '{{\\"password\\": \\"{}\\"}}',
        "  password: {}",
        'config["password"] = "{}"',
        "**Password:** {}",
        "İ think the password is {}.",
        "The password for the staging box is {}, by the way",
        "I changed the password to {}",
        "login --password {} --verbose",
        "curl -s -u ana:{} localhost",
        "mysql -u root -p{} shop",
        "DB_PASSWORD_PROD={}",
        "ADMIN_PW={}",
        "EMAIL_HOST_PASSWORD={}",
        "Log in as qa@shop.invalid / {} and look",
        "- name: DB_PASSWORD\n  value: {}",
        "<password>{}</password>",
        '<add key="SmtpPassword" value="{}"/>',
        "define('DB_PASSWORD', '{}');",
        'os.getenv("DB_PASS", "{}")',
        "Password:\n{}",
        "| user | password |\n|---|---|\n" + "| ana | none |\n" * 20 + "| bo | {} |",
        "host,user,password\ndb1,ana,{}",
        "app:{}@tcp(db:3306)/shop",
        "db:5432:shop:ana:{}",
        "CREATE USER ana IDENTIFIED BY '{}';",
        "sshpass -p '{}' ssh box",
        "redis-cli -h cache -a {} ping",
        "docker login -u ana -p {}",
        "echo '{}' | docker login --password-stdin",
        'DriverManager.getConnection(url, "ana", "{}");',
        "Use {} as the password.",
        "Das Passwort für den Server lautet {}.",
        "数据库密码是{}，请连接",
        "пароль от базы: {}",
    ],
)
def test_a_password_is_known_by_its_place(sentence):
    for seed in range(10):
        password = Inventor(seed).password()
        assert_masked(sentence, password, "password")
        assert_masked(sentence, f"{password[:7]}@!{password[7:]}", "password")


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ('{{"api_key": "{}"}}', "API key"),
        ("-H 'X-Api-Key: {}'", "API key"),
        ("My API key is {}.", "API key"),
        ('request.setValue("{}", forHTTPHeaderField: "X-Token")', "token"),
        ("aws_secret_access_key = {}", "key"),
        ("AccountName=shop;AccountKey={};EndpointSuffix=x", "key"),
        ("clientSecret: '{}',", "secret"),
        ("GET /feed?access_token={}&page=2", "token"),
        ("Authorization: Bearer {}", "bearer token"),
        ('{{"Authorization": "Basic {}"}}', "credentials"),
        ("/files/report.pdf?sv=2024&sig={}", "URL signature"),
    ],
)
def test_a_random_value_is_known_by_its_name(sentence, kind):
    for seed in range(10):
        for alphabet in (HEX, BASE64):
            assert_masked(sentence, Inventor(seed).run(40, alphabet), kind)


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("API_KEY_2={}", "API key"),
        ("AZURE_OPENAI_KEY={}", "key"),
        ("STRIPE_WEBHOOK_SIGNING={}", "secret"),
        ("MLFLOW_TRACKING_TOKEN={}", "token"),
        ("the token from the service account: {}", "token"),
        ("HASH_SALT={}", "credentials"),
        ("/v1/places?key={}&q=cafe", "key"),
        ("https://{}@git.invalid/shop.git", "token"),
        ("Cookie: theme=dark; _shop_id={}; lang=en", "credentials"),
        ("here is my key: {}", "key"),
        ("It says that the key is invalid: {}", "key"),
        ("Here's the token\n\n```\n{}\n```", "token"),
        ("gh secret set DEPLOY --body {}", "secret"),
        ("我的密钥是{}", "key"),
    ],
)
def test_a_name_need_not_end_in_the_telling_word_or_touch_its_value(sentence, kind):
    for seed in range(10):
        for secret in (Inventor(seed).run(32), Inventor(seed).run(600, HEX)):
            assert_masked(sentence, secret, kind)


def test_a_secret_may_hold_punctuation():
    for seed in range(20):
        make = Inventor(seed)
        assert_masked("SECRET_KEY='{}'", make.run(50, ALNUM + "!@#$%^&*(-_=+)"), "key")
        assert_masked('{{"password": "{}"}}', f"[{make.password()}", "password")
        assert_masked("mysql://app:{}@db/shop", f"{make.password()}/{make.run(5)}", "password")
        token = f"ghs_{make.run(6, '123456789')}_{make.tokens()['JWT']}"
        assert_masked("It sent {} back", token, "GitHub token")


@pytest.mark.parametrize("sort", ["", "EC ", "OPENSSH ", "ENCRYPTED "])
def test_a_private_key_may_be_escaped_indented_or_cut_off(sort):
    key = Inventor().private_key(sort)
    for form in (json.dumps(key)[1:-1], key.replace("\n", "\r\n    "), key.replace("\n", " ")):
        assert_masked('The file has "{}" in it', form, "private key")
    for length in (80, 110, 200):
        assert_masked("{}\n\nWhy does ssh refuse it?", key[:length], "private key")


@pytest.mark.parametrize(
    "text",
    [
        "TOKEN=$TOKEN PASSWORD=${DB_PASSWORD} API_KEY=<your-key> SECRET={{ vault_secret }}",
        'api_key = os.environ["KEY"]; password = getpass.getpass()',
        "def login(user: str, password: str, token: Optional[str] = None): ...",
        "password = request.form['password']",
        "const password = req.body.password1; const token = generateAccessToken2(user)",
        "connect(password=db_password, secret=settings.OAUTH2_CLIENT_SECRET)",
        "password: Uint8Array",
        "login(username=auth[0], password=auth[1])",
        "postgresql://user:password@localhost/db and amqp://guest:guest@rabbit",
        "postgresql://app:${PASSWORD}@db, http://localhost:8080/@ana, ssh://git@host:22/x",
        "Authorization: Bearer YOUR_ACCESS_TOKEN or Bearer <token>; bearer authentication",
        "The password is required, the token is invalid and the secret is well-kept.",
        "The password is 12-character at least, and the password is bcrypt-hashed.",
        "first pass: 120ms, bypass=level42, PWD=/home/ana2/src",
        'OPENAI_API_KEY="sk-your-openai-api-key-goes-right-here" or ghp_' + "x" * 36,
        "sk-learn-compatible-estimators-and-their-pipelines; hf_hub_download(repo)",
        "max_tokens=4096, tokenizer='bert-base-uncased', key=lambda row: row[0]",
        "The password form needs `user-event@^14`, and all 1017 tests pass (see User#12).",
        "key_id=AB12CD34EF56GH78IJ90 PASSWORD_FILE=/run/secrets/db1 docker run -p 8080:80",
        "The key classes are HTTP2Request and Ed25519PrivateKey, in src/auth/v2/token.py:120.",
        "It starts with -----BEGIN PRIVATE" + " KEY----- and then has some lines.",
    ],
)
def test_code_and_placeholders_are_left(text):
    assert masked(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password, my customer number is C1029384X",
        "My password reset for order 8837261A9 failed",
        "I can't reset the password on account C1029384X, see ticket #A7F3K29Q1",
        "the tracking key is 1Z999AA10123456784, or is it tracking code 1Z999AA10123456785?",
    ],
)
def test_a_value_that_a_nearer_name_explains_is_left(text):
    assert masked(text) == text
    assert_masked(text + " My password is {}", Inventor().password(), "password")


def test_hashes_ids_and_data_are_left():
    for seed in range(50):
        make = Inventor(seed)
        data, id_ = make.random.randbytes(900), uuid.UUID(make.run(32, HEX))
        text = (
            f"commit {make.run(40, HEX)} (was {make.run(7, HEX)}), sha256:{make.run(64, HEX)}\n"
            f'{{"id": "{id_}", "key": "{id_}", "nextPageToken": "{make.run(40)}"}}\n'
            f"The token bug came with commit {make.run(40, HEX)}, in session {id_}.\n"
            f"CACHE_KEY={make.run(32, HEX)} integrity sha512-{make.run(86, BASE64)}==\n"
            f"data:image/png;base64,{base64.b64encode(data).decode()}\n"
            f"{base64.urlsafe_b64encode(data).decode()} ssh-ed25519 AAAA{make.run(64, BASE64)}"
        )
        assert masked(text) == text


@pytest.mark.parametrize(
    "piece",
    [
        "eyJ--",
        "key=",
        "token:a.",
        "pass='",
        "://a:",
        "://a:@",
        "bearer .",
        "curl ",
        "sk-ant-",
        "a.",
        "pw,x\n1,2\n",
    ],
)
def test_a_long_repetition_ends(piece):
    """Quadratic work on this much would not."""
    for start in ("", "@ secret=", Inventor().private_key()[:100]):
        text = start + piece * (40_000 // len(piece))
        once = masked(text)
        assert once == text or masked(once) == once
