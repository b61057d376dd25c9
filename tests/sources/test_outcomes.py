import time

import pytest
from samples import BUILD_BOX, FAILS, FAILURE, FIXED, OLD, STUMBLE, WORKS, ran, said, skill_file, stale_home, viewed
from scripted import Scripted, bearing, replacing

from hsi.commands.improve import improve
from hsi.commands.outcomes import refresh_outcomes
from hsi.domain.settings import Settings
from hsi.host.sample import add_chat, build_home

pytestmark = pytest.mark.hermes
LOADED = viewed("db-snapshot")


def after(home, *chats):
    for chat in chats:
        add_chat(home, chat)
    outcome, *_ = refresh_outcomes(home, Settings()).by_episode.values()  # an undo is a second change
    return outcome


@pytest.fixture
def patched(home):
    build_home(home, stale_home(sessions=[STUMBLE] * 3))
    improve(chat=Scripted())  # one lesson, thrice
    return home


@pytest.mark.parametrize(
    ("chats", "verdict", "cause"),
    [
        ([[LOADED, said("Nice weather."), ran("ls")]], "pending", None),
        ([[LOADED, ran(WORKS)]], "held", None),
        ([[LOADED, ran(WORKS, "timeout", 1)], [LOADED, ran(WORKS)]], "held", None),
        ([[LOADED, ran(WORKS)], [FAILURE]], "recurred", "never_loaded"),
        ([[LOADED, FAILURE, ran(WORKS)]], "recurred", "ignored"),
        ([[LOADED, ran(WORKS, "error: unknown option", 2), ran(FAILS)]], "recurred", "followed_and_wrong"),
    ],
)
def test_verdicts(patched, chats, verdict, cause):
    outcome = after(patched, *chats)
    assert (outcome.verdict, outcome.cause) == (verdict, cause)


@pytest.mark.parametrize(
    ("answers", "verdict", "cause"),
    [({}, "reverted", "objected"), ({"option": "skip"}, "pending", None), ({"bearings": []}, "pending", None)],
)  # fmt: skip
def test_an_objection_counts_once_the_extractor_notes_it_unless_the_planner_dismisses_it(
    patched, answers, verdict, cause
):
    assert after(patched, [said("Undo your change to db-snapshot.")]).verdict == "pending"
    improve(chat=Scripted(**{"bearings": bearing("undo", "Undo your change", "c1")} | answers))
    outcome = after(patched)
    assert (outcome.verdict, outcome.cause) == (verdict, cause)


def test_counts_outlive_the_window(patched, monkeypatch):
    summary = "failed in 3 of 3 chats before, worked in 2 chats since"
    assert after(patched, *[[LOADED, ran(WORKS)]] * 2).summary == summary
    later = time.time() + 60 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert after(patched).summary == summary


def test_undoing_by_hand_is_seen_and_rewording_is_not_undoing(patched):
    text = skill_file(patched).read_text()
    skill_file(patched).write_text(text.replace("1. Run", "1. First run"))
    assert after(patched).verdict == "pending"
    skill_file(patched).write_text(text.replace(FIXED, OLD))
    assert after(patched).cause == "undone_by_hand"


def test_a_stored_value_holds_when_it_is_used_and_recurs_when_the_old_one_is(home):
    build_home(home, {"memory": [BUILD_BOX], "sessions": [[said("SSH on wren moved to port 2290.")]]})
    new = BUILD_BOX.replace("2201", "2290")
    improve(chat=Scripted({"moved": "machine"}, WriteEntry=replacing("2201", new, retired=["2201"])))
    assert after(home, [ran("ssh -p 2290 wren")]).verdict == "held"
    assert after(home, [ran("ssh -p 2201 wren", "refused", 255)]).verdict == "recurred"


def test_a_preference_recurs_when_the_user_has_to_repeat_it(home):
    build_home(home, {"sessions": [[said("Always use the 24-hour clock.")]]})
    improve(chat=Scripted({"clock": "user"}))
    assert after(home, [said("What is new?")]).verdict == "pending"
    add_chat(home, [said("I told you: no AM or PM!")])
    improve(chat=Scripted(bearings=bearing("said_again", "no AM or PM", "24-hour")))
    assert after(home).cause == "said_again"


def test_failures_that_no_change_answers_are_kept_and_classed(patched):
    add_chat(patched, [ran("make all", "error: no rule", 2)])
    (unlinked,) = refresh_outcomes(patched, Settings()).unlinked
    assert (unlinked.summary, unlinked.strength) == ("make all: error: no rule", "weak")
