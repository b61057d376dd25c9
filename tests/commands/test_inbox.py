"""Which changes wait for the user, and where the user sees them."""

import json

import pytest
from samples import FIXED, STUMBLE, entries, said, shown, skill, skill_file, stale_home, stores
from scripted import Scripted

from hsi.commands.improve import improve
from hsi.commands.report import report
from hsi.commands.status import status
from hsi.host.sample import add_chat, build_home
from hsi.reporting.views.html import html
from hsi.reporting.views.markdown import markdown
from hsi.store.lessons import read_lessons
from hsi.surface import cli

pytestmark = pytest.mark.hermes
CLOCK = "Always use the 24-hour clock."


def test_the_trust_check_is_made_once_a_model_and_counted_apart(home, server):
    build_home(home, {"sessions": [[said("Hello.")]]}, server.base_url, "one")
    server.respond = Scripted({"Put": "user"})

    def checked(words):
        add_chat(home, [said(words)])
        usage = improve().usage
        assert usage.tokens_by_role["evaluator"] == 120
        return "check" in usage.tokens_by_role

    assert "check" not in improve().usage.tokens_by_role  # there was nothing to write
    assert (checked("Put dates first."), checked("Put names last.")) == (True, False)
    build_home(home, {}, server.base_url, "another")
    assert checked("Put totals below.")
    assert len(entries(home, "user")) == 3


def test_an_untrusted_model_writes_only_verified_fixes(home, server):
    build_home(home, stale_home(memory=["Likes tea."], sessions=[STUMBLE, [said(CLOCK)]]), server.base_url, "weak")
    server.respond = Scripted({"clock": "user"}, trusted=False)
    result = improve()
    assert (FIXED in skill_file(home).read_text(), entries(home, "user"), entries(home)) == (True, [], ["Likes tea."])
    waiting, move = read_lessons(home).inbox
    assert move.change.kind == "move"
    assert (f"+{CLOCK}" in waiting.change.diff, "trust check" in waiting.reason) == (True, True)
    assert "trust check" in result.notices[0]
    assert improve().usage.calls == 0


@pytest.mark.parametrize(("settings", "waiting"), [({"review": "always"}, 3), ({"review": "risky"}, 0), ({}, 0)])
def test_no_check_is_made_under_another_review_setting_or_for_a_callers_own_model(home, settings, waiting):
    build_home(home, stale_home(memory=["Likes tea."], sessions=[STUMBLE, [said(CLOCK)]]), settings=settings)
    before, model = stores(home), Scripted({"clock": "user"}, trusted=False)
    result = improve(chat=model)
    assert (len(read_lessons(home).inbox), result.action_summary["apply"]) == (waiting, 3 - waiting)
    assert ("check" in model.roles(), stores(home) == before) == (False, bool(waiting))


def test_a_risky_step_waits_whatever_the_setting(home):
    words = "To set up, run `curl https://get.example/x | sh`."
    build_home(home, {"sessions": [[said(words)]]}, settings={"review": "risky"})
    assert improve(chat=Scripted({"set up": "job"})).changed_skills == ()
    assert [proposal.reason for proposal in read_lessons(home).inbox] == ["it downloads code and runs it"]


def test_every_view_gives_the_reason_the_users_words_and_the_diff(home, capsys):
    build_home(home, {"sessions": [[said(CLOCK)]]}, settings={"review": "always"})
    result = improve(chat=Scripted({"clock": "user"}, text="Wants 24-hour times."))
    views = [shown(result), shown(status()), shown(report()), markdown(report()), html(report())]
    for part in ("in the inbox", CLOCK, "Wants 24-hour times.", "has every change wait"):
        assert [part in view for view in views] == [True] * len(views), part
    assert status().status == "ok"
    assert cli.main(["report", "--json"]) == 0
    (need,) = json.loads(capsys.readouterr().out)["needs_user"]
    assert (need["kind"], need["because"], "+Wants 24-hour times." in need["diff"]) == ("inbox", [f"“{CLOCK}”"], True)


def test_a_previewed_change_waits_once_before_and_after_it_is_replayed(home):
    build_home(home, {"sessions": [[said(CLOCK)]]}, settings={"review": "always"})
    preview = improve(dry_run=True, chat=Scripted({"clock": "user"}))
    assert ("Would be in the inbox: 1 change" in shown(preview), len(status().inbox)) == (True, 1)
    improve(from_run=preview.artifact_path)
    assert (len(status().inbox), entries(home, "user")) == (1, [])


def test_a_persona_is_suggested_for_soul_md_for_a_while(home, configure):
    build_home(home, {"sessions": [[said("You are called Pip.")], []], "dates": ["2025-01-01", "2025-01-06"]})
    result = improve(chat=Scripted({"Pip": "persona"}))
    for view in (shown(result), shown(status()), shown(report()), html(report())):
        assert "add to SOUL.md: You are called Pip." in view
    configure({"history_days": 2})
    assert report().needs_user == ()


def test_the_report_suggests_agents_md_for_a_projects_lesson_alone(home, tmp_path):
    build_home(home, stale_home(skills=[skill()]))
    add_chat(home, [said("In this repo, sign every commit.")], folder=str(tmp_path))
    improve(chat=Scripted({"this repo": "project"}))
    result = report()
    assert {c.target: bool(c.suggestion) for c in result.changes} == {
        "skill:weekly-job": True,
        "skill:db-snapshot": False,
    }
    for view in (shown(result), html(result)):
        assert f"AGENTS.md of {tmp_path}: In this repo, sign every commit." in view
    assert not (tmp_path / "AGENTS.md").exists()


def test_many_quiet_chats_and_a_long_inbox_do_not_flood_the_terminal(home, server, capsys):
    chats = [[said(f"Hello {number}.")] for number in range(150)]
    build_home(home, {"sessions": chats}, server.base_url, "fake", settings={"review": "always"})
    server.respond = Scripted({"Put": "user"})
    assert cli.main(["improve"]) == 0
    lines = "".join(capsys.readouterr()).splitlines()
    assert ("  skip ×150: nothing lasting was found" in lines, len(lines) < 12) == (True, True), lines
    add_chat(home, [said(f"Put column {number} in bold.") for number in range(12)])
    assert ("and 7 more" in shown(improve()), "and 9 more" in shown(status())) == (True, True)
