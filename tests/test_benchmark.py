"""The mechanics of `./run bench scenarios`, against a scripted model."""

import json
import tempfile

import pytest
from scripted import Scripted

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
