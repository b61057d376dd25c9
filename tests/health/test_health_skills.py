"""The scan of skills in a real Hermes home, its ledgers, and the notice."""

import datetime
import json
import subprocess
import sys
import time

import pytest
from conftest import ROOT
from samples import api_key, stores

from hsi.commands.health import last_scan, scan, verified_dates
from hsi.domain.knowledge import skill_text
from hsi.host.notice import notice_wanted
from hsi.host.runtime import hermes_home
from hsi.host.settings import load_settings
from hsi.observe.notice import notice_hook
from hsi.text.frontmatter import declaration, repaired

pytestmark = pytest.mark.hermes

BROKEN = "See references/gone.md."
DECLARED = """dependencies:
  scripts: [here.py, scripts/gone.py]
  references: [https://example.com/a.md]
  models:
    - acme/old-1.5
    - x-ai/grok-3
    - unheard-of
  cron_jobs:
    - job_id: aaaaaaaaaaaa
    - job_id: bbbbbbbbbbbb
    - job_id: cccccccccccc
    - Nightly
"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def add(home, name, body="Steps.", yaml="", folder=None, description="Does a job."):
    return write(home / "skills" / (folder or name) / "SKILL.md", skill_text(name, description, body, yaml))


def findings(home):
    return scan(home, load_settings()).findings


def test_declared_dependencies_are_checked_and_repaired(home, configure):
    configure({"retired_models": ["old-1.5 -> new-2", {"model": "other"}]})
    path = add(home, "ship", yaml=DECLARED)
    write(path.parent / "scripts" / "here.py", "")
    jobs = [{"id": "a" * 12, "state": "completed", "enabled": False}, {"id": "b" * 12, "enabled": False}, {"id": "d", "name": "nightly"}]  # fmt: skip
    write(home / "cron" / "jobs.json", json.dumps({"jobs": jobs}))
    before, found = stores(home), findings(home)
    assert stores(home) == before
    assert [(one.kind, one.line, one.replacement) for one in found if one.certain and one.editable] == [
        ("broken_reference", 5, ""),
        ("retired_model", 8, "acme/new-2"),
        ("retired_model", 9, ""),
        ("finished_cron_job", 12, ""),
        ("inactive_cron_job", 13, ""),
        ("missing_cron_job", 14, ""),
    ]
    for one in found:
        write(path, repaired(path.read_text(), one) or path.read_text())
    assert [one.reference for one in findings(home)] == ["x-ai/grok-3", "b" * 12]
    write(home / "cron" / "jobs.json", "{torn")
    assert [one.kind for one in findings(home)] == ["retired_model"]


def test_ordinary_oddities_are_no_findings(home):
    head = "\ufeff---\nname: win\ndescription: >-\n  数据库\n  备份\nversion: 1.0\ndependencies: [requests, a.b]\n---\n步骤\n"
    write(home / "skills" / "win" / "SKILL.md", head.replace("\n", "\r\n"))
    (home / "skills" / "win" / "loop").symlink_to(home / "skills")
    add(home, "odd", yaml="lifecycle: [1]\nplatforms: 3\ndependencies: {scripts: {a: b}, models: [[1], null]}\n")
    body = "Run `ask --model acme/m-2`, then scripts/go.sh."
    made = add(home, "made", body, declaration(body, datetime.date(2030, 1, 2), ["scripts/go.sh"]))
    write(made.parent / "scripts" / "go.sh", "")
    health = scan(home, load_settings())
    assert (health.findings, health.skills_checked) == ((), 3)
    assert "  models:\n    - 'acme/m-2'\n" in made.read_text()
    assert health.index_chars == len("    - win: 数据库 备份\n    - made: Does a job.\n")


@pytest.mark.parametrize(
    ("content", "kind", "line"),
    [
        (b"---\nname: caf\xe9\n---\n", "unreadable_skill", 1),
        ("", "unreadable_frontmatter", 1),
        ("# Only a title\n", "unreadable_frontmatter", 1),
        ("---\nname: bad\ndescription: Use when: asked\n---\nx", "unreadable_frontmatter", 3),
        ("---\nname: bad\ndescription: x\ncreated: 2030-13-45\n---\nx", "unreadable_frontmatter", 1),
    ],
)
def test_one_bad_skill_is_one_finding(home, content, kind, line):
    add(home, "good")
    path = write(home / "skills" / "bad" / "SKILL.md", content)
    assert [(one.kind, one.path, one.line) for one in findings(home)] == [(kind, str(path), line)]


def test_the_library_as_a_whole(home):
    for name in ("sync_v1", "sync_v2", "sync_v3", "python-3.11", "python-3.12"):
        add(home, name)
    add(home, "twin", folder="a/twin"), add(home, "twin", folder="b/twin"), add(home, "alias", folder="real")
    add(home, "wordy", description="x" * 61), add(home, "fits", description="字" * 60)
    for name in ("old", "idle"):
        add(home, name, yaml="lifecycle:\n  status: deprecated\n")
    usage = {"old": {"last_used_at": datetime.datetime.now(datetime.UTC).isoformat()}, "wordy": {"pinned": True}}
    write(home / "skills" / ".usage.json", json.dumps(usage))
    found = findings(home)
    assert len({one.id for one in found}) == len(found)
    assert [(one.skill, one.kind, one.editable) for one in found] == [
        ("alias", "name_mismatch", False),
        ("old", "deprecated_in_use", True),
        ("sync_v3", "versioned_siblings", True),
        ("twin", "duplicate_name", False),
        ("twin", "duplicate_name", False),
        ("wordy", "long_description", False),
    ]


def test_findings_age_keep_their_ids_and_can_be_silenced(home, configure, monkeypatch):
    add(home, "a", BROKEN), add(home, "b")
    assert scan(home, load_settings(), save=False).findings
    assert not (home / "self-improvement").exists()
    start, (first,) = time.time(), findings(home)
    clean = verified_dates(home)
    assert list(clean) == ["b"]
    monkeypatch.setattr(time, "time", lambda: start + 3 * 3600)
    add(home, "a", f"\n\n{BROKEN}"), add(home, "b", BROKEN)
    assert [one.new for one in findings(home)] == [True, True]
    monkeypatch.setattr(time, "time", lambda: start + 25 * 3600)
    new, old = findings(home)
    assert (new.skill, new.new, old.id, old.new, old.line) == ("b", True, first.id, False, first.line + 2)
    assert verified_dates(home) == clean
    for rule, left in (
        (first.id, 1),
        ("a", 1),
        ("a:broken_reference", 1),
        ("broken_reference", 0),
        ("a:cold_entry", 2),
    ):
        configure({"silenced": [rule]})
        assert (len(findings(home)), last_scan(home).silenced) == (left, 2 - left)


def test_no_secret_reaches_a_finding_or_a_ledger(home):
    add(home, "a", f"See references/{api_key()}.md.", f"dependencies:\n  cron_jobs: [{api_key()}]\n")
    write(home / "memories" / "MEMORY.md", f"The key is {api_key()}.")
    assert len(findings(home)) == 2
    assert not any(api_key() in file.read_text() for file in (home / "self-improvement").rglob("*.json"))


def test_the_notice_needs_the_setting_and_a_certain_finding(home, configure):
    def view(name, tool="skill_view"):
        return notice_hook(hermes_home, notice_wanted)(
            tool_name=tool, result=json.dumps({"success": True, "name": name})
        )

    add(home, "a", BROKEN), add(home, "b", description="x" * 70)
    configure({"skill-notice": "yes"})
    assert view("a") is None  # no scan yet
    findings(home)
    assert "references/gone.md" in json.loads(view("a"))["health_notice"]
    assert view("b") is view("a", "terminal") is None
    configure({})
    assert view("a") is None


def test_hermes_hands_the_notice_to_the_agent(home, configure, hermes):
    add(home, "a", BROKEN)
    configure({"skill_notice": True}, plugins={"enabled": ["hermes-self-improvement"]})
    findings(home)
    script = "import model_tools; print(model_tools.handle_function_call('skill_view', {'name': 'a'}))"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    viewed = json.loads(done.stdout.splitlines()[-1])
    assert "references/gone.md" in viewed["health_notice"]
    assert BROKEN in viewed["content"]
