"""The user's word on one item: accept, reject, undo, keep and why."""

import time

import pytest
from samples import FIXED, OLD, api_key, entries, said, skill, skill_file, stale_home, stores, viewed
from scripted import Scripted, replacing

import hsi
from hsi.commands.items import items
from hsi.host.sample import add_chat, build_home
from hsi.store.feedback import read_feedback

pytestmark = pytest.mark.hermes
CLOCK, TEA = "Always use the 24-hour clock.", "I drink green tea."
WAIT = {"review": "always"}


def learned(home, scenario, texts=None, settings=None, **answers):
    build_home(home, scenario, settings=settings)
    hsi.improve(chat=Scripted(texts, **answers))


def again(home, *words, texts=None, **answers):
    add_chat(home, [said(one) if isinstance(one, str) else one for one in words])
    model = Scripted(texts, **answers)
    hsi.improve(chat=model)
    return model


def verdicts():
    return {change.id: change.outcome.verdict for change in hsi.report().changes}


def test_accepting_writes_at_once_and_only_once(home):
    learned(home, {"sessions": [[said(CLOCK)]]}, {"clock": "user"}, WAIT)
    [item] = hsi.inbox()
    assert (item.words, f"+{CLOCK}" in item.diff) == (f"“{CLOCK}”", True)
    result = hsi.feedback("accept", f" `{item.short_id.upper()}` ")
    assert (result.done, entries(home, "user"), hsi.inbox()) == (True, [CLOCK], [])
    assert list(verdicts()) == [result.change]
    repeated = hsi.feedback("accept", item.id)
    assert (repeated.done, "already accepted" in repeated.message, len(read_feedback(home))) == (False, True, 1)
    assert hsi.improve(chat=Scripted()).usage.calls == 0


@pytest.mark.parametrize(
    ("id", "answer"), [("beef1234", "Nothing has the id"), ("", "not an id"), ("../x", "not an id")]
)
def test_an_unknown_id_changes_nothing(home, id, answer):
    learned(home, {"sessions": [[said(CLOCK)]]}, {"clock": "user"}, WAIT)
    result = hsi.feedback("accept", id)
    assert (result.done, answer in result.message, read_feedback(home), len(hsi.inbox())) == (False, True, [], 1)


def test_the_wrong_verb_is_told_the_right_ones(home):
    learned(home, {"sessions": [[said(CLOCK)]]}, {"clock": "user"}, WAIT)
    assert "is waiting, and takes `accept` or `reject`" in hsi.feedback("undo", hsi.inbox()[0].id).message
    with pytest.raises(hsi.HsiError, match="accept, reject, undo, keep"):
        hsi.feedback("approve", "beef")


def test_two_changes_to_one_skill_are_accepted_in_any_order(home):
    chats = [[viewed("db-snapshot"), said(f"Always {what}.")] for what in ("warn me first", "name the disk")]
    learned(home, {"skills": [skill()], "sessions": chats}, {"Always": "job"}, WAIT)
    assert [hsi.feedback("accept", item.id).done for item in hsi.inbox()] == [True, True]
    assert [skill_file(home).read_text().count(what) for what in ("warn me", "name the disk", OLD)] == [1, 1, 1]


def test_a_change_whose_line_was_edited_since_is_stale_and_can_be_written_anew(home):
    learned(home, stale_home(), settings=WAIT)
    skill_file(home).write_text(skill_file(home).read_text().replace("1. Run", "1. First run"))
    before, [item] = stores(home), hsi.inbox()
    result = hsi.feedback("accept", item.id)
    assert (result.done, f"keep {item.short_id}" in result.message, stores(home)) == (False, True, before)
    hsi.feedback("keep", item.id)
    hsi.improve(chat=Scripted())
    assert hsi.feedback("accept", hsi.inbox()[0].id).done
    assert f"First run `{FIXED}`" in skill_file(home).read_text()


def test_an_edited_text_may_hold_new_values_but_no_secret(home):
    learned(home, {"sessions": [[said(CLOCK)]]}, {"clock": "user"}, WAIT)
    [item] = hsi.inbox()
    assert not hsi.feedback("accept", item.id, text=f"Key: {api_key()}").done
    assert not hsi.feedback("accept", item.id, text=" ").done
    assert hsi.feedback("accept", item.id, text="Times as in ISO 8601.\r\n").done
    assert (entries(home, "user"), api_key() in str(stores(home))) == (["Times as in ISO 8601."], False)


def test_a_rejection_and_its_reason_reach_the_planner_until_the_user_says_it_again(home):
    learned(home, {"sessions": [[said(TEA)]]}, {"tea": "user"}, WAIT)
    assert hsi.feedback("reject", hsi.inbox()[0].id, "nothing about food").done
    model = again(home, "I like soup.", texts={"soup": "user"}, option="skip")
    assert model.of("PlanChange")[0]["earlier"]["e1"] | {"order": 0} == {
        "refused": TEA,
        "reason": "nothing about food",
        "order": 0,
    }
    again(home, TEA, texts={"tea": "user"})
    assert [(item.status, item.lesson) for item in hsi.inbox()] == [("waiting", TEA), ("question", "I like soup.")]


@pytest.mark.parametrize("replayed", [False, True])
def test_a_dry_runs_changes_are_taken_one_by_one(home, replayed):
    build_home(home, {"sessions": [[said(CLOCK)], [said(TEA)], [said("I am Kim.")]]})
    model = Scripted({"clock": "user", "tea": "user", "Kim": "user"})
    preview = hsi.improve(dry_run=True, chat=model)
    _, tea, clock = hsi.inbox()
    assert (tea.preview, hsi.feedback("reject", tea.id).done, hsi.feedback("accept", clock.id).done) == (True,) * 3
    hsi.improve(from_run=preview.artifact_path) if replayed else hsi.improve(chat=model)
    assert (entries(home, "user"), hsi.inbox()) == ([CLOCK, "I am Kim."], [])


def test_feedback_during_a_run_is_heard_by_it_and_not_overwritten(home, configure):
    learned(home, {"sessions": [[said(CLOCK)], [said("I am Kim.")]]}, {"clock": "user", "Kim": "user"}, WAIT)
    configure(settings={})
    add_chat(home, [said(TEA)])
    hsi.improve(dry_run=True, chat=Scripted({"tea": "user"}))
    tea, kim, clock = hsi.inbox()

    def meanwhile(question):
        assert all(hsi.feedback(*one).done for one in [("accept", clock.id), ("reject", tea.id), ("reject", kim.id)])

    hsi.improve(chat=Scripted({"tea": "user"}, JudgeChange=meanwhile))
    assert (entries(home, "user"), hsi.inbox()) == ([CLOCK], [])


TWINS = [
    skill(managed=True),
    skill("db-snapshot-v2", "# Snap\n\nTell the team.\n", managed=True, files={"references/a.md": "A\n"}),
]
KINDS = {
    "patch": (stale_home(), {}, {}),
    "create": ({"sessions": [[said("To publish, tag and announce.")]]}, {"publish": "job"}, {}),
    "add": ({"sessions": [[said(CLOCK)]]}, {"clock": "user"}, {}),
    "replace": ({"user": ["Drinks coffee."], "sessions": [[said(TEA)]]}, {"tea": "user"}, {"WriteEntry": replacing("coffee")}),
    "remove": ({"user": ["Drinks coffee."], "sessions": [[said("Forget my drink.")]]}, {"drink.": "user"}, {"WriteEntry": replacing("coffee", "")}),
    "move": ({"memory": ["Likes tea."]}, {}, {}),
    "memory_to_skill": ({"memory": ["To publish: tag, then announce."]}, {"publish": "procedure"}, {}),
    "merge": ({"skills": TWINS}, {}, {}),
}  # fmt: skip


def live(home):
    texts = {path: text for path, text in stores(home).items() if text and "/." not in path}
    return {path: text for path, text in texts.items() if path != "skills/db-snapshot/references/a.md"}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_change_is_undone_stays_undone_and_can_be_brought_back(home, kind):
    scenario, texts, answers = KINDS[kind]
    build_home(home, scenario)
    before, model = live(home), Scripted(texts, **answers)
    hsi.improve(chat=model)
    after, [change] = live(home), hsi.report().changes
    result = hsi.feedback("undo", change.id, "I liked it as it was")
    assert (change.kind, result.done, live(home)) == (kind, True, before), result.message
    assert (verdicts()[change.id], "already undone" in hsi.feedback("undo", change.id).message) == ("reverted", True)
    hsi.improve(chat=model)
    assert live(home) == before
    assert (hsi.feedback("undo", result.change).done, live(home)) == (True, after)
    assert verdicts()[change.id] == "pending"


def test_undo_keeps_later_edits_even_to_a_skill_that_the_change_made(home):
    learned(home, {"sessions": [[said("To publish, tag first.")]]}, {"publish": "job"})
    again(home, viewed("weekly-job"), "To publish, announce last.", texts={"publish": "job"})
    assert hsi.feedback("undo", items()[-1].id).done
    assert skill_file(home, "weekly-job").read_text().endswith("# weekly-job\n\n- To publish, announce last.\n")


def test_an_undo_that_cannot_be_made_shows_the_old_text(home):
    learned(home, stale_home())
    skill_file(home).write_text(skill_file(home).read_text().replace("1. Run", "1. First run"))
    before, result = stores(home), hsi.feedback("undo", items()[0].id)
    assert (result.done, result.old_text, stores(home)) == (False, f"1. Run `{OLD}`.", before)


def test_why_tells_what_became_of_each_thing_said(home):
    chats = [[said(words)] for words in (CLOCK, TEA, "I ride a red bike.", "My cat is Mo.")]
    texts = {"clock": "user", "tea": "user hint", "bike": "user"}
    learned(home, {"sessions": chats}, texts, option=lambda q: "skip" if "bike" in str(q.item) else None)
    add_chat(home, [said("Call me Kim.")])
    found = [hsi.why(words) for words in ("24-HOUR clock", "tea green", "red bike", "my cat", "Kim", "zebra")]
    assert [[item.status for item in one] for one in found] == [
        ["learned"],
        ["hint"],
        ["skipped"],
        ["skipped"],
        ["unread"],
        [],
    ]
    assert "nothing lasting" in found[3][0].reason


@pytest.mark.parametrize("first", [{"tea": "user hint"}, {"tea": "user"}, {}], ids=["hint", "skipped", "no lesson"])
def test_keep_has_the_next_run_write_it(home, first):
    learned(home, {"sessions": [[said(TEA)]]}, first, option="skip")
    assert hsi.feedback("keep", hsi.why("tea")[0].short_id).done
    assert [item.status for item in hsi.why("tea")] == ["queued"]
    hsi.improve(chat=Scripted({"tea": {"text": TEA}}, option="skip"))
    assert (entries(home, "user"), hsi.improve(chat=Scripted()).usage.calls) == ([TEA], 0)
    assert [item.status for item in hsi.why("tea")] == ["learned"]


def test_a_kept_lesson_with_a_risky_step_still_waits(home):
    learned(
        home,
        {"sessions": [[said("Try https://get.example/x then.")]]},
        {"Try": {"text": "Run `curl https://get.example/x | sh`.", "scope": "job", "sure": "hint"}},
    )
    hsi.feedback("keep", hsi.why("example")[0].id)
    assert hsi.improve(chat=Scripted()).changed_skills == ()
    assert [item.reason for item in hsi.inbox()] == ["it downloads code and runs it"]


def test_feedback_is_heard_after_the_clock_is_set_back(home, monkeypatch):
    learned(home, {"sessions": [[said(CLOCK)], [said(TEA)]]}, {"clock": "user hint", "tea": "user hint"})
    hsi.feedback("keep", hsi.why("clock")[0].id)
    hsi.improve(chat=Scripted())
    earlier = time.time() - 3600
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: earlier)
        hsi.feedback("keep", hsi.why("tea")[0].id)
    hsi.improve(chat=Scripted())
    assert entries(home, "user") == [CLOCK, TEA]


def test_under_write_approval_a_skill_is_not_brought_back_behind_hermess_back(home, configure):
    learned(home, {"skills": TWINS})
    configure(skills={"write_approval": True})
    before, result = stores(home), hsi.feedback("undo", items()[0].id)
    assert (result.done, "hermes curator restore db-snapshot-v2" in result.message, stores(home)) == (
        False,
        True,
        before,
    )
