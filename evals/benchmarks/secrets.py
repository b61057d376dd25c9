"""Redaction: the secrets that it misses, the ordinary texts that it masks, and its time on awkward input."""

import base64
import json
import random
import string
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from hsi.observe.redact import redact

SETS = Path(__file__).resolve().parents[1] / "secrets"
WORDS = ("maple", "otter", "kettle", "harbor", "winter", "falcon", "pepper", "violet")
ALPHANUMERIC = string.ascii_letters + string.digits

# As generators and people make passwords. Each text is tried with one of each kind.
PASSWORDS: dict[str, Callable[[random.Random], str]] = {
    "generated": lambda r: "".join(r.choices(ALPHANUMERIC, k=r.randint(12, 20))),
    "with symbols": lambda r: "".join(
        r.choices(ALPHANUMERIC, k=6) + r.choices("!#%&*@") + r.choices(ALPHANUMERIC, k=6)
    ),
    "word, year and symbol": lambda r: f"{r.choice(WORDS).title()}{r.randint(1970, 2030)}!",
    "words and a number": lambda r: "-".join([*map(str.title, r.sample(WORDS, 2)), str(r.randint(10, 9999))]),
    "small word and digits": lambda r: f"{r.choice(WORDS)}{r.randint(1, 999)}",
}
AWKWARD = (
    *" \n\t\\\"'a1-:|,@",
    *(
        "a ",
        "a1",
        "key",
        "a-",
        "1 ",
        "111 ",
        "abc ",
        "a:",
        "aB3$",
        "a.",
        "password ",
        "password=",
        "password,",
        "|password|\n",
    ),
    *("mysql ", "curl ", " -u a", "echo a|", "://a:", "token:", "pw Ab12cd34 ", "cookie: a=", "sk-", "密码"),
)


def texts(name: str, secret: bool) -> list[str]:
    rows = map(json.loads, (SETS / f"{name}.jsonl").read_text(encoding="utf-8").splitlines())
    return [row["text"] for row in rows if row["secret"] == secret]


def missed(name: str, kind: str, seed: int = 0) -> Iterator[str]:
    """The texts in which five characters of the secret survive or, where it is written out, nothing is masked."""
    for text in texts(name, secret=True):
        chance = random.Random(f"{seed} {text}")
        values = {
            "{password}": PASSWORDS[kind](chance),
            "{hex key}": chance.randbytes(16).hex(),
            "{token}": "".join(chance.choices(ALPHANUMERIC, k=32)),
            "{base64 key}": base64.b64encode(chance.randbytes(32)).decode(),
        }
        slot = next((slot for slot in values if slot in text), "")
        value = values.get(slot, "")
        filled = text.replace(slot, value)
        clean = redact(filled)
        parts = (value[at : at + 5] for at in range(len(value) - 4))
        if clean == filled or any(part in clean and part not in text for part in parts):
            yield filled


def masked(name: str) -> list[str]:
    return [text for text in texts(name, secret=False) if redact(text) != text]


def measure() -> Iterator[tuple[str, float, float]]:
    """What was measured, its figure, and the most that it may be."""
    for name, limit in (("dev", 10), ("wider", 15), ("fresh", 15)):
        misses = sum(len(list(missed(name, kind))) for kind in PASSWORDS)
        yield f"{name}: secrets missed (%)", 100 * misses / len(PASSWORDS) / len(texts(name, secret=True)), limit
        yield f"{name}: ordinary texts masked (%)", 100 * len(masked(name)) / len(texts(name, secret=False)), 10
    times = [(_seconds(unit, 10_000), _seconds(unit, 40_000)) for unit in AWKWARD]
    yield "40,000 spaces in a command (ms)", 1000 * times[0][1], 50
    yield "40,000 awkward characters, the worst (ms)", 1000 * max(long for _, long in times), 500
    yield "four times as many, the worst (x)", max(long / short for short, long in times), 8


def _seconds(unit: str, size: int) -> float:
    text = f"mysql --password {unit * (size // len(unit))} x"
    times = []
    for _ in range(3):
        start = time.thread_time()
        redact(text)
        times.append(time.thread_time() - start)
    return min(times)
