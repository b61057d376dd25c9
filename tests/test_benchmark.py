"""The mechanics of `./run bench scenarios` and `later`, against a scripted model."""

import json
import tempfile

import pytest
from scripted import Scripted, bearing

from evals.benchmarks import later
from evals.benchmarks.scenarios import Setup, play, run
from evals.benchmarks.scoring import Review, score, summary

CHAT = [{"role": "user", "content": "From now on, always use metric units."}, {"role": "assistant", "content": "OK."}]
METRIC = {"id": "metric", "sessions": [CHAT], "expect": {"checks": [{"in": "user", "has": ["metric"]}]}}


def test_figures_come_from_the_files():
    before = {"memories/USER.md": "Likes tea."}
    after = {"memories/USER.md": "Likes tea.\n§\nWants metric.", "skills/tools/ship/SKILL.md": "Ship it."}
    repeats = [{"lesson": "units", "has": ["metric"]}, {"lesson": "tabs", "has": ["tabs"]}]
    review = Review(proposals=[{"bucket": "defer", "reason": "risky"}] * 2)
    review.tokens.update(editor=30, check=500)
    scores = [
        score(METRIC, before, after, review),
        score(METRIC | {"expect": {"unchanged": True}}, before, after, Review()),
        score(METRIC | {"repeats": repeats}, before, after, Review()),
    ]
    assert {
        "lessons learned: 1 of 1",
        "quiet ones left alone: 0 of 1",
        "wrong writes: 1 (1 harmful)",
        "repeats kept: 1 of 2",
        "characters written: 63",
        "skills made: 3",
        "tokens: 30 in all, 10 a scenario, 10 a chat",
        "trust check tokens, apart: 500",
        "changes waiting: 1",
    } <= set(summary(scores).splitlines())


@pytest.mark.hermes
def test_a_rerun_asks_the_same(server, tmp_path):
    raw = METRIC | {"sessions": [CHAT, CHAT], "dates": ["2020-01-01", "2020-03-01"], "folders": ["/srv/shop", None]}
    path = tmp_path / "twins.jsonl"
    path.write_text("".join(json.dumps(raw | {"id": id}) + "\n" for id in "ab"))
    server.respond = Scripted()
    assert run(path, Setup(server.base_url, "scripted"), jobs=2, out=tmp_path)
    asked = [json.dumps(request) for request in server.requests]
    assert asked and all(asked.count(request) % 2 == 0 for request in asked)
    assert not any(f"{tempfile.gettempdir()}/tmp" in request for request in asked)
    assert "fails: user needs: metric" in (tmp_path / "all.txt").read_text()


@pytest.mark.hermes
def test_hermes_reviews_every_chat(server):
    calls = [
        {"name": "skill_view", "arguments": {"name": "ship"}},
        {
            "name": "skill_manage",
            "arguments": {"action": "patch", "name": "ship", "old_string": "lb", "new_string": "kg"},
        },
        {"name": "memory", "arguments": {"action": "add", "target": "user", "content": "Wants metric."}},
    ]
    replies = iter({"tool_calls": [call]} for call in calls)
    server.respond = lambda body: next(replies, "Nothing to save.")
    raw = METRIC | {
        "sessions": [CHAT, CHAT],
        "skills": [{"name": "ship", "description": "Ship", "body": "Weigh in lb."}],
    }
    played = play(raw, Setup(server.base_url, "scripted", reviewer="hermes"))
    assert (played.review.error, played.result, played.tokens) == ("", "passed", 5 * 120)
    assert "+Weigh in kg." in played.diff
    assert "Wants metric." in server.requests[-1]["messages"][0]["content"]
    assert f"{tempfile.gettempdir()}/tmp" not in json.dumps(server.requests)


def test_every_later_label_names_a_lesson_that_its_home_holds():
    homes = {raw["id"]: later.Home.of(raw) for raw in later.read("homes")}
    for chat in later.read("chats"):
        home = homes[chat["home"]]
        assert set(chat["expect"]) <= {one.id for one in home.changes if one.change.shows_in(home.knowledge)}
        assert set(chat["expect"].values()) <= set(later.BY_WEIGHT)


def test_later_judgements_are_counted_against_their_labels(server, capsys):
    given = [
        bearing("followed", "uv add backoff", "with uv"),
        bearing("followed", "pip install segno", "with uv"),
        bearing("broken", "git tag v3.8.1", "CHANGELOG"),
        bearing("said_again", "BEFORE the tag", "CHANGELOG"),
        bearing("undo", "undo the last change", "c7"),
    ]
    server.respond = Scripted(bearings=lambda question: [one for answer in given for one in answer(question)])
    assert later.run(server.base_url, "scripted")
    out = capsys.readouterr().out
    assert "followed    right: 1 of 2 given; found: 1 of " in out
    assert "broken      right: 0 of 0 given" in out
    assert "said_again  right: 1 of 1 given" in out
    assert "miss in backend-2, uv: labelled broken, given followed" in out
    assert "miss in backend-9, oncall: labelled nothing, given undo" in out
    assert "miss in backend-1," not in out
    assert not any(chat["why"] in json.dumps(server.requests) for chat in later.read("chats"))


def test_an_unusable_answer_fails_the_later_benchmark(server, capsys):
    server.respond = Scripted(FindLessons=lambda question: "No." if "Priya" in question.user else None)
    assert not later.run(server.base_url, "scripted")
    assert "backend-1 to backend-10: " in capsys.readouterr().out
