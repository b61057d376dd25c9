"""Every secret here is built at run time: Hermes scans a plugin's tree for key-shaped text."""

import base64
import json
import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.benchmarks import secrets
from hsi.host.runtime import hermes_redact
from hsi.observe.redact import CUT, MASK, clip, has_secret, redact, redact_value, surely_has_secret


def noise(size: int, seed: int = 0) -> str:
    return "q7" + "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=size - 2))


def pem_line(edge: str) -> str:
    return f"-----{edge} RSA {'private key'.upper()}-----"


def leaks(secret: str, text: str) -> bool:
    return any(secret[at : at + 4] in text for at in range(len(secret) - 3))


PASSWORD = noise(7) + "!9"
TOKEN = noise(32, seed=1)
WORD = "sword" + "fish"
KEY_BODY = base64.encodebytes(random.Random(2).randbytes(1190)).decode()
PRIVATE_KEY = f"{pem_line('BEGIN')}\n{KEY_BODY}{pem_line('END')}"
JWT = ".".join(
    base64.urlsafe_b64encode(part).decode().rstrip("=") for part in (b'{"alg":"HS256"}', b"claims" * 150, b"s1g" * 9)
)
LOG = "".join(f"[{n}/90] compiling src/unit_{n}.c\n" for n in range(90))

KEYS = [
    *(prefix + TOKEN for prefix in ("sk-", "sk-ant-api03-", "ghp_", "github_pat_", "xoxb-", "glpat-", "hf_", "AIza")),
    "AKIA" + TOKEN[:16].upper(),
    "-".join(["sk", "fake", "demo", "not", "real"]),
    JWT,
]
PASSWORD_PLACES = [
    "DB_PASSWORD=@@ ./run",
    "export PGPASSWORD='@@'",
    "DB_PASS=@@",
    "password: @@",
    "**Password:** @@",
    "<password>@@</password>",
    '{"password": "@@"}',
    '"{\\"password\\": \\"@@\\"}"',
    "tool --password @@ --verbose",
    "tool --db-password=@@",
    "mysql -h db -P 3306 -u root -p@@ shop",
    "mysql -p@@ shop && mkdir -p a/b",
    "sshpass -p @@ ssh host",
    "docker login -u ann -p @@ host",
    "curl -s -u ann:@@ https://example.com",
    "postgres://ann:@@\x40db:5432/shop",
    "CREATE USER ann IDENTIFIED BY '@@';",
    "My password is @@.",
    "İİİ the password for the staging db is @@, keep it",
    "パスワードは@@です",
    "パスワードは「@@」です",
    "数据库密码是@@。",
    "密码：@@",
    "비밀번호는 @@입니다",
]
TOKEN_PLACES = [
    "API_KEY=@@",
    "AWS_SECRET_ACCESS_KEY = @@",
    "MAPS_KEY=@@",
    "{'accessToken': '@@'}",
    "auth: token: @@",
    "tool --token @@",
    "-H 'Authorization: Bearer @@'",
    "Authorization: Basic @@==",
    "X-Api-Key: @@",
    "Cookie: theme=dark; sid=@@",
    "https://example.com/a?page=2&access_token=@@&x=1",
    "https://example.com/a?key=@@",
    "https://@@\x40example.com/repo.git",
    "use the token @@ for now",
    "my API key is @@ thanks",
    "APIキーは @@ を使って",
    "令牌为@@",
    "토큰은 @@ 이야",
]
ORDINARY = [
    "ssh -p 2290 host",
    "mkdir -p a/b",
    "mysql -u root -p shop",
    "mysql -P3306 -h db",
    "docker run -u 1000:1000 -p 8080:80 image",
    "sort --key order_no",
    "tool --token $TOKEN --password ${DB_PASSWORD}",
    "tool --token <token> --password-stdin",
    "Pass the --password flag, or --token instead.",
    "the token is stored in ~/.config/x",
    "The password is required. The token is base64-encoded.",
    "The password is in 1Password",
    "password: required",
    "SyntaxError: Unexpected token: order_id2",
    "The password is 12-16 characters",
    "max_tokens=100 token_file=a.txt tokenizer=gpt2-large",
    "api_key=os.environ['API_KEY']",
    "connect(password=password, token=args.token)",
    "def login(password: str, token: str | None = None):",
    "API_KEY=your-api-key-here",
    'curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASS" https://example.com',
    "postgres://user:${PASSWORD}@db/shop",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "cache_key=3f786850e387550fdab836ed7e6dc881de23001b",
    "key: 123e4567-e89b-12d3-a456-426614174000",
    "PWD=/home/ann/work ann@example.com git@example.com:ann/repo.git",
    "https://example.com:8443/@ann?page=2&sort=key",
    "task-queue-worker-large and sk-learn-pipeline",
    "PASS: test_login_2fa.py",
    "pin numpy==1.26.4",
    "kubectl get secret db-creds",
    "CACHE_KEY=node-modules-v2",
    "Tests pass: `bun test src/engine-v2.test.ts`",
    f"The file starts with {pem_line('BEGIN')} and is private.",
    "パスワードは1Passwordに保存。トークンは4096まで。",
    "密码在 ~/.config/x 里，令牌是必需的",
    "비밀번호는 12자 이상입니다",
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_a_key_is_known_by_its_shape(key):
    assert redact(f"use {key}, then\\n{key}を") == f"use {MASK}, then\\n{MASK}を"


@pytest.mark.parametrize("secret", [PASSWORD, WORD], ids=["mixed", "word"])
@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_a_password_is_known_by_its_place(place, secret):
    assert redact(place.replace("@@", secret, 1)) == place.replace("@@", MASK, 1)


@pytest.mark.parametrize("place", TOKEN_PLACES)
def test_a_token_is_known_by_its_place(place):
    text = place.replace("@@", TOKEN, 1)
    assert has_secret(text)
    assert not leaks(TOKEN, redact(text))


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_untouched(text):
    assert not has_secret(text)
    assert redact(text) == text


@pytest.mark.parametrize(
    "key",
    [PRIVATE_KEY, PRIVATE_KEY[:900], PRIVATE_KEY[32:], json.dumps(PRIVATE_KEY), PRIVATE_KEY.replace("\n", "\n  12|")],
    ids=["whole", "no end", "no beginning", "escaped", "numbered lines"],
)
def test_a_private_key_goes_whole(key):
    assert not leaks(KEY_BODY, redact(key))


@pytest.mark.parametrize("kind", secrets.PASSWORDS)
def test_nine_in_ten_everyday_secrets_are_masked(kind):
    missed = list(secrets.missed("dev", kind))
    assert len(missed) <= len(secrets.texts("dev", secret=True)) / 10, missed


@pytest.mark.parametrize("name", ["dev", "wider"])
def test_few_look_alikes_are_masked(name):
    masked = secrets.masked(name)
    assert len(masked) <= len(secrets.texts(name, secret=False)) / 10, masked


def test_no_everyday_look_alike_is_surely_a_secret():
    more = ["La clave está en usar PostgreSQL15.", "vault kv get -field=password kv/team/postgres16"]
    assert list(filter(surely_has_secret, secrets.texts("dev", secret=False) + more)) == []


def test_what_hermes_masks_in_part_is_masked_whole():
    pytest.importorskip("agent.redact")
    key = "retaindb_" + WORD * 2
    assert not has_secret(key)
    assert redact(f"id=({key}) ok", hermes_redact) == f"id=({MASK}) ok"


def test_hermes_does_not_mask_variables_or_our_masks():
    text = f'max_tokens=100 curl -H "Authorization: Bearer $TOKEN" -H "x-api-key: {MASK}"'
    assert redact(text, hermes_redact) == text


def test_clip_keeps_both_ends():
    clipped = clip(f"first line\n{LOG * 400}last line", 300)
    assert clipped.startswith("first line") and clipped.endswith("last line") and CUT in clipped
    assert 200 < len(clipped) <= 300
    assert clip("short", 300) == "short"


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        (TOKEN, "ghp_" + TOKEN),
        (JWT, JWT),
        (KEY_BODY, PRIVATE_KEY),
        (PASSWORD, f"my password is {PASSWORD} ok"),
        (TOKEN, "Cookie: " + "; ".join(f"c{n}={TOKEN}" for n in range(30))),
    ],
    ids=["key", "jwt", "private key", "prose", "cookie"],
)
def test_no_cut_leaks_part_of_a_secret(secret, text):
    for limit in [*range(0, 140, 3), *range(140, 4000, 97)]:
        assert not leaks(secret, clip(f"{text}\n{LOG * 2}{text}\n", limit)), limit


def test_nested_values():
    escaped = json.dumps({"note": f"パスワードは{PASSWORD}です"})
    args = {"env": {"DB_PASSWORD": WORD}, "argv": ["--token", TOKEN, "go"], "body": escaped, "key": "order_no", "n": 3}
    assert redact_value(args, 200) == {
        "env": {"DB_PASSWORD": MASK},
        "argv": ["--token", MASK, "go"],
        "body": f'{{"note": "パスワードは{MASK}です"}}',
        "key": "order_no",
        "n": 3,
    }


def test_a_huge_or_circular_value_comes_out_small():
    value = {"rows": [{"text": LOG}] * 10_000, "action": "patch"}
    value["self"] = value
    clean = redact_value(value, 500)
    assert clean["action"] == "patch"
    assert len(json.dumps(clean)) < 5000


PIECES = [
    *"\"'`\\ \n=:@&;,.[]<>$-「」は",
    "password",
    "token",
    " is ",
    "--",
    "://",
    "Bearer ",
    "Cookie: ",
    "mysql -p",
    "sk-",
]
texts = st.lists(st.sampled_from([*PIECES, MASK, PASSWORD, TOKEN, WORD]) | st.text(max_size=4), max_size=30).map(
    "".join
)
quick = settings(max_examples=150, deadline=None)


@quick
@given(texts)
def test_redacting_twice_changes_nothing(text):
    clean = redact(text)
    assert not has_secret(clean)
    assert has_secret(text) == (clean != text)


@quick
@given(texts, st.integers(1, 40), st.integers(0, 300))
def test_clip_fits_and_is_clean(text, copies, limit):
    clipped = clip(text * copies, limit)
    assert len(clipped) <= limit
    assert not has_secret(clipped)


@quick
@given(st.text(), st.sampled_from(KEYS[:8]), st.text(), st.integers(0, 200))
def test_a_key_survives_in_no_surroundings(before, key, after, limit):
    text = f"{before} {key} {after}"
    assert TOKEN[:8] not in redact(text) + clip(text, limit) + json.dumps(redact_value({text: [text]}, limit))


@pytest.mark.parametrize(
    "sentence",
    [
        "Das Passwort ist {}.",
        "Das Kennwort für den Router lautet {}",
        "Le mot de passe du NAS est {}.",
        "mot de passe : {}",
        "La contraseña de la base es {}, gracias",
        "A senha do wifi é {}.",
        "Пароль от роутера: {}",
        "пароль — {}",
    ],
)
def test_a_password_in_european_prose_is_masked(sentence):
    password = "-".join(["Blau", "Kiesel", "7731"])
    assert "Kiesel" not in redact(sentence.format(password))


@pytest.mark.parametrize(
    "sentence", ["Das Passwort ist erforderlich.", "La contraseña es incorrecta.", "Ele desenha modelo3d hoje."]
)
def test_european_prose_with_no_password_is_kept(sentence):
    assert redact(sentence) == sentence
