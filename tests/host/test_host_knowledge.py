import json
import os

import pytest

from hsi.domain.change import Change, Edit
from hsi.domain.knowledge import skill_text
from hsi.domain.settings import Settings
from hsi.host.knowledge.skills import read_skills
from hsi.host.knowledge.snapshot import knowledge_mark, read_back, read_for, read_knowledge
from hsi.host.sample import build_home

pytestmark = pytest.mark.hermes


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def add_skill(folder, name=None):
    return write(folder / "SKILL.md", skill_text(name or folder.name, "Does a job.", "1. Do it.\n"))


def protections(**settings):
    return {skill.name: skill.protection for skill in read_skills(Settings(**settings))[0]}


def test_a_sample_home_reads_back_as_its_scenario(home):
    skill = {"name": "a", "description": "When: x", "body": "Go.\n", "managed": True, "files": {"assets/x": "y\r\n"}}
    build_home(home, {"skills": [skill], "memory": ["one", "two"], "user": ["三"]})
    knowledge = read_knowledge(Settings())
    found = knowledge.skill("a")
    assert (found.description, found.managed, found.support) == ("When: x", True, {"assets/x": "y\r\n"})
    assert (knowledge.memory, knowledge.user, knowledge.closed) == (("one", "two"), ("三",), {})


def test_every_kind_of_protection(home, tmp_path, configure):
    from tools import skill_usage

    root = home / "skills"
    for path in ("mine", "agents", "pin", "plan", "shipped", "tools/fetched", "x/twin", "y/twin", ".archive/old"):
        add_skill(root / path)
    add_skill(root / "folder", "other-name")
    add_skill(tmp_path / "team" / "teams")
    (root / "linked").symlink_to(add_skill(tmp_path / "linked").parent)
    (root / "x" / "loop").symlink_to(root)
    (root / "self").symlink_to(root / "self")
    write(root / "latin" / "SKILL.md", b"caf\xe9")
    write(root / ".bundled_manifest", "shipped:0a1b\n")
    write(root / ".hub" / "lock.json", json.dumps({"installed": {"slug": {"install_path": "tools/fetched"}}}))
    configure(skills={"external_dirs": [str(tmp_path / "team")]})
    write(root / ".usage.json", json.dumps({"pin": {"pinned": True}}))
    skill_usage.bump_use("mine")
    write(root / ".usage.json", json.dumps(skill_usage.load_usage() | {"agents": {"created_by": "agent"}}))
    expected = {
        "agents": None,
        "fetched": "hub",
        "latin": "unreadable",
        "linked": "symlinked",
        "mine": None,
        "other-name": "ambiguous",
        "pin": "pinned",
        "plan": "built_in",
        "shipped": "bundled",
        "teams": "external",
        "twin": "ambiguous",
    }
    assert protections() == expected
    assert protections(patch_hand_written=False) == expected | {"mine": "hand_written"}
    assert read_skills(Settings())[1] == ("folder", "old", "tools", "x", "y")
    assert read_knowledge(Settings()).skill("mine").use_count == 1


@pytest.mark.parametrize("file", [".usage.json", ".hub/lock.json"])
@pytest.mark.parametrize("content", [b"{", b"", b"[]", b"\xff", b'{"installed": {"a": 1}, "a": 1}'])
def test_corrupt_telemetry_protects_everything(home, file, content):
    add_skill(home / "skills" / "a")
    write(home / "skills" / file, content)
    assert protections() == {"a": "telemetry_unreadable"}


def test_files_that_hermes_would_damage_are_set_apart(home):
    folder = home / "skills" / "a"
    text = "\ufeff" + skill_text("a", "Job.", "Go.\n").replace("\n", "\r\n")
    write(folder / "SKILL.md", text)
    write(folder / "references" / "ok.md", "fine")
    write(folder / "scripts" / "run.sh", "true").chmod(0o755)
    write(folder / "assets" / "logo", b"\xff")
    write(folder / "assets" / "long", "x" * 100_001)
    write(folder / "README.md", "hello")
    (folder / "assets" / "link").symlink_to(folder / "README.md")
    os.mkfifo(folder / "assets" / "pipe")
    skill = read_knowledge(Settings()).skill("a")
    assert (skill.text, skill.description, skill.support) == (text, "Job.", {"references/ok.md": "fine"})
    reasons = {"scripts/run.sh": "executable", "assets/logo": "UTF-8", "assets/long": "100,000"}
    reasons |= {"README.md": "outside", "assets/link": "symlink", "assets/pipe": "cannot be read"}
    assert {file: reasons[file] in why for file, why in skill.unwritable.items()} == dict.fromkeys(reasons, True)


def test_what_needs_a_skill(home):
    for path in ("listed", "prompted", "prompt", "outer", "outer/inner"):
        add_skill(home / "skills" / path)
    jobs = [{"name": "daily", "skills": ["listed"]}, {"name": "weekly", "prompt": "毎週promptedを使う。"}]
    write(home / "cron" / "jobs.json", json.dumps({"jobs": jobs}))
    assert {skill.name: skill.needed_by for skill in read_skills(Settings())[0] if skill.needed_by} == {
        "listed": ("cron job 'daily' names it",),
        "prompted": ("cron job 'weekly' names it",),
        "outer": ("skills are nested under it",),
    }
    write(home / "cron" / "jobs.json", "{")
    assert "cannot be read" in read_knowledge(Settings()).skill("prompt").needed_by[0]


def test_staleness_follows_the_curators_setting(home, configure):
    usage = {"idle": {"last_used_at": "2020-01-01T00:00:00"}, "marked": {"state": "stale"}}
    usage["revived"] = {"state": "stale", "last_used_at": "2999-01-01T00:00:00+00:00"}
    for name in (*usage, "unknown"):
        add_skill(home / "skills" / name)
    write(home / "skills" / ".usage.json", json.dumps(usage))
    assert [skill.name for skill in read_skills(Settings())[0] if skill.stale] == ["idle", "marked"]
    configure(curator={"stale_after_days": 15_000})
    assert [skill.name for skill in read_skills(Settings())[0] if skill.stale] == ["marked"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"one", {"memory_enabled": False}, "memory.memory_enabled true"),
        (b"caf\xe9", {}, "not UTF-8"),
        ("one\n\n§\n\ntwo", {}, "blank space"),
        ("# Notes\n" + "- a fact\n" * 20, {"memory_char_limit": "100"}, "past its cap of 100"),
    ],
)
def test_a_store_that_takes_no_write_says_why(home, configure, content, options, cause):
    write(home / "memories" / "MEMORY.md", content)
    configure(memory={"provider": "holographic", **options})
    knowledge = read_knowledge(Settings())
    assert cause in knowledge.closed["memory"]
    assert (list(knowledge.closed), knowledge.provider) == (["memory"], "holographic")


def test_the_mark_follows_changes_but_not_use(home):
    from tools import skill_usage

    add_skill(home / "skills" / "a")
    marks = [knowledge_mark()]
    skill_usage.bump_use("a")
    assert knowledge_mark() == marks[0]
    skill_usage.set_pinned("a", True)
    marks.append(knowledge_mark())
    for path in ("skills/a/references/x.md", "memories/USER.md"):
        write(home / path, "new")
        marks.append(knowledge_mark())
    assert len(set(marks)) == 4


def test_reading_for_a_change_sees_all_that_bears_on_it(home):
    from tools import skill_usage

    root = home / "skills"
    for name in ("edited", "pinned", "doubled", "other"):
        add_skill(root / name)
    earlier = read_knowledge(Settings())
    write(root / "edited" / "references" / "new.md", "By hand.")
    skill_usage.bump_use("pinned")
    skill_usage.set_pinned("pinned", True)
    add_skill(root / "elsewhere" / "doubled")
    write(home / "memories" / "MEMORY.md", "A fact.")
    edits = [Edit(place="skill", skill=name, before="a", after="b") for name in ("edited", "pinned")]
    fresh = read_for(Change(kind="patch", target="skill:edited", edits=tuple(edits)), earlier, Settings())
    assert fresh == read_knowledge(Settings())
    assert [skill.protection for skill in fresh.skills] == ["ambiguous", "ambiguous", None, None, "pinned"]
    assert fresh.skill("other") is earlier.skill("other")

    write(root / "edited" / "SKILL.md", skill_text("edited", "Another job.", "1. Stop.\n"))
    assert read_back(edits[0], fresh, Settings()) == read_knowledge(Settings())

    write(root / "other" / "references" / "new.md", "See the skill `edited`.")
    archive = Change(kind="archive", target="skill:edited", edits=(Edit(place="skill", skill="edited", before="a"),))
    assert read_for(archive, fresh, Settings()) == read_knowledge(Settings())
