"""A skill whose files a cron job uses is not archived. The jobs are made by Hermes."""

import json

import pytest
from samples import skill, skill_file
from scripted import Scripted

from hsi.commands.improve import improve
from hsi.host.cron.jobs import CronJobs
from hsi.host.sample import build_home

pytestmark = pytest.mark.hermes


def add_job(home, scripts=None, **fields):
    from cron.jobs import create_job, use_cron_store

    (home / "scripts").mkdir(exist_ok=True)
    for name, text in (scripts or {}).items():
        (home / "scripts" / name).write_text(text)
    with use_cron_store(home):
        create_job("Report.", "every 1h", name="nightly", script=next(iter(scripts or {}), None), **fields)


def through_a_link(home):
    (home / "work").symlink_to(home / "skills" / "backup" / "scripts")
    add_job(home, workdir=str(home))
    jobs = home / "cron" / "jobs.json"  # as edited by hand, since Hermes resolves the link
    jobs.write_text(jobs.read_text().replace(f'"{home}"', f'"{home}/work"'))


@pytest.mark.parametrize(
    ("prepare", "stays"),
    [
        (lambda home: add_job(home, {"a.sh": "python $HERMES_HOME/skills/backup/scripts/run.py"}), True),
        (lambda home: add_job(home, {"a.py": 'run(HOME / "skills" / "backup" / "scripts")'}), True),
        (lambda home: add_job(home, {"a.sh": ". ./b.sh", "b.sh": "cd ../skills/backup; . a.sh"}), True),
        (lambda home: add_job(home, {"a.py": "import paths", "paths.py": "DIR = '../skills/backup'"}), True),
        (lambda home: add_job(home, workdir=str(home / "skills" / "backup")), True),
        (through_a_link, True),
        (lambda home: add_job(home, {"a.sh": "echo the backup is done"}, workdir=str(home)), False),
    ],
)
def test_a_stale_skill_stays_while_a_job_uses_its_files(home, prepare, stays):
    build_home(home, {"skills": [skill("backup", managed=True, files={"scripts/run.py": "print(1)\n"})]})
    usage = home / "skills" / ".usage.json"
    usage.write_text(json.dumps({"backup": json.loads(usage.read_text())["backup"] | {"state": "stale"}}))
    prepare(home)
    improve(chat=Scripted())
    assert skill_file(home, "backup").exists() == stays


def test_a_missing_script_protects_nothing(home):
    add_job(home, {"a.sh": "cd skills/backup"})
    (home / "scripts" / "a.sh").unlink()
    assert CronJobs(home).needing("backup") == []
