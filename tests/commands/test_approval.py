"""Hermes's `write_approval`: what we stage is answered through Hermes's own slash commands."""

import json

import pytest
from samples import FIXED, OLD, entries, said, skill, skill_file, stale_home
from scripted import Scripted, replacing
from test_library import PROCEDURE, REDIS

from hsi.commands.improve import improve
from hsi.domain.settings import Settings
from hsi.host.knowledge.patches import strict_patches
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.host.knowledge.writes import pending_approvals
from hsi.host.sample import build_home
from hsi.store.ledger import Ledger
from hsi.store.lessons import read_lessons
from hsi.store.staged import read_staged

pytestmark = pytest.mark.hermes


@pytest.fixture
def gated(home, configure):
    def gated(scenario, queues=("skills", "memory")):
        build_home(home, scenario)
        configure(**{queue: {"write_approval": "enabled"} for queue in queues})

    return gated


def answer(queue, words="approve all"):
    from hermes_cli.write_approval_commands import handle_pending_subcommand
    from tools.memory_tool import load_on_disk_store

    return handle_pending_subcommand(queue, words.split(), memory_store=load_on_disk_store())


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return path.read_text()


def test_an_approved_patch_keeps_what_was_written_meanwhile_and_gets_its_episode(home, gated):
    gated(stale_home())
    reason = improve(chat=Scripted()).decisions[0].reason
    (id,) = [item.id for staged in read_staged(home) for item in staged.pending]
    assert f"/skills approve {id}" in reason
    assert FIXED in answer("skills", f"diff {id}")
    theirs = rewrite(skill_file(home), "Keep 14 snapshots.", "Keep 30 snapshots.\n4. Tell Ann.")
    answer("skills", f"approve {id}")
    assert skill_file(home).read_text() == theirs.replace(OLD, FIXED)
    for _ in range(2):
        improve(chat=Scripted())
    (episode,) = Ledger(home).episodes()
    assert episode.change.inverse(read_knowledge(Settings())).edits[0].after == theirs
    assert (read_staged(home), pending_approvals()) == ((), 0)


def test_approval_fails_where_the_same_words_were_changed_meanwhile(home, gated):
    gated(stale_home())
    improve(chat=Scripted())
    theirs = rewrite(skill_file(home), "--gzip", "--gzip9")
    assert "Failed" in answer("skills")
    assert skill_file(home).read_text() == theirs


def test_a_rejected_write_gets_no_episode_and_is_not_staged_again(home, gated):
    gated(stale_home())
    improve(chat=Scripted())
    answer("skills", "reject all")
    improve(chat=Scripted())
    assert (Ledger(home).episodes(), read_staged(home), pending_approvals()) == ([], (), 0)


def test_the_same_write_is_staged_once(home, gated):
    gated(stale_home())
    preview = improve(dry_run=True, chat=Scripted()).artifact_path
    for _ in range(2):
        improve(from_run=preview)
    assert "Approved 1 " in answer("skills")
    improve(chat=Scripted())
    assert len(Ledger(home).episodes()) == 1


def test_an_edit_with_no_safe_patch_waits_in_the_inbox(home, gated):
    gated(stale_home())
    skill_file(home).write_bytes(skill_file(home).read_bytes().replace(b"\n", b"\r\n"))
    improve(chat=Scripted())
    assert (len(read_lessons(home).inbox), pending_approvals()) == (1, 0)


@pytest.mark.parametrize(
    ("meanwhile", "left", "episodes"),
    [("Leeds.", "I live in York.", 1), ("Leeds. I work in Hull.", "I live in Leeds. I work in Hull.", 0)],
)
def test_an_entry_is_replaced_only_if_it_has_not_grown(home, gated, meanwhile, left, episodes):
    gated({"user": ["I live in Leeds."], "sessions": [[said("I live in York.")]]})
    model = Scripted({"I live in": "user"}, WriteEntry=replacing("Leeds"))
    improve(chat=model)
    assert "replace “I live in Leeds.” with “I live in York.”" in answer("memory", "pending")
    rewrite(home / "memories" / "USER.md", "Leeds.", meanwhile)
    answer("memory")
    improve(chat=model)
    assert (entries(home, "user"), len(Ledger(home).episodes())) == ([left], episodes)


@pytest.mark.parametrize("queues", [("skills", "memory"), ("skills",), ("memory",)])
def test_a_procedure_leaves_memory_only_after_its_skill_is_there(home, gated, queues):
    gated({"memory": [PROCEDURE]}, queues)
    for _ in range(3):
        improve(chat=Scripted({"renew": "procedure"}))
        assert pending_approvals() <= 1
        answer("memory")
        assert entries(home) or skill_file(home, "weekly-job").exists()
        answer("skills")
    assert (entries(home), sum(len(episode.change.edits) for episode in Ledger(home).episodes())) == ([], 2)
    assert json.loads((home / "skills" / ".usage.json").read_text())["weekly-job"]["created_by"] == "agent"


def test_a_move_takes_two_approvals(home, gated):
    gated({"user": [REDIS]})
    seen = []
    for _ in range(3):
        improve(chat=Scripted({"Redis": "machine"}))
        answer("memory")
        seen.append((entries(home, "user"), entries(home)))
    assert seen == [([REDIS], [REDIS]), ([], [REDIS]), ([], [REDIS])]


BODY = skill()["body"] + "\n## Pitfalls\n\n- The disk fills on Sundays.\n- Never run two at once.\n- Ask Ann first.\n"


@pytest.mark.parametrize(
    "after",
    [
        BODY + "- Tell Bob afterwards.\n",
        BODY.replace("2. Verify", "   It takes an hour.\n2. Verify"),
        BODY.replace("- Never run two at once.\n", ""),
        BODY.replace("Never run two at once.", "Take the lock before you start."),
        BODY.replace(OLD, FIXED).replace("--latest", "--all").replace("Sundays", "Mondays"),
    ],
)
def test_wherever_someone_writes_meanwhile_no_patch_erases_it(after):
    from tools.fuzzy_match import fuzzy_find_and_replace

    def approved(text):
        for patch in patches:
            text = fuzzy_find_and_replace(text, patch.old, patch.new)[0]
        return text

    patches = strict_patches(BODY, after)
    assert approved(BODY) == after
    for at in range(len(BODY) + 1):
        for theirs in ("§", "\n- § is new.\n"):
            assert "§" in approved(BODY[:at] + theirs + BODY[at:])


def test_lines_that_hermes_would_match_loosely_get_no_patch():
    assert strict_patches(BODY, BODY.partition("## Pitfalls")[0]) is None


def test_an_edit_keeps_the_files_mode(home):
    build_home(home, stale_home())
    skill_file(home).chmod(0o664)
    assert improve(chat=Scripted()).changed_skills
    assert skill_file(home).stat().st_mode & 0o777 == 0o664
