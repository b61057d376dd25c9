"""`setup --schedule`, and its jobs under Hermes's real cron."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import PLUGIN, ROOT
from samples import FIXED, shown, skill_file, stale_home
from scripted import Scripted

from hsi.commands.setup import setup
from hsi.commands.status import status
from hsi.domain.errors import HsiError, UsageError
from hsi.host.sample import build_home
from hsi.surface import cli, dispatch

pytestmark = pytest.mark.hermes


def jobs(home):
    return json.loads((home / "cron" / "jobs.json").read_text())["jobs"]


def output(home, job):
    return max((home / "cron" / "output" / job.id).glob("*.md")).read_text("utf-8").partition("---\n")[2].strip()


def test_three_script_only_jobs_are_made_once(home):
    assert [job.state for job in setup(schedule=True).jobs] == ["created"] * 3
    assert [(job.state, job.script_state) for job in setup(schedule=True).jobs] == [("exists", "current")] * 3
    assert [(job["name"], job["schedule"]["expr"], job["no_agent"], job["deliver"]) for job in jobs(home)] == [
        ("self-improvement-autonomous-maintenance", "10 */3 * * *", True, "local"),
        ("self-improvement-calibrate", "0 3 * * *", True, "local"),
        ("self-improvement-digest", "0 8 * * *", True, "local"),
    ]


def test_a_check_writes_nothing(home):
    build_home(home, {})
    setup(check=True)  # Hermes lays out its own folders when its configuration is first read
    before = set(home.rglob("*"))
    assert [job.state for job in setup(check=True, schedule=True).jobs] == ["missing"] * 3
    assert set(home.rglob("*")) == before


def test_the_users_changes_are_kept_and_our_scripts_follow_a_moved_python(home, monkeypatch):
    from cron.jobs import pause_job, update_job

    first, second, third = setup(schedule=True).jobs
    pause_job(first.id)
    update_job(second.id, {"name": "nightly", "schedule": "0 4 * * *"})
    Path(third.script).write_text(Path(third.script).read_text() + "# mine\n")
    monkeypatch.setattr("sys.executable", "/moved/python")
    assert [(job.state, job.schedule, job.script_state) for job in setup(schedule=True).jobs] == [
        ("paused", "10 */3 * * *", "written"),
        ("exists", "0 4 * * *", "written"),
        ("exists", "0 8 * * *", "edited"),
    ]
    assert len(jobs(home)) == 3


def test_a_job_that_hermes_drops_fails_setup(monkeypatch):
    monkeypatch.setattr("cron.jobs.create_job", lambda **job: {})
    result = setup(schedule=True)
    assert (result.status, "is not there" in result.problems[0]) == ("failed", True)


@pytest.mark.parametrize(("limit", "setting", "minutes"), [(3600, 150, 50), (3600, 20, 20), (36_000, 150, 150)])
def test_a_scheduled_calibration_ends_before_cron_kills_it(configure, monkeypatch, limit, setting, minutes):
    configure({"calibration": {"minutes": setting}}, cron={"script_timeout_seconds": limit})
    given = []
    monkeypatch.setattr(dispatch, "call_calibrate", lambda args, progress: given.append(args.minutes) or status())
    assert (cli.main(["calibrate", "--scheduled"]), given) == (0, [minutes])


def test_the_jobs_run_through_hermes_cron(home, server, hermes, configure):
    build_home(home, stale_home(), server.base_url, "fake")
    configure({"calibration": {"calls": 1}})
    server.respond = Scripted()
    maintenance, calibration, digest = made = setup(schedule=True).jobs
    (home / "scripts" / "json.py").write_text("raise SystemExit('a script of the user was imported')")
    (home / "profiles" / "other").mkdir(parents=True)
    (home / "active_profile").write_text("other")
    for job in made:
        hermes("--profile", "default", "cron", "run", job.id, env={"PATH": "/usr/bin:/bin"})
    assert [job["last_status"] for job in jobs(home)] == ["ok"] * 3, jobs(home)
    assert FIXED in skill_file(home).read_text()
    assert "Reviewed: apply 1" in output(home, maintenance)
    assert "Insufficient evidence" in output(home, calibration)
    assert "1 run (1 calibration): 1 real change from 1 candidate" in output(home, digest)
    for job in made:
        lines = output(home, job).splitlines()
        assert len(lines) <= 8
        assert Path(lines[-1].partition(": ")[2]).is_file()


def test_a_failed_step_fails_the_job_and_the_report_is_still_written(home, hermes):
    build_home(home, stale_home())
    hermes("cron", "run", setup(schedule=True).jobs[0].id)
    (warning,) = [warning for warning in status().warnings if "maintenance failed" in warning]
    assert "hermes model" in warning
    assert list((home / "self-improvement" / "daily").glob("*.md"))


def test_a_script_works_on_the_profile_that_holds_it_whatever_its_path(tmp_path, monkeypatch):
    first, clone = (tmp_path / "it's $a home" / "profiles" / name for name in ("first", "clone"))
    build_home(first, {})
    monkeypatch.setenv("HERMES_HOME", str(first))
    script = Path(setup(schedule=True).jobs[2].script).relative_to(first)
    shutil.copytree(first, clone)
    (clone / "plugins").mkdir(exist_ok=True)
    (clone / "plugins" / PLUGIN).symlink_to(ROOT)
    done = subprocess.run(["bash", clone / script], capture_output=True, text=True)
    assert f"Note: {clone}" in done.stdout, done.stderr


def test_each_job_says_what_it_may_cost(configure):
    from cron.jobs import update_job

    configure({"budget": {"calls": 7, "tokens": 9000}, "calibration": {"calls": 30}})
    maintenance, calibration, digest = (result := setup(schedule=True)).jobs
    assert "7 model calls and 9,000 tokens a run, so 72,000 tokens a day" in shown(result)
    assert ("30 model calls" in calibration.cost, "no model" in digest.cost) == (True, True)
    update_job(maintenance.id, {"schedule": "0 * * * *"})
    assert "a day" not in setup(schedule=True).jobs[0].cost


def test_a_job_ends_quietly_only_if_the_plugin_was_disabled_or_removed(home, hermes, configure):
    script = setup(schedule=True).jobs[2].script

    def ending():
        done = subprocess.run(["bash", script], capture_output=True, text=True)
        return done.returncode, done.stdout

    (home / "config.yaml").write_text("plugins: [broken")
    assert ending()[0] == 1
    (home / "config.yaml").write_text(f"plugins: {{disabled: [{PLUGIN}]}}")
    assert ending() == (0, "")
    (home / "config.yaml").write_text(f"plugins: {{enabled: [{PLUGIN}]}}")
    (home / "plugins" / PLUGIN).unlink()
    assert ending() == (0, "")


def test_unschedule_removes_our_jobs_and_scripts_and_nothing_of_the_users(home):
    from cron.jobs import create_job, pause_job, update_job

    first, second, third = setup(schedule=True).jobs
    pause_job(first.id)
    update_job(second.id, {"name": "nightly"})
    Path(third.script).write_text(Path(third.script).read_text() + "# mine\n")
    create_job(prompt="Water the plants.", schedule="0 9 * * *", name="plants")
    assert "Would remove self-improvement-digest" in shown(setup(unschedule=True, check=True))
    assert (len(jobs(home)), len(list((home / "scripts").iterdir()))) == (4, 3)
    assert f"Kept your own {third.script}" in shown(setup(unschedule=True))
    assert [job["name"] for job in jobs(home)] == ["plants"]
    assert list((home / "scripts").iterdir()) == [Path(third.script)]
    assert "No job was scheduled" in shown(setup(unschedule=True))


def test_a_wrong_setting_keeps_nobody_from_leaving(home, configure):
    setup(schedule=True)
    configure({"no_such_setting": 1})
    assert (cli.main(["setup", "--unschedule"]), jobs(home)) == (0, [])


def test_a_job_that_hermes_does_not_remove_keeps_its_script(monkeypatch):
    made = setup(schedule=True).jobs
    monkeypatch.setattr("cron.jobs.remove_job", lambda job_id: False)
    with pytest.raises(HsiError, match="still there"):
        setup(unschedule=True)
    assert all(Path(job.script).is_file() for job in made)


@pytest.mark.parametrize("other", ["schedule", "install"])
def test_unschedule_stands_alone(other):
    with pytest.raises(UsageError, match="cannot be combined"):
        setup(unschedule=True, **{other: True})


def test_the_scripts_of_the_first_release_are_refreshed(home):
    shutil.copytree(ROOT / "tests/compat/frozen/home/scripts", home / "scripts")
    assert [job.script_state for job in setup(schedule=True).jobs] == ["written"] * 3
