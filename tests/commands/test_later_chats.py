"""What later chats say of a change: undo in plain words, followed, broken and said again."""

import time

import pytest
from samples import FIXED, OLD, ago, entries, said, skill, skill_file, stale_home, viewed
from scripted import Scripted, bearing, replacing

import hsi
from hsi.host.sample import add_chat, build_home

pytestmark = pytest.mark.hermes
CLOCK, TEA, FIRM = "Always use the 24-hour clock.", "I drink green tea.", "Never write am or pm."
PITFALL, UNDO, AGAIN = "Warn me before a snapshot.", "Undo the last memory change.", "I told you, not like that."
LOADED = viewed("db-snapshot")


def answered(text):
    return {"role": "assistant", "content": text}


def run(home, *messages, **answers):
    if messages:
        add_chat(home, messages)
    model = Scripted(**answers)
    assert not hsi.improve(chat=model).error
    return model


def both(*answers):
    return lambda question: [one for answer in answers for one in answer(question)]


def outcome(words):
    """Of the first change that added these words."""
    changes = sorted(hsi.report().changes, key=lambda change: change.at)
    return next(change.outcome for change in changes if words in change.diff)


def repeats():
    return sum(week.repeats for week in hsi.report().repeats)


@pytest.fixture
def noted(home):
    build_home(home, {"sessions": [[said(CLOCK)], [said(TEA)]]})
    hsi.improve(chat=Scripted({"clock": "user", "tea": "user"}))


@pytest.fixture
def pitfall(home):
    build_home(home, {"skills": [skill()], "sessions": [[LOADED, said(PITFALL)]]})
    hsi.improve(chat=Scripted({"Warn": "job"}))


def test_the_last_memory_change_is_undone_in_plain_words(home, noted):
    model = run(home, said(UNDO), bearings=bearing("undo", UNDO, "c2"))
    assert TEA in list(model.of("FindLessons")[0]["stored"].values())[-1]
    assert (entries(home, "user"), outcome(TEA).verdict, outcome(CLOCK).verdict) == ([CLOCK], "reverted", "pending")
    assert (run(home).asked, hsi.report().needs_user) == ([], ())


def test_only_the_user_can_ask_for_an_undo(home, noted):
    run(home, said("Hello."), answered(UNDO), bearings=bearing("undo", UNDO, "c2"))
    assert (entries(home, "user"), hsi.inbox(), outcome(TEA).verdict) == ([CLOCK, TEA], [], "pending")


@pytest.mark.parametrize("verb", ["accept", "reject"])
@pytest.mark.parametrize(("how", "option"), [("maybe_undo", None), ("undo", "defer")])
def test_an_unclear_undo_waits_in_the_inbox_and_is_no_objection(home, noted, how, option, verb):
    run(home, said(UNDO), bearings=bearing(how, UNDO, "c2"), option=option)
    assert run(home).asked == []
    [item] = hsi.inbox()
    assert (UNDO in item.words, "objected" in item.words, f"-{TEA}" in item.diff) == (True, False, True)
    assert (entries(home, "user"), outcome(TEA).verdict, item.at > ago(1)) == ([CLOCK, TEA], "pending", True)
    assert hsi.feedback(verb, item.id).done
    assert run(home).of("PlanChange") == []
    expected = ([CLOCK], "reverted") if verb == "accept" else ([CLOCK, TEA], "pending")
    assert (entries(home, "user"), outcome(TEA).verdict, hsi.inbox()) == (*expected, [])


def test_each_change_that_could_be_meant_is_offered_and_a_rejection_refuses_no_lesson(home, noted):
    run(home, said(UNDO), bearings=both(bearing("maybe_undo", UNDO, "c1"), bearing("maybe_undo", UNDO, "c2")))
    assert [hsi.feedback("reject", item.id).done for item in hsi.inbox()] == [True, True]
    [question] = run(home, said("I like jasmine tea."), texts={"jasmine": "user"}).of("PlanChange")
    assert not any("refused" in one for one in question["earlier"].values())
    run(home, said(UNDO), bearings=bearing("undo", UNDO, "c2"))
    assert TEA not in entries(home, "user")


def test_an_unclear_undo_outlasts_a_run_that_ends_early(home, noted, configure):
    configure(settings={"budget": {"calls": 1}})
    run(home, said(UNDO), bearings=both(bearing("undo", UNDO, "c1"), bearing("maybe_undo", UNDO, "c2")))
    assert hsi.inbox() == []
    configure(settings={})
    run(home)
    assert (CLOCK in entries(home, "user"), [f"-{TEA}" in item.diff for item in hsi.inbox()]) == (False, [True])


@pytest.mark.parametrize(("how", "option"), [("maybe_undo", None), ("undo", "defer")])
def test_an_unclear_undo_outlasts_applying_its_preview(home, noted, how, option):
    add_chat(home, [said(UNDO)])
    preview = hsi.improve(dry_run=True, chat=Scripted(bearings=bearing(how, UNDO, "c2"), option=option))
    hsi.improve(from_run=preview.artifact_path)
    assert (len(hsi.inbox()), outcome(TEA).verdict) == (1, "pending")
    run(home, said("Hello."))
    assert (len(hsi.inbox()), entries(home, "user")) == (1, [CLOCK, TEA])


@pytest.mark.parametrize("edited_by", ["hand", "us"])
def test_an_undo_that_cannot_be_made_is_not_reverted_and_shows_the_old_text(home, edited_by):
    build_home(home, stale_home())
    hsi.improve(chat=Scripted())
    line = f"1. Run `{FIXED}`, but only at night."
    if edited_by == "hand":
        skill_file(home).write_text(skill_file(home).read_text().replace(f"1. Run `{FIXED}`.", line))
    else:
        run(home, LOADED, said("Only at night."), texts={"night": "job"}, PatchSkill=rewriting(FIXED, line))
    run(home, said("Put that fix back as it was."), bearings=bearing("undo", "back as it was", "c1"))
    for _ in range(2):
        assert (line in skill_file(home).read_text(), outcome(FIXED).verdict != "reverted") == (True, True)
        assert sum(OLD in need.remedy for need in hsi.report().needs_user) == 1
        run(home, said("Hello."))


def test_a_change_is_not_reverted_by_rewording_it_after_an_undo_that_failed(home):
    build_home(home, stale_home())
    hsi.improve(chat=Scripted())
    skill_file(home).write_text(skill_file(home).read_text().replace(f"`{FIXED}`.", f"`{FIXED}` now."))
    run(home, said("Put that fix back as it was."), bearings=bearing("undo", "back as it was", "c1"))
    skill_file(home).write_text(skill_file(home).read_text().replace(f"`{FIXED}` now.", f"`{FIXED}`."))
    line = f"1. Run `{FIXED}`, but only at night."
    run(home, LOADED, said("Only at night."), texts={"night": "job"}, PatchSkill=rewriting(FIXED, line))
    assert (line in skill_file(home).read_text(), outcome(FIXED).verdict) == (True, "recurred")


def rewriting(words, text):
    def answer(question):
        at = next(int(at) for at, line in question["files"]["SKILL.md"].items() if words in line)
        return {"edits": [{"file": "SKILL.md", "op": "replace", "first": at, "last": at, "text": text}]}

    return answer


@pytest.mark.parametrize(("how", "verdict", "cause"), [("followed", "held", None), ("broken", "recurred", "ignored")])
def test_a_preference_gets_a_verdict_that_is_marked_as_judged(home, noted, how, verdict, cause):
    run(home, said("When is lunch?"), answered("At one."), bearings=bearing(how, "At one", "u1"))
    found = outcome(CLOCK)
    assert (found.verdict, found.cause, found.judged, found.quote) == (verdict, cause, True, "At one")
    assert ("as a model reads it" in found.summary, outcome(TEA).verdict, repeats()) == (True, "pending", 0)
    assert (run(home).asked, entries(home, "user")) == ([], [CLOCK, TEA])


@pytest.mark.parametrize(
    ("how", "loads", "cause"),
    [("followed", [LOADED], None), ("broken", [LOADED], "ignored"), ("broken", [], "never_loaded")],
)
def test_so_does_a_pitfall(home, pitfall, how, loads, cause):
    run(home, said("Snapshot, please."), *loads, answered("Starting."), bearings=bearing(how, "Starting", "c1"))
    found = outcome(PITFALL)
    assert (found.verdict, found.cause, found.judged) == ("recurred" if cause else "held", cause, True)


def test_a_judgement_needs_words_that_stand_in_the_turn(home, noted):
    run(home, said("When is lunch?"), bearings=[{"stored": "u1", "how": "broken", "turn": 1, "words": "At 1 pm"}])
    assert outcome(CLOCK).verdict == "pending"


def test_an_entry_that_was_said_again_is_reworded_in_place(home, noted):
    given = both(bearing("said_again", AGAIN, "u1"), bearing("followed", "Sorry", "u1"))
    model = run(home, said(AGAIN), answered("Sorry."), bearings=given, WriteEntry=replacing("clock", f"{CLOCK} {FIRM}"))
    assert model.of("WriteEntry")[0]["lesson"]["said again, although stored"] == CLOCK
    assert entries(home, "user") == [f"{CLOCK} {FIRM}", TEA]
    found = outcome(CLOCK)
    assert (found.verdict, found.cause, found.judged, outcome(FIRM).verdict) == (
        "recurred",
        "said_again",
        True,
        "pending",
    )
    assert (repeats(), run(home).asked) == (1, [])


def test_it_is_reworded_once_however_often_it_came_up(home, noted):
    for words in (AGAIN, AGAIN, "With my clock, you know."):
        add_chat(home, [said(words)])
    given = both(bearing("said_again", AGAIN, "u1"), bearing("mentioned", "my clock", "u1"))
    model = run(home, bearings=given, WriteEntry=replacing("clock", f"{CLOCK} {FIRM}"))
    assert (entries(home, "user"), hsi.inbox()) == ([f"{CLOCK} {FIRM}", TEA], [])
    assert (len(model.of("WriteEntry")), repeats()) == (1, 2)


def test_a_pitfall_that_was_said_again_is_reworded_in_its_loaded_skill(home, pitfall):
    firm = "- Always stop and warn me before any snapshot."
    run(home, LOADED, said(AGAIN), bearings=bearing("said_again", AGAIN, "c1"), PatchSkill=rewriting(PITFALL, firm))
    text = skill_file(home).read_text()
    assert (firm in text, PITFALL in text, entries(home), outcome(PITFALL).cause) == (True, False, [], "said_again")


def test_it_goes_to_memory_when_its_skill_was_not_loaded(home, pitfall):
    before = skill_file(home).read_text()
    run(home, said(AGAIN), bearings=bearing("said_again", AGAIN, "c1"))
    assert (entries(home), skill_file(home).read_text(), run(home).asked) == ([PITFALL], before, [])


def test_what_is_only_mentioned_is_left_alone(home, noted):
    model = run(home, said("With my green tea, then."), bearings=bearing("mentioned", "green tea", "u2"))
    assert (model.kernels(), outcome(TEA).verdict, repeats()) == (["FindLessons"], "pending", 0)


def test_what_was_said_before_we_stored_it_is_left_alone(home, noted):
    add_chat(home, [said(AGAIN)], at=time.time() - 60)
    model = run(home, bearings=bearing("said_again", AGAIN, "u1"))
    assert (model.kernels(), outcome(CLOCK).verdict) == (["FindLessons"], "pending")


def test_the_words_that_the_agent_saved_an_entry_from_are_no_repeat(home):
    args = {"action": "add", "target": "user", "content": CLOCK}
    saved = {"role": "tool", "name": "memory", "args": args, "result": {"success": True}}
    build_home(home, {"user": [CLOCK], "sessions": [[said("No am or pm, please."), saved]]})
    model = run(home, bearings=bearing("said_again", "No am or pm", "u1"), WriteEntry=replacing("clock", FIRM))
    assert (model.of("WriteEntry"), entries(home, "user"), hsi.inbox(), repeats()) == ([], [CLOCK], [], 0)


def test_repeats_are_counted_week_by_week(home):
    build_home(home, {"user": [CLOCK]})
    now = time.time() - 1
    long_chat = add_chat(home, [said(AGAIN), said(f"Look. {AGAIN}")], at=now - 21 * 86_400)
    add_chat(home, [said(TEA)], at=now - 21 * 86_400)
    add_chat(home, [said(TEA)], at=now - 7 * 86_400)
    add_chat(home, [said(AGAIN)], at=now, session_id=long_chat)
    run(home, texts={"tea": "user"}, bearings=bearing("said_again", AGAIN, "u1"))
    assert [(week.chats, week.repeats) for week in hsi.report().repeats] == [(2, 1), (0, 0), (1, 1), (1, 1)]
