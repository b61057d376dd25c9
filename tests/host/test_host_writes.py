import pytest

from hsi.domain.change import Edit
from hsi.domain.knowledge import skill_text
from hsi.domain.settings import Settings
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.host.knowledge.writes import pending_approvals, write_memory, write_skill_file
from hsi.host.sample import build_home

pytestmark = pytest.mark.hermes

ENTRIES = ("Port 80.", "Port 80. Also 443.", "Uses zsh.")
OLD = skill_text("a", "Job.", "Go.\n")


@pytest.fixture(autouse=True)
def sample(home):
    build_home(home, {"skills": [{"name": "a", "description": "Job.", "body": "Go.\n"}], "memory": ENTRIES})


def entry(before=None, after=None):
    return Edit(place="memory", before=before, after=after)


def skill(after, file="SKILL.md", name="a"):
    return Edit(place="skill", skill=name, file=file, before=OLD, after=after)


def stored():
    return read_knowledge(Settings()).memory


@pytest.mark.parametrize("file", ["SKILL.md", "references/notes.md"])
def test_a_skill_file_is_stored_byte_for_byte(home, file):
    text = "\ufeff" + skill_text("a", "Job.", "\tcd C:\\temp  \nNo final newline").replace("\n", "\r\n")
    assert write_skill_file(skill(text, file)).status == "written"
    assert (home / "skills" / "a" / file).read_bytes() == text.encode()


@pytest.mark.parametrize(
    "edit", [skill("no frontmatter"), skill(None), skill("x", "./SKILL.md"), skill("x", "../x"), skill(OLD, name="b")]
)
def test_a_bad_skill_edit_is_refused(home, edit):
    written = write_skill_file(edit)
    assert (written.status, bool(written.message)) == ("refused", True)
    assert (home / "skills" / "a" / "SKILL.md").read_text() == OLD


def test_hermes_raising_or_lacking_the_tool_is_reported(home, monkeypatch):
    (home / "skills" / "a" / "SKILL.md").write_bytes(b"\xff")
    assert write_skill_file(skill(OLD)).status == "failed"
    monkeypatch.delattr("tools.skill_manager_tool.skill_manage")
    assert "'patch' is off" in write_skill_file(skill(OLD)).message


def test_memory_edits_singly_and_as_a_batch():
    assert write_memory("memory", [entry("Uses zsh.", "Uses fish.")]).status == "written"
    assert write_memory("memory", [entry(ENTRIES[1]), entry(ENTRIES[0]), entry(after="New.")]).status == "written"
    assert stored() == ("Uses fish.", "New.")


@pytest.mark.parametrize("bad", [entry("zsh"), entry("Port 80."), entry(after="a\n§\nb"), entry(ENTRIES[2], " ")])
def test_one_unsafe_edit_refuses_the_whole_batch(bad):
    assert write_memory("memory", [entry(after="New."), bad]).status == "refused"
    assert stored() == ENTRIES


def test_a_full_store_takes_only_a_removal(configure):
    configure(memory={"memory_char_limit": 20})
    assert write_memory("memory", [entry(after="New.")]).status == "full"
    assert write_memory("memory", [entry("Uses zsh.")]).status == "written"
    assert stored() == ENTRIES[:2]


def test_a_write_held_for_approval_is_staged(home, configure):
    configure(memory={"write_approval": True}, skills={"write_approval": True})
    assert write_memory("memory", [entry(after="New.")]).status == "staged"
    assert write_skill_file(skill(OLD + "More.\n")).status == "staged"
    assert (pending_approvals(), stored()) == (2, ENTRIES)
