"""Create, merge, archive, move and compact, through Hermes's real tools."""

import json

import pytest
from samples import (
    BUILD_BOX,
    FAILS,
    FIXED,
    OLD,
    WORKS,
    api_key,
    entries,
    said,
    skill,
    skill_file,
    stale_home,
    stores,
    viewed,
)
from scripted import Scripted, replacing

from hsi.commands.improve import improve
from hsi.domain.errors import UsageError
from hsi.host.knowledge import provider
from hsi.host.sample import build_home
from hsi.store.ledger import Ledger
from hsi.store.reviewed import read_reviewed

pytestmark = pytest.mark.hermes

PROCEDURE = "To renew the weekly certificate: 1) run `certo renew --wait 90`; 2) run `certo install --reload caddy`."
DICTATED = {"sessions": [[said(PROCEDURE)]]}
REDIS = "The staging Redis listens on port 6391."
TWINS = [
    skill("db-snapshot", files={"references/notes.md": "Ours.\n"}),
    skill(
        "db-snapshot-v2",
        "# db-snapshot-v2\n\n1. Run `snapdb lock --wait 30`.\n2. Read references/notes.md.\n",
        managed=True,
        files={"references/notes.md": "Theirs.\n", "templates/job.yaml": "keep: 7\n"},
    ),
]


def usage(home):
    return json.loads((home / "skills" / ".usage.json").read_text())


def age(home):
    old = {name: record | {"created_at": "2020-01-01T00:00:00+00:00"} for name, record in usage(home).items()}
    (home / "skills" / ".usage.json").write_text(json.dumps(old))


def test_a_dictated_procedure_becomes_a_skill_that_the_curator_ages(home):
    build_home(home, DICTATED)
    assert improve(chat=Scripted({"renew": "job"})).changed_skills == ("weekly-job",)
    assert PROCEDURE in skill_file(home, "weekly-job").read_text()
    assert usage(home)["weekly-job"]["created_by"] == "agent"
    assert improve(chat=Scripted()).usage.calls == 0


def test_a_new_skill_holds_no_step_that_nobody_gave(home):
    build_home(home, DICTATED)
    result = improve(chat=Scripted({"renew": "job"}, body=f"{PROCEDURE} Then run `certo purge --all`."))
    assert (result.changed_skills, result.decisions[0].bucket) == ((), "block")


def test_a_new_skill_is_never_named_like_a_category(home):
    build_home(home, DICTATED)
    (home / "skills" / "weekly-job").mkdir()
    result = improve(chat=Scripted({"renew": "job"}))
    assert result.changed_skills == ()
    assert any("is taken" in decision.reason for decision in result.decisions)


def test_a_merge_keeps_steps_and_files_rewrites_references_and_archives_last(home):
    build_home(home, {"skills": [*TWINS, {**skill("deploy", "First use db-snapshot-v2.\n"), "description": "Ship."}]})
    result = improve(chat=Scripted())
    assert result.changed_skills == ("db-snapshot", "deploy", "db-snapshot-v2")
    text = skill_file(home).read_text()
    assert all(part in text for part in (OLD, "`snapdb lock --wait 30`", "Read references/merged-notes.md"))
    folder = skill_file(home).parent
    files = ("references/notes.md", "references/merged-notes.md", "templates/job.yaml")
    assert [(folder / file).read_text() for file in files] == ["Ours.\n", "Theirs.\n", "keep: 7\n"]
    assert "First use db-snapshot." in skill_file(home, "deploy").read_text()
    assert (home / "skills" / ".archive" / "db-snapshot-v2" / "SKILL.md").exists()
    assert improve(chat=Scripted()).status == "nothing_new"


def cron_job(home):
    (home / "cron").mkdir(exist_ok=True)
    jobs = [{"id": name, "name": "nightly", "skills": [name]} for name in ("db-snapshot", "db-snapshot-v2")]
    (home / "cron" / "jobs.json").write_text(json.dumps({"jobs": jobs}))


def nested(home):
    (skill_file(home, "db-snapshot-v2").parent / "inner").mkdir()
    skill_file(home, "db-snapshot-v2/inner").write_text("---\nname: inner\ndescription: Other.\n---\nText.\n")


@pytest.mark.parametrize(
    ("more", "prepare", "reason"),
    [
        ([], cron_job, "cron job 'nightly' names it"),
        ([], nested, "nested"),
        ([{**skill("guide", "See db-snapshot-v2.", pinned=True), "description": "Help."}], None, "protected skill guide points to it"),
        ([], lambda home: (home / "skills" / ".usage.json").unlink(), "`archivable`"),
        ([], lambda home: (home / "skills/db-snapshot-v2/templates/job.yaml").chmod(0o755), "executable"),
    ],
)  # fmt: skip
def test_what_is_still_needed_is_not_merged_away_and_the_reason_is_given(home, more, prepare, reason):
    build_home(home, {"skills": [*TWINS, *more]})
    if prepare:
        prepare(home)
    before = stores(home)
    (decision,) = improve(chat=Scripted()).decisions
    assert (decision.bucket, decision.needs_user, stores(home)) == ("defer", True, before)
    assert reason in decision.reason


def test_a_setting_lets_a_hand_written_skill_be_merged(home, configure):
    build_home(home, {"skills": [TWINS[0], {**TWINS[1], "managed": False}]})
    assert improve(chat=Scripted()).changed_skills == ()
    configure({"archivable": ["db-snapshot-v2"]})
    assert "db-snapshot-v2" in improve(chat=Scripted()).changed_skills


def test_at_most_two_skills_are_archived_in_a_run(home):
    build_home(home, {"skills": [skill(name, f"About {name}.", managed=True) for name in ("ant", "bee", "cat", "dog")]})
    age(home)
    result = improve(chat=Scripted())
    assert (len(result.changed_skills), result.backlog) == (2, 2)
    assert len(list((home / "skills" / ".archive").iterdir())) == 2


def test_a_paused_curators_transitions_run_only_when_asked_and_never_in_a_dry_run(home, configure):
    build_home(home, {"skills": [skill(managed=True)]})
    age(home)
    (home / "skills" / ".curator_state").write_text('{"paused": true}')
    assert improve(chat=Scripted(option="skip")).curator_transitions == {}
    configure({"run_curator_transitions": True})
    assert improve(dry_run=True, chat=Scripted()).curator_transitions == {}
    assert improve(chat=Scripted()).curator_transitions == {"db-snapshot": "archived"}


def test_a_patch_reaches_a_support_file_and_keeps_its_line_ends(home):
    steps = f"Steps:\r\n\r\n```sh\r\n{OLD}\r\n```\r\n"
    build_home(home, stale_home(skills=[skill(body="See references/steps.md.", files={"references/steps.md": steps})]))
    improve(chat=Scripted())
    assert (home / "skills/db-snapshot/references/steps.md").read_bytes() == steps.replace(OLD, FIXED).encode()


def test_of_a_long_skill_the_model_sees_the_relevant_section(home, configure):
    body = "".join(f"Filler line {n} about nothing.\n" for n in range(2000)) + "- Check the `snapdb verify` checksum.\n"
    chat = [viewed("db-snapshot"), said("Always compare the snapdb checksum twice.")]
    build_home(home, {"skills": [skill(body=body)], "sessions": [chat]})
    model = Scripted({"checksum": "job"})
    configure({"context_tokens": 6000})
    improve(chat=model)
    assert skill_file(home).read_text().endswith("checksum.\n- Always compare the snapdb checksum twice.\n")
    assert max(len(question.user) for question in model.asked) < 8000


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (skill(body=f"`{OLD}`\n" + "x " * 51_000), "100,000"),
        (skill(body="Run scripts/go.sh.", files={"scripts/go.sh": f"{FAILS}\n"}), "executable"),
        (skill(body=f"`{OLD}` with {api_key()}"), "secret"),
    ],
)
def test_what_cannot_be_written_faithfully_is_not_written(home, given, reason):
    build_home(home, stale_home(skills=[given]))
    for script in home.glob("skills/*/scripts/*"):
        script.chmod(0o755)
    before = stores(home)
    assert reason in " ".join(d.reason for d in improve(chat=Scripted()).decisions if d.bucket in ("defer", "block"))
    assert stores(home) == before


def test_a_misplaced_entry_moves_once_and_never_bounces_back(home):
    build_home(home, {"user": ["Prefers tea.", REDIS], "memory": ["Likes plain words."]})
    improve(chat=Scripted({"Redis": "machine"}))
    assert (set(entries(home, "user")), entries(home)) == ({"Prefers tea.", "Likes plain words."}, [REDIS])
    assert improve(chat=Scripted({"Redis": "user"})).usage.calls == 0
    move = Ledger(home).episodes()[0].change
    assert [edit.after is None for edit in move.edits] == [False, True]


def test_an_unclear_entry_stays(home):
    build_home(home, {"user": [REDIS]})
    result = improve(chat=Scripted({"Redis": "machine"}, option="defer"))
    assert (result.action_summary["defer"], entries(home, "user")) == (1, [REDIS])


def test_plain_markdown_is_edited_without_losing_the_rest(home):
    text = f"# Notes\n\n- {BUILD_BOX}\n- Likes plain words.\n\nThe office closes at 18:00."
    build_home(home, {"memory": [text], "sessions": [[said("SSH on wren moved to port 2290.")]]})
    types = {"moved": "machine", "Likes": "user"}
    improve(chat=Scripted(types, WriteEntry=replacing("wren", BUILD_BOX.replace("2201", "2290"))))
    assert entries(home) == [text.replace("2201", "2290").replace("- Likes plain words.\n", "")]
    assert entries(home, "user") == ["- Likes plain words."]


def test_plain_markdown_past_its_cap_is_put_to_the_user(home):
    build_home(home, {"memory": ["Words. " * 400 + "End."], "sessions": [[said("The NAS is at /srv/nas.")]]})
    result = improve(chat=Scripted({"NAS": "machine"}))
    assert any(d.needs_user and "memory_char_limit" in d.reason for d in result.decisions)


@pytest.mark.parametrize(
    ("other", "problem", "left"),
    [
        ("Staging Redis listens on port 6391", "repeats", ["Staging Redis listens on port 6391"]),
        ("The staging Redis now listens on port 7000.", "outdated", ["The staging Redis now listens on port 7000."]),
        ("The staging Redis listens on port 7000.", "disagrees", None),
        ("The staging Redis listens on port 7000.", "repeats", None),
    ],
)
def test_a_pair_of_entries_is_settled_unless_a_value_is_in_doubt(home, other, problem, left):
    build_home(home, {"memory": [REDIS, other]})
    first = lambda question: problem if question.key == "m1" else None  # noqa: E731
    improve(chat=Scripted(problem=first, other="m2", WriteEntry=replacing("6391", "")))
    assert entries(home) == (left or [REDIS, other])


def test_a_procedure_moves_into_a_skill_exactly_as_previewed(home):
    build_home(home, {"memory": [BUILD_BOX, PROCEDURE]})
    preview = improve(dry_run=True, chat=Scripted({"renew": "procedure"}))
    assert [move.target for move in preview.memory_to_skill_preview] == ["skill:weekly-job"]
    result = improve(from_run=preview.artifact_path)
    assert (result.usage.calls, result.changed_skills, entries(home)) == (0, ("weekly-job",), [BUILD_BOX])
    assert [(change.before, change.after) for change in result.changed_memories] == [(PROCEDURE, None)]
    assert PROCEDURE in skill_file(home, "weekly-job").read_text()
    assert improve(from_run=preview.artifact_path).action_summary["apply"] == 0
    with pytest.raises(UsageError, match="real run"):
        improve(from_run=result.artifact_path)


def test_a_preview_is_refused_where_its_source_changed_or_a_guard_now_objects(home):
    build_home(home, stale_home(memory=[PROCEDURE]))
    preview = improve(dry_run=True, chat=Scripted({"renew": "procedure"}))
    (home / "memories" / "MEMORY.md").write_text(PROCEDURE.replace("90", "120"))
    (home / "skills" / ".usage.json").write_text('{"db-snapshot": {"pinned": true}}')
    before = stores(home)
    assert [d.bucket for d in improve(from_run=preview.artifact_path).decisions] == ["block", "defer"]
    assert stores(home) == before


def full_home(home, configure, **memory):
    stored = [BUILD_BOX, "The office printer queue is currently named inkwell."]
    build_home(home, {"memory": stored, "sessions": [[said("The NAS is at /srv/nas.")]]})
    configure(memory={"memory_char_limit": 150, **memory})
    return stored


def test_a_full_store_is_compacted_without_losing_a_fact(home, configure):
    full_home(home, configure)
    shorter = "Build box wren: SSH port 2201, artefacts in /var/forge."
    improve(chat=Scripted({"NAS": "machine"}, CompactStore={"edits": [{"entry": "m1", "text": shorter}]}))
    assert (entries(home)[0], entries(home)[-1]) == (shorter, "The NAS is at /srv/nas.")


@pytest.mark.parametrize("text", ["", "Build box wren."])
def test_a_fact_that_finds_no_room_waits_even_after_its_chat_is_gone(home, configure, text):
    stored = full_home(home, configure)
    model = Scripted({"NAS": "machine"}, CompactStore={"edits": [{"entry": "m1", "text": text}]})
    improve(chat=model)
    assert entries(home) == stored
    assert [item.because for item in read_reviewed(home).resting.values() if item.waits] == [
        "“The NAS is at /srv/nas.”"
    ]
    (home / "state.db").unlink()
    configure(memory={"memory_char_limit": 2200})
    improve(chat=model)
    assert entries(home) == [*stored, "The NAS is at /srv/nas."]
    assert not read_reviewed(home).resting


def test_a_full_store_overflows_into_the_real_holographic_provider(home, configure):
    stored = full_home(home, configure, provider="holographic")
    result = improve(chat=Scripted({"NAS": "machine"}))
    assert ([change.store for change in result.changed_memories], entries(home)) == (["external"], stored)
    assert provider.recall("holographic", "Where is the NAS?") == ("The NAS is at /srv/nas.",)


def test_the_planner_is_shown_what_the_provider_already_holds(home, configure):
    build_home(home, {"sessions": [[said("The NAS is at /srv/nas.")]]})
    configure(memory={"provider": "holographic"})
    provider.remember("holographic", "The NAS is mounted at /srv/nas.")
    model = Scripted({"NAS": "machine"}, option="skip")
    assert improve(chat=model).changed_memories == ()
    assert model.of("PlanChange")[0]["earlier"]["e1"]["stored"] == "The NAS is mounted at /srv/nas."


def test_the_background_reviews_writes_are_counted(home):
    from hsi.observe import journal

    build_home(home, stale_home(skills=[skill(body=f"Run `{WORKS}`.")]))
    write = {"call_id": "r1", "tool": "skill_manage", "args": {"name": "db-snapshot"}, "ok": True}
    journal.append(home, "skill_write", "chat-1", write | {"origin": "background_review"})
    result = improve(chat=Scripted(edits=[]))
    assert (result.changed_skills, result.proof.background_review_writes) == ((), 1)
