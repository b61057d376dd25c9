"""The report tells the user what they can do, in words that work, and stops once they have done it."""

import re
import time

import pytest
from samples import FAILURE, FIXED, OLD, entries, said, shown, skill, skill_file, stale_home, viewed
from scripted import Scripted, bearing

import hsi
from hsi.domain.outcome import ReviewWrite
from hsi.host.sample import add_chat, build_home
from hsi.reporting.review import review_views
from hsi.reporting.views.html import html
from hsi.reporting.views.markdown import markdown

pytestmark = pytest.mark.hermes
CLOCK, TEA = "Always use the 24-hour clock.", "I drink green tea."
WARN = "Always warn me first."


def views():
    result = hsi.report()
    return shown(result), markdown(result), html(result)


def offered(verb, *texts):
    """The one id that all these texts give with the verb."""
    found = [set(re.findall(rf"/self-improvement {verb} ([0-9a-f]{{8}})\b", text)) for text in texts]
    assert len(found[0]) == 1 and found == found[:1] * len(texts), found
    return found[0].pop()


def needs():
    return [need.kind for need in hsi.report().needs_user]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_change_gives_its_file_and_the_words_that_undo_it(home):
    build_home(home, stale_home())
    run, before = shown(hsi.improve(chat=Scripted())), views()
    assert all("/.hermes/skills/db-snapshot/SKILL.md" in view for view in before)
    id = offered("undo", run, *before)
    assert hsi.feedback("undo", id).done
    assert [(c.outcome.verdict, c.undo, c.remains) for c in hsi.report().not_held] == [("reverted", "", ())]
    edit(skill_file(home), OLD, FIXED)
    assert f"in the file now: 1. Run `{FIXED}`" in views()[0]


def test_no_undo_is_offered_that_would_fail(home):
    build_home(home, stale_home())
    hsi.improve(chat=Scripted())
    edit(skill_file(home), "1. Run", "1. First run")
    assert [("/self-improvement undo" in view, "changed since" in view) for view in views()] == [(False, True)] * 3


@pytest.mark.parametrize("dry_run", [False, True])
def test_every_view_names_a_waiting_change_until_it_is_answered(home, dry_run):
    build_home(home, {"sessions": [[said(CLOCK)]]}, settings={"review": "risky" if dry_run else "always"})
    run = shown(hsi.improve(dry_run=dry_run, chat=Scripted({"clock": "user"})))
    assert hsi.feedback("accept", offered("accept", run, shown(hsi.status()), *views())).done
    assert (entries(home, "user"), needs(), hsi.status().inbox) == ([CLOCK], [], ())


@pytest.mark.parametrize(
    ("kind", "option", "dry_run"),
    [("user hint", "skip", False), ("user", "skip", False), ("user", "defer", False), ("user", "defer", True)],
)
def test_a_lesson_that_was_not_learned_is_quoted_and_can_be_kept(home, kind, option, dry_run):
    build_home(home, {"sessions": [[said(TEA)]]})
    texts = [shown(hsi.improve(dry_run=dry_run, chat=Scripted({"tea": kind}, option=option))), *views()]
    assert all(TEA in text for text in texts)
    assert hsi.feedback("keep", offered("keep", *texts)).done
    assert hsi.report().not_learned == ()
    hsi.improve(chat=Scripted())
    assert entries(home, "user") == [TEA]


@pytest.mark.parametrize("how", ["reject", "unpin", "by hand"])
def test_a_pinned_skills_lesson_gives_the_steps_and_goes_once_one_is_taken(home, how):
    build_home(home, {"skills": [skill(pinned=True)], "sessions": [[viewed("db-snapshot"), said(WARN)]]})
    run, (need,) = shown(hsi.improve(chat=Scripted({"warn": "job"}))), hsi.report().needs_user
    assert "`hermes curator unpin db-snapshot`" in need.remedy
    assert need.remedy.endswith(f"SKILL.md: {WARN}")
    if how == "reject":
        assert hsi.feedback("reject", offered("reject", run, *views())).done
    elif how == "unpin":
        edit(home / "skills" / ".usage.json", '"pinned": true', '"pinned": false')
    else:
        edit(skill_file(home), "3. Keep", f"{WARN}\n3. Keep")
    assert needs() == []


@pytest.mark.parametrize("how", ["reject", "by hand"])
def test_a_suggestion_for_soul_md_goes_once_it_is_dealt_with(home, how):
    build_home(home, {"sessions": [[said("You are called Pip.")]]})
    id = offered("reject", shown(hsi.improve(chat=Scripted({"Pip": "persona"}))), shown(hsi.status()), *views())
    hsi.feedback("reject", id) if how == "reject" else (home / "SOUL.md").write_text("# Me\n\nYou are called Pip!\n")
    assert (needs(), hsi.status().suggestions) == ([], ())


def test_a_full_memory_and_a_broken_reference_need_the_user(home, configure):
    broken = skill(body="# Invoices\n\nRun `python scripts/export.py` in this skill.\n", files={"scripts/a.py": ""})
    build_home(home, {"skills": [broken], "memory": ["x" * 2180]})
    full, reference = hsi.report().needs_user
    assert (full.what, "2,180 of 2,200" in full.because[0]) == ("MEMORY.md is nearly full", True)
    assert ("scripts/export.py" in reference.because[0], "SKILL.md:8" in reference.because[0]) == (True, True)
    configure({"silenced": ["broken_reference", "store_nearly_full"]})
    assert needs() == []


def test_saying_it_again_leads_the_report_and_names_the_entry(home):
    build_home(home, {"sessions": [[said(CLOCK)]]})
    hsi.improve(chat=Scripted({"clock": "user"}))
    add_chat(home, [said("No am and pm, I told you.")])
    hsi.improve(chat=Scripted(bearings=bearing("said_again", "I told you", "clock"), option="skip"))
    result = hsi.report()
    (need,) = result.needs_user
    assert (need.what, need.because[0]) == ("A change to USER.md did not hold", CLOCK)
    assert re.search("as a model reads it; you had to say it again: “.*I told you", need.because[1])
    assert re.match(r"You had to repeat yourself 1 time in \d chats? this week, as a model reads", shown(result))
    assert html(result).index("<b>1 time</b>") < html(result).index("Needs you")
    edit(home / "memories" / "USER.md", "clock.", "clock, never am.")
    assert needs() == []


def test_a_recurrence_no_longer_needs_a_user_who_has_edited_the_skill(home):
    build_home(home, stale_home())
    hsi.improve(chat=Scripted())
    add_chat(home, [FAILURE], at=time.time())
    assert needs() == ["recurred"]
    time.sleep(0.05)  # file times are coarser than the clock
    edit(skill_file(home), "Take a snapshot", "Dump or take a snapshot")
    assert (needs(), len(hsi.report().not_held)) == ([], 1)


def test_an_objection_is_not_reverted_while_its_text_stands(home):
    build_home(home, stale_home())
    hsi.improve(chat=Scripted())
    add_chat(home, [said("Undo your change to db-snapshot.")])
    usage = home / "skills" / ".usage.json"
    usage.write_text('{"db-snapshot": {"pinned": true}}')  # so that no run can restore it
    hsi.improve(chat=Scripted(bearings=bearing("undo", "Undo your change", "c1")))
    result = hsi.report()
    assert (result.verdicts["reverted"], "objected to is still there" in shown(result)) == (0, True)
    usage.write_text("{}")
    assert hsi.feedback("undo", offered("undo", shown(result))).done
    assert (hsi.report().verdicts["reverted"], needs()) == (1, [])


def test_what_hermess_review_added_is_shown_with_its_tidying(home):
    build_home(home, {})
    writes = [
        ReviewWrite(at=1, target="skill:idle", text="Steps nobody read.", chars=900, created=True),
        ReviewWrite(at=2, target="skill:used", text="Useful.", chars=50, loaded=True),
        ReviewWrite(at=3, target="user", text="Likes tea.", chars=50),
    ]
    archive = hsi.Change(
        kind="archive", target="skill:idle", edits=[{"place": "skill", "skill": "idle", "before": "x"}]
    )
    result = hsi.report().model_copy(update={"review": tuple(review_views(writes, {"3fa9c2d1aa": archive}))})
    for view in (shown(result), markdown(result), html(result)):
        assert "3 additions, 1,000 characters: 1 never loaded, 0 repeating" in view
        assert (
            view.index("Steps nobody read.") < view.index("/self-improvement accept 3fa9c2d1") < view.index("Useful.")
        )
