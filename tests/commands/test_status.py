"""`status` warns of each way in which the loop stops quietly, and of nothing else."""

import json
import time
from datetime import UTC, datetime

import pytest
from samples import record, said, shown, skill

from hsi.commands.report import report
from hsi.commands.setup import setup
from hsi.commands.status import status
from hsi.host.sample import add_chat, build_home
from hsi.observe import journal
from hsi.store.reviewed import Resting, Reviewed, save_reviewed

pytestmark = pytest.mark.hermes


def test_a_new_install_with_old_chats_has_no_warning(home):
    build_home(home, {"sessions": [[said("Hello.")]]})
    assert status().warnings == ()
    setup(schedule=True)
    assert (status().status, len(status().jobs)) == ("ok", 3)


def test_hooks_are_silent_only_when_there_were_chats_to_see(home):
    add_chat(home, [said("Hello.")], at=time.time() - 9000)
    journal.append(home, "user_turn", "chat-1", {}, at=time.time() - 9000)
    assert (status().warnings, "Last event:   2 hours ago" in shown(status())) == ((), True)
    add_chat(home, [said("Anyone there?")])
    assert "hermes plugins enable" in status().warnings[0]


def test_hooks_that_never_fired_since_the_first_run_are_silent_too(home):
    record(home, 5)
    add_chat(home, [said("Hello.")])
    assert "hooks are silent" in status().warnings[0]


@pytest.mark.parametrize(
    ("fields", "remedy"),
    [
        ({"next_run_at": datetime(2020, 1, 1, tzinfo=UTC).isoformat()}, "hermes gateway install"),
        ({"last_status": "error", "last_error": "Script exited\nstderr:\nerror: no model"}, "failed: no model; retry"),
        ({"script": "gone.sh"}, "setup --schedule"),
        ({"next_run_at": "2020-01-01T00:00:00+00:00", "enabled": False}, None),
    ],
)
def test_a_job_in_trouble(home, fields, remedy):
    setup(schedule=True)
    path = home / "cron" / "jobs.json"
    stored = json.loads(path.read_text())
    stored["jobs"][0] |= fields
    path.write_text(json.dumps(stored))
    assert [remedy in warning for warning in status().warnings] == [True] * bool(remedy)


@pytest.mark.parametrize(("sizes", "warns"), [([3, 8, 20], True), ([20, 8, 3], False), ([0, 0, 9], False)])
def test_a_backlog_warns_when_it_keeps_growing(home, sizes, warns):
    for size in sizes:
        record(home, 0, backlog=size)
    assert any("budget.calls" in warning for warning in status().warnings) == warns


def test_the_last_success_is_told_apart_from_the_last_run(home):
    record(home, 50)
    record(home, 3, status="failed", error="the model is down")
    record(home, 1, dry_run=True)
    assert "failed 3 hours ago; last success: 2 days ago" in shown(status())


def test_approvals_waiting_facts_and_health_counts(home):
    build_home(home, {"skills": [skill(description="A description that goes on and on. " * 3)]})
    (home / "pending" / "memory").mkdir(parents=True)
    (home / "pending" / "memory" / "1.json").write_text("{}")
    save_reviewed(home, Reviewed(resting={"a": Resting(at=1, target="user", because="Likes tea.", waits=True)}))
    assert status().health is None
    report()
    for part in ("/memory pending", "No room for:  Likes tea.", "user_char_limit", "1 finding (1 certain, 1 new)"):
        assert part in shown(status())


def test_the_curator_is_meant_to_be_paused_not_disabled(home, configure):
    from agent.curator import set_paused

    assert "`hermes curator pause`" in shown(status())
    set_paused(True)
    assert "turn on run_curator_transitions" in shown(status())
    configure({"run_curator_transitions": True})
    assert ("run_curator_transitions is on" in shown(status()), status().warnings) == (True, ())
    configure(curator={"enabled": False})
    assert "pause it instead" in status().warnings[0]


def test_unreadable_files_are_warnings(home):
    for name in ("state.db", "cron/jobs.json", "self-improvement/evidence/reviewed.json"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("damaged" * 100)
    assert len(status().warnings) == 3


@pytest.mark.parametrize(
    ("config", "keys"),
    [
        ({}, ["memory.nudge_interval", "skills.creation_nudge_interval"]),
        ({"memory": {"nudge_interval": 0}}, ["skills.creation_nudge_interval"]),
        ({"memory": {"memory_enabled": False, "user_profile_enabled": False}}, ["skills.creation_nudge_interval"]),
        ({"memory": {"nudge_interval": "often"}, "skills": {"creation_nudge_interval": 0}}, ["memory.nudge_interval"]),
        ({"memory": {"nudge_interval": 0}, "skills": {"creation_nudge_interval": "0"}}, []),
    ],
)
def test_two_reviewers_are_pointed_out_and_nothing_is_changed(home, configure, config, keys):
    configure(**config)
    before, result = (home / "config.yaml").read_bytes(), status()
    assert result.hermes_review.turn_off == tuple(f"hermes config set {key} 0" for key in keys)
    assert ("paying for two reviewers" in shown(result)) == bool(keys)
    assert (result.warnings, (home / "config.yaml").read_bytes()) == ((), before)


def test_the_commands_shown_turn_hermess_review_off():
    from hermes_cli.config import set_config_value

    for command in status().hermes_review.turn_off:
        set_config_value(*command.split()[-2:])
    assert not status().hermes_review.on


def test_the_reviews_own_switch_counts_only_in_a_hermes_that_has_it(configure, monkeypatch):
    from hermes_cli.config import DEFAULT_CONFIG

    configure(auxiliary={"background_review": {"enabled": False}})
    assert status().hermes_review.on
    monkeypatch.setitem(DEFAULT_CONFIG["auxiliary"]["background_review"], "enabled", True)
    assert not status().hermes_review.on
