"""`report` on a real Hermes home: as JSON, on the terminal and as the daily note."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import ROOT
from samples import BUILD_BOX, FAILURE, FIXED, STUMBLE, WORKS, ran, record, said, shown, skill, stale_home, viewed
from scripted import Scripted

from hsi.commands.improve import improve
from hsi.commands.report import report
from hsi.domain.usage import Usage
from hsi.host.sample import add_chat, build_home
from hsi.reporting.views.files import published
from hsi.reporting.views.markdown import OPENING, markdown
from hsi.store import runs
from hsi.store.reviewed import Resting, Reviewed, save_reviewed
from hsi.surface import cli
from hsi.surface.text import brief_lines_of

pytestmark = pytest.mark.hermes
DAY = 86_400
USED = [viewed("db-snapshot"), ran(WORKS)]


def wait(monkeypatch, days):
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + days * DAY)


@pytest.fixture
def patched(home):
    build_home(home, stale_home())
    improve(chat=Scripted())
    return home


def test_a_change_comes_with_its_cause_diff_rehearsal_and_verdict(patched, capsys):
    add_chat(patched, USED)
    assert cli.main(["report", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    (change,) = result["changes"]
    assert (change["outcome"]["verdict"], change["rehearsal"]["verdict"], len(result["runs"])) == ("held", "passed", 1)
    note = Path(result["daily_path"]).read_text("utf-8")
    for text in (note, shown(report())):
        story = (
            "1 change",
            "--gzip was removed",
            f"+1. Run `{FIXED}`",
            "rehearsal passed",
            "held: failed in 1 of 1 chat before, worked in 1 chat since",
            "tokens (",
        )
        assert [text.index(part) for part in story] == sorted(text.index(part) for part in story)
    from agent.skill_utils import parse_frontmatter

    assert parse_frontmatter(note)[0].items() >= {"changes": 1, "total_held": 1, "runs": 1}.items()


def test_an_older_change_returns_for_the_period_in_which_its_verdict_moves(patched, monkeypatch):
    wait(monkeypatch, 3)
    assert (report().changes, report().verdicts["pending"]) == ((), 1)
    add_chat(patched, USED)
    for _ in range(2):
        assert [(change.earlier, change.outcome.verdict) for change in report().changes] == [(True, "held")]
    wait(monkeypatch, 2)
    assert (report().changes, report().verdicts["held"]) == ((), 1)
    add_chat(patched, [FAILURE])
    result = report()
    assert (result.changes[0].outcome.cause, [need.kind for need in result.needs_user]) == (
        "never_loaded",
        ["recurred"],
    )


def test_a_recurrence_that_was_answered_no_longer_needs_the_user(patched):
    add_chat(
        patched,
        [
            ran("true"),
            viewed("db-snapshot"),
            ran(WORKS, "error: unknown option", 2),
            ran(WORKS.replace("gzip", "zstd")),
        ],
    )
    assert [need.kind for need in report().needs_user] == ["recurred"]
    assert improve(chat=Scripted()).changed_skills
    assert "changed again" in shown(report())
    assert not report().needs_user


def test_a_corrupt_history_leaves_the_saved_verdicts_and_a_notice(patched):
    add_chat(patched, USED)
    report()
    for path in patched.glob("state.db*"):
        path.write_bytes(b"not a database" * 100)
    result = report()
    assert (result.status, result.changes[0].outcome.verdict) == ("ok", "held")
    assert "! verdicts and failures are as last saved: cannot read" in shown(result)


def test_what_needs_the_user_comes_with_its_remedy(home, configure):
    build_home(home, {"memory": ["x" * 3000]})
    configure(memory={"user_profile_enabled": False})
    (home / "pending" / "skills").mkdir(parents=True)
    (home / "pending" / "skills" / "1.json").write_text("{}")
    resting = {
        "a": Resting(at=1, target="user", because="Likes tea.", needs_user=True, waits=True),
        "b": Resting(at=1, target="AGENTS.md", because="Use tabs.", reason="add it yourself", needs_user=True),
        "c": Resting(at=2, target="AGENTS.md", because="No globals.", reason="add it yourself", needs_user=True),
        "d": Resting(at=1, because="Only deferred."),
    }
    save_reviewed(home, Reviewed(resting=resting))
    record(home, 1, aged_out=2)
    result = report()
    assert [need.kind for need in result.needs_user] == [
        "approval",
        "closed_store",
        "aged_out",
        "waiting_fact",
        "decision",
    ]
    for part in ("/skills pending", "split it", "Likes tea.", "No globals.\n    Use tabs.\n    → add it", "budget."):
        assert part in shown(result)


def test_many_findings_of_a_kind_are_one_line_and_can_be_silenced(home, configure):
    wordy = [skill(f"wordy-{n}x", "Text.", description="Does a thing that takes long to say. " * 3) for n in range(200)]
    build_home(home, {"skills": wordy})
    result = report()
    assert len(result.health.findings) == 200
    assert [line for line in shown(result).splitlines() if "wordy" in line] == [
        "  Long description ×200 in wordy-0x, wordy-100x, wordy-101x and 197 more (new)"
    ]
    configure({"silenced": ["long_description"]})
    assert "No findings in 200 skills and memory, 200 silenced" in shown(report())


def test_what_every_prompt_carries(home):
    steps = (
        "To snapshot: run `snapdb dump --out /srv/snaps`, then `snapdb verify --latest`, then `snapdb prune --keep 14`."
    )
    build_home(home, {"memory": [BUILD_BOX, steps], "sessions": [[said("Always use the 24-hour clock.")]]})
    improve(chat=Scripted({"clock": "user", "To snapshot": "procedure"}))
    carried = report().carried
    assert [(use.store, use.used) for use in carried.stores] == [("memory", len(BUILD_BOX)), ("user", 29)]
    assert (carried.new_facts, carried.moved_procedures) == (("Always use the 24-hour clock.",), 1)
    assert 0 < carried.saved_chars < len(steps)


def test_users_text_stays_text(home):
    odd = "[[Note]] ![x](http://a.example/x.png) <b>#tag</b> %%hidden%% `$= code` \x1b[2J"
    build_home(home, stale_home(skills=[skill(body=skill()["body"].replace("Keep 14", "Keep ```` \x1b[2J"))]))
    improve(chat=Scripted())
    save_reviewed(home, Reviewed(resting={"a": Resting(at=1, because=odd, needs_user=True)}))
    result = report()
    note = markdown(result)
    assert r"\[\[Note\]\] !\[x\](http\://a.example/x.png) \<b\>\#tag\</b\> \%\%hidden\%\% \`\$\= code\`" in note
    assert "\n`````diff\n" in note
    assert "[[Note]] ![x]" in shown(result)
    for text in (note, shown(result), result.model_dump_json()):
        assert "\x1b" not in text


def test_the_digest_compares_the_day_with_the_one_before(home):
    record(home, 30, action_summary={"defer": 1, "skip": 9})
    record(home, 5, action_summary={"apply": 2, "defer": 3, "skip": 4}, candidates=5, usage=Usage(calls=3))
    record(home, 4, action_summary={"apply": 7}, candidates=7, dry_run=True, usage=Usage(calls=1, input_tokens=1500))
    record(home, 2, status="failed", error="the model is down")
    *lines, path = map(str, brief_lines_of(published(report())))
    assert lines[1:] == [
        "2 runs (1 failed, 1 dry run): 2 real changes from 5 candidates",
        "defer 3 (+2), skip 4 (-5), block 0 (same), against the 24 hours before; 4 model calls, 1,500 tokens",
        "! the last run failed: the model is down",
    ]
    assert Path(path.removeprefix("Note: ")).is_file()


def test_only_our_own_old_notes_expire(home):
    folder = Path(published(report()).daily_path).parent
    kept = {"2020-01-01.md": OPENING, "self-improvement-2020-01-02.md": "My own words."}
    for name, text in (kept | {"self-improvement-2020-01-01.md": OPENING}).items():
        (folder / name).write_text(text)
    week, day = (Path(published(report(since_hours=hours)).daily_path).name for hours in (168, 24))
    assert sorted(path.name for path in folder.iterdir()) == sorted([*kept, week, day])


def test_run_lines_are_bounded_and_old_ones_are_not_parsed(home, monkeypatch):
    monkeypatch.setattr(runs, "MAX_BYTES", 3000)
    for days_ago in reversed(range(50)):
        record(home, days_ago * 24)
    assert sum(path.stat().st_size for path in (home / "self-improvement" / "ledgers").iterdir()) < 7000
    assert len(runs.read_runs(home)) >= 10
    parsed, parse = [], runs.RunLine.model_validate_json
    monkeypatch.setattr(runs.RunLine, "model_validate_json", lambda line: parsed.append(line) or parse(line))
    assert (len(runs.read_runs(home, time.time() - 1.5 * DAY)), len(parsed)) == (2, 5)


@pytest.mark.parametrize("hours", ["0", "nan", "inf"])
def test_a_senseless_period_is_wrong_usage(hours):
    assert cli.main(["report", "--since-hours", hours]) == 2


def test_neither_view_imports_dspy_and_status_scans_nothing(home):
    build_home(home, stale_home(sessions=[STUMBLE]))
    script = """
import sys
from hsi.surface.cli import main
assert main(["status"]) == 0
assert not {"hsi.host.history.sessions", "hsi.host.knowledge.skills", "hsi.health.skills", "jinja2"} & set(sys.modules)
assert main(["report"]) == 0
assert not {"dspy", "litellm"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
