"""The tab in the real `hermes dashboard`. A dashboard and a browser are slow to start, so each test goes a long way."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PLUGIN
from live_dashboard import PATIENCE, Dashboard, browser_page, until
from samples import FIXED, OLD, STUMBLE, entries, said, skill, skill_file, stores
from scripted import Scripted

import hsi
from hsi.commands.items import items
from hsi.domain.change import Change, Edit
from hsi.domain.value import digest
from hsi.host.profiles import environment_for
from hsi.host.sample import build_home
from hsi.reporting.results import ReportResult
from hsi.store.contests import Contest, Contests, save_contests
from hsi.store.feedback import read_feedback
from hsi.store.ledger import Ledger
from hsi.store.overlays import seed_overlays
from hsi.surface import slash
from hsi.surface.child import start
from hsi.surface.dashboard import ask, preview_progress
from hsi.surface.dashboard.overview import overview

pytestmark = pytest.mark.hermes
CLOCK, TEA, EUROS, NAS = (
    "Always use the 24-hour clock.",
    "I drink green tea.",
    "Give prices in euros.",
    "The NAS is slow.",
)
METRIC, SHORT, LATER = "Use metric units.", "Keep answers short.", "I live in Porto."
MARKUP = 'Write <b id="bold">bold</b> as <img src=x> tags.'
TEXTS = dict.fromkeys([CLOCK, TEA, EUROS, METRIC, SHORT, LATER, MARKUP], "user") | {NAS: "machine hint"}


def taught(home, *words, wait=False, url="", **scenario):
    chats = [[said(one)] if isinstance(one, str) else one for one in words]
    build_home(home, {"sessions": chats, **scenario}, url, settings={"review": "always" if wait else "risky"})
    hsi.improve(chat=Scripted(TEXTS))


class Held:
    """A model that answers nothing until it is let go."""

    def __init__(self):
        self.asked, self.go, self.model = threading.Event(), threading.Event(), Scripted(TEXTS)

    def __call__(self, body):
        self.asked.set()
        self.go.wait(5 * PATIENCE)
        return self.model(body)


@pytest.fixture
def held(server):
    server.respond = model = Held()
    yield model
    model.go.set()


@pytest.fixture
def page():
    with browser_page() as page:
        yield page


def typed(words):
    """In a thread, since Playwright's event loop in this one would make the handler take us for a gateway."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(slash.handle, words).result()


def expect(found):
    from playwright.sync_api import expect

    return expect(found)


def view(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel", name=name)


def card(page, words):
    return page.get_by_role("article").filter(has_text=words)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def told(page, words):
    expect(page.locator(".hsi-told")).to_contain_text(words)
    expect(page.locator(".hsi")).to_have_attribute("aria-busy", "false")


def test_chat_and_dashboard_lose_nothing_during_a_run_and_across_a_restart(home, hermes, server, held, page):
    taught(home, METRIC, SHORT)
    taught(home, CLOCK, TEA, EUROS, STUMBLE, wait=True, skills=[skill()])
    ids = {words: next(one.short_id for one in items() if words in one.diff) for words in (METRIC, CLOCK, TEA)}
    build_home(home, {"sessions": [[said(LATER)]]}, server.base_url, settings={"review": "risky"})
    command = [sys.executable, "-m", "hermes_cli.main", "self-improvement", "improve", "--json"]
    with subprocess.Popen(command, cwd=home, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as run:
        try:
            assert held.asked.wait(PATIENCE)
            with Dashboard(home) as dashboard:
                page.goto(f"{dashboard.url}/self-improvement")
                expect(page.get_by_role("article")).to_have_count(4)
                assert ids[CLOCK] in typed("inbox")
                assert "Accepted" in typed(f"accept {ids[CLOCK]}")
                press(card(page, CLOCK), "Accept")  # the page has not heard yet
                expect(card(page, CLOCK).get_by_role("alert")).to_contain_text("already accepted")
                press(card(page, EUROS), "Reject")
                page.get_by_label("Why not?").fill("only on that trip")
                press(card(page, EUROS), "Reject")
                told(page, "Rejected")
                press(card(page, "snapdb"), "Edit")
                edited = page.get_by_label("New text").input_value() + "4. Tell me the size.\n"
                page.get_by_label("New text").fill(edited)
            press(card(page, "snapdb"), "Accept")
            expect(card(page, "snapdb").get_by_role("alert")).to_contain_text("does not answer")
            assert "Rejected" in typed(f"reject {ids[TEA]} not any more")
            assert "Undone" in typed(f"undo {ids[METRIC]} I moved")
            with dashboard:
                with page.expect_event("load"):  # the token is stale, so Hermes reloads the page
                    press(page, "Refresh")
                expect(page.get_by_role("article")).to_have_count(1)
                expect(page.get_by_label("New text")).to_have_value(edited)
                press(card(page, "snapdb"), "Accept")
                told(page, "Accepted")
                view(page, "Changes")
                press(card(page, SHORT), "Undo")
                press(card(page, SHORT), "Undo")
                told(page, "Undone")
            assert run.poll() is None
        finally:
            held.go.set()
        assert json.load(run.stdout)["status"] == "ok"
    assert (entries(home, "user"), skill_file(home).read_text()) == ([CLOCK, LATER], edited)
    assert (FIXED in edited, OLD in edited) == (True, False)
    assert [(one.action, one.reason) for one in read_feedback(home)] == [
        ("accept", ""),
        ("reject", "only on that trip"),
        ("reject", "not any more"),
        ("undo", "I moved"),
        ("accept", ""),
        ("undo", ""),
    ]
    before = stores(home)
    hsi.improve(chat=Scripted(TEXTS))  # nothing that was refused or undone comes back
    assert (stores(home), hsi.inbox(), len(Ledger(home).episodes())) == (before, [], 7)


def with_200_changes(home):
    taught(home, METRIC, NAS, skills=[skill("invoices"), skill("backups")])
    ledger = Ledger(home)
    [first] = ledger.episodes()
    for number in range(199):
        name = "backups" if number % 4 else "invoices"
        before = skill_file(home, name).read_text()
        edit = Edit(place="skill", skill=name, before=before, after=f"{before}-- check batch{number}x\n")
        skill_file(home, name).write_text(edit.after)
        change = Change(kind="patch", target=edit.target, edits=(edit,))
        ledger.close(
            first.model_copy(update={"id": digest(str(number)), "at": first.at - 199 + number, "change": change})
        )


def choose(scope, option):
    scope.get_by_role("combobox").click()
    scope.get_by_role("option", name=option).click()


def test_a_full_profile_and_an_empty_one(home, hermes, server, held, page):
    with_200_changes(home)
    candidate = hsi.candidate_set({"planner": f"{seed_overlays()['planner']}\n{MARKUP}"})
    save_contests(home, Contests(challenger=Contest(candidate=candidate, since=0, pairs={"a": 1, "b": 1})))
    work = home / "profiles" / "work"
    build_home(work, {"sessions": [[said(MARKUP)]]}, server.base_url, settings={"review": "risky"})
    with Dashboard(home) as dashboard:
        for route in ("GET report", "GET overview", "GET preview", "POST preview", "POST feedback", "POST why"):
            method, name = route.split()
            assert dashboard.http.request(method, f"/api/plugins/{PLUGIN}/{name}").status_code == 401
        assert len(ReportResult.model_validate(dashboard.call("report").json()).changes) == 200

        page.goto(f"{dashboard.url}/self-improvement")
        expect(page.get_by_role("region").first).to_contain_text("as a model reads it")
        changes = view(page, "Changes")
        expect(changes.get_by_role("article").nth(1)).to_contain_text("+-- check batch198x")
        press(changes, "Show more")
        expect(changes).to_contain_text("60 of 200 shown")
        for name, option, left in [("Store", "Skills", 199), ("Skill", "invoices", 50), ("Verdict", "pending", 50)]:
            choose(changes.get_by_role("group", name=name), option)
            expect(changes).to_contain_text(f"{left} of 200 changes")
        page.get_by_label("Search changes").fill("BATCH196x check")
        expect(changes.get_by_role("article")).to_have_count(1)
        page.set_viewport_size({"width": 360, "height": 740})
        assert page.locator("main:has(.hsi)").last.evaluate("main => main.scrollWidth <= main.clientWidth")
        page.set_viewport_size({"width": 1280, "height": 900})
        expect(view(page, "Calibration")).to_contain_text(f"{MARKUP}32% of the way to taking over. Better in 2")
        view(page, "Not learned")
        press(card(page, NAS), "Keep")
        told(page, "Kept")
        page.get_by_label("What became of").fill("metric")
        press(page, "Ask")
        expect(card(page, "learned").first).to_contain_text(METRIC)

        before = stores(home), read_feedback(home)
        choose(page.locator("aside"), "work")
        expect(page.locator(".hsi")).to_contain_text("Profile work")
        page.get_by_role("link", name="Skills").click()  # Hermes's links have no profile in them
        page.get_by_role("link", name="Self-improvement").dblclick(delay=50)
        expect(page.locator(".hsi")).to_contain_text("Nothing waits for you")
        press(page, "Run a preview")
        assert held.asked.wait(PATIENCE)
        assert dashboard.call("preview").json()["status"] == "none"
        page.goto(f"{dashboard.url}/self-improvement?profile=work")
        expect(page.locator(".hsi")).to_contain_text("Preview: reading 1 chat")
        held.go.set()
        expect(card(page, MARKUP)).to_contain_text("preview")
        assert (entries(work, "user"), page.locator(".hsi img, #bold").count()) == ([], 0)
        press(card(page, MARKUP), "Accept")
        told(page, "Accepted")
        assert entries(work, "user") == [MARKUP]
        press(page, "Take back")
        told(page, "Undone")
        assert (entries(work, "user"), stores(home), read_feedback(home)) == ([], *before)


@pytest.mark.parametrize(
    ("profile", "word", "error"),
    [
        ("../work", {}, "Invalid profile name"),
        ("gone", {}, "there is no profile"),
        ("off", {}, "not enabled in this profile"),
        ("", {"action": "approve", "id": "beef"}, "action: Input should be"),
    ],
)
def test_a_wrong_request_is_explained_and_writes_nothing(home, profile, word, error):
    build_home(home, {})
    (home / "profiles" / "off").mkdir(parents=True)
    reply = ask(profile, "feedback", word)
    assert (reply.status, error in json.loads(reply.body)["error"]) == (400, True)
    assert list(home.rglob("self-improvement")) == []


def test_a_killed_preview_is_told_and_bars_no_other(home, server, held):
    build_home(home, {"sessions": [[said(TEA)]]}, server.base_url)
    worker = start("hsi.surface.dashboard.worker", ["preview"], home, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    with worker:
        worker.stdin.write(b"{}")
        worker.stdin.close()
        running = until(lambda: (state := json.loads(preview_progress("").body))["status"] == "running" and state)
        assert json.loads(ask("", "preview").body)["at"] == running["at"]  # a second click joins it
        worker.kill()
    assert "stopped before it ended" in preview_progress("").body
    build_home(home, {}, settings={"no_such_setting": 1})
    assert json.loads(ask("", "preview").body)["at"] > running["at"]
    until(lambda: "no_such_setting" in preview_progress("").body)


def test_another_profile_does_not_get_this_ones_keys(home, monkeypatch):
    (home / ".env").write_text("ACME_API_KEY=mine\n")
    monkeypatch.setenv("ACME_API_KEY", "mine")  # as Hermes does at its start
    assert ["ACME_API_KEY" in environment_for(one) for one in (home, home / "profiles" / "work")] == [True, False]


def test_a_damaged_ledger_leaves_the_rest_in_sight(home):
    taught(home, METRIC)
    with (home / "self-improvement" / "ledgers" / "episodes.jsonl").open("a") as ledger:
        ledger.write('{"v": 9}\n')
    shown = overview()
    assert [(METRIC in one.diff, one.actions) for one in shown.cards] == [(True, ())]
    assert "damaged" in shown.report["notices"][0]
