"""`setup --schedule --deliver`, and the digest that Hermes's real cron then sends."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from samples import said, shown
from scripted import Scripted

import hsi
from hsi.commands.digest import Digest, digest
from hsi.domain.errors import UsageError
from hsi.domain.feedback import Item
from hsi.host.sample import build_home

pytestmark = pytest.mark.hermes
CLOCK, TEA = "Always use the 24-hour clock.", "I drink green tea."
DAY = 86_400


@pytest.fixture
def phone(home):
    """The messages that arrive at an ntfy server on loopback, which is the simplest of Hermes's platforms."""
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append((self.path, self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield messages, {"NTFY_SERVER_URL": url, "NTFY_TOPIC": "me", "NTFY_HOME_CHANNEL": "me"}
        server.shutdown()


def two_waiting(home):
    build_home(home, {"sessions": [[said(CLOCK)], [said(TEA)]]}, settings={"review": "always"})
    hsi.improve(chat=Scripted({"clock": "user", "tea": "user"}))
    return hsi.inbox()


def stored(home):
    jobs = json.loads((home / "cron" / "jobs.json").read_text())["jobs"]
    return [job["deliver"] for job in jobs], "--digest" in (home / "scripts" / jobs[2]["script"]).read_text()


def test_cron_sends_the_news_and_nothing_on_an_empty_day(home, hermes, phone):
    messages, env = phone
    build_home(home, {})
    made = hermes("self-improvement", "setup", "--schedule", "--deliver", "ntfy", "--json", env=env)
    job = json.loads(made.stdout)["jobs"][2]["id"]
    hermes("cron", "run", job, env=env)
    assert (messages, [(bool(job.last_run_at), job.error) for job in hsi.status().jobs][2]) == ([], (True, ""))
    tea, clock = two_waiting(home)
    change = hsi.feedback("accept", clock.id).change
    hermes("cron", "run", job, env=env)
    [(path, text)] = messages
    assert (path, f"`{change[:8]}` learned" in text, f"`{tea.short_id}` waiting" in text) == ("/me", True, True)
    assert (CLOCK in text, TEA in text) == (True, True)


def test_a_delivery_stays_until_it_is_changed(home):
    hsi.setup(schedule=True)
    assert "goes to: telegram:42" in shown(hsi.setup(schedule=True, check=True, deliver="Telegram:42"))
    assert stored(home) == (["local"] * 3, False)
    hsi.setup(schedule=True, deliver="Telegram:42")
    hsi.setup(schedule=True)
    assert stored(home) == (["local", "local", "telegram:42"], True)
    hsi.setup(schedule=True, deliver="local")
    assert stored(home) == (["local"] * 3, False)


@pytest.mark.parametrize("target", ["", "telegarm:42", "telegram", "telegram:", "all", "origin", "telegram:1,slack:2"])
def test_a_target_that_is_not_one_chat_is_refused_before_anything_is_made(home, target):
    with pytest.raises(UsageError, match=r"one chat|sethome"):
        hsi.setup(schedule=True, deliver=target)
    assert not (home / "cron" / "jobs.json").exists()


def test_delivery_needs_the_schedule_and_a_script_that_prints_the_digest(home):
    with pytest.raises(UsageError, match="--schedule"):
        hsi.setup(deliver="telegram:42")
    Path(hsi.setup(schedule=True).jobs[2].script).write_text("echo mine\n")
    assert "you edited" in hsi.setup(schedule=True, deliver="telegram:42").problems[0]
    assert stored(home) == (["local"] * 3, False)


def test_status_tells_of_a_digest_that_did_not_arrive():
    from cron.jobs import mark_job_run

    mark_job_run(hsi.setup(schedule=True, deliver="telegram:42").jobs[2].id, True, delivery_error="chat not found")
    assert any("chat not found" in warning for warning in hsi.status().warnings)


def test_a_change_is_news_on_the_day_that_it_begins_to_wait(home, monkeypatch):
    build_home(home, {"sessions": [[said(TEA)]]}, settings={"review": "always"})
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 5 * DAY)
    hsi.improve(chat=Scripted({"tea": "user"}))
    assert TEA in shown(digest(hsi.report()))
    monkeypatch.setattr(time, "time", lambda: now() + 7 * DAY)
    hsi.improve(chat=Scripted())
    assert (shown(digest(hsi.report())), len(hsi.inbox())) == ("", 1)


def test_a_failing_run_is_news(home):
    def down(request):
        raise ConnectionError("no route")

    build_home(home, {"sessions": [[said(TEA)]]})
    hsi.improve(chat=down)
    assert "The last run failed" in shown(digest(hsi.report()))


def test_a_full_day_fits_one_message():
    many = tuple(Item(id=f"{n:08x}", status="waiting", at=0, lesson="😀" * 900, diff="+") for n in range(200))
    text = shown(Digest(status="ok", changes=many, waiting=many, failure="😀" * 900))
    assert len(text.encode("utf-16-le")) // 2 < 3700
    assert "more: `/self-improvement inbox`" in text
