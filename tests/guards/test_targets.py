"""Where a change may write, and what must arrive before its source goes."""

import pytest
from samples import BUILD_BOX, api_key
from turns import lesson, noted, patched, user

from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge, Skill, skill_text
from hsi.guards.check import problems
from hsi.guards.merging import archive, merge
from hsi.guards.transfer import compaction_problems, transfer_problems

FENCE = "```\nt go\n```\n"


def refusal(change, knowledge):
    """The user said all that is added, so that only the place is in question."""
    said = lesson(user("\n".join(edit.added for edit in change.edits)))
    decision = Decision(action="mutate_skill", lesson=said)
    return "; ".join(problems(change, decision, Evidence(kind="conversation"), knowledge))


def created(name="new-job", description="Do it.", body="Do it.\n", **knowledge):
    edit = Edit(place="skill", skill=name, after=skill_text(name, description, body))
    return Change(kind="create", target=f"skill:{name}", edits=[edit]), Knowledge(**knowledge)


def in_file(file, old, new, **skill):
    job = Skill(name="job", body="Go.\n", support={file: old} if file != "SKILL.md" else {}, **skill)
    edit = Edit(place="skill", skill="job", file=file, before=job.files[file], after=job.files[file].replace(old, new))
    return Change(kind="patch", target="skill:job", edits=[edit]), Knowledge(skills=[job])


@pytest.mark.parametrize(
    "change",
    [
        noted(None, "Likes tea."),
        noted(None, "Knows § 5 by heart."),
        noted(None, "The key is in $OPENAI_API_KEY."),
        noted("Likes strong black tea.", "Likes black tea.", limits={"memory": 5, "user": 5}),
        patched("Go.\n", f"Go.\n\n{FENCE}"),
        patched("kubectl get secret db-creds\n", "kubectl get secret db-creds\nWait.\n"),
        patched("Log in to Office365.\n", "Log in to Office365.\nWait.\n"),  # masked on a guess, but not locked
        in_file("references/a.md", "Go.", "Wait."),
        in_file("templates/a.txt", "Go.", "```"),
        created(description="請求書を作る。"),
    ],
)
def test_ordinary_writes_pass(change):
    assert refusal(*change) == ""


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (noted("Likes tea.", "Likes tea."), "unchanged"),
        (noted(None, "Likes tea.", memory=["Likes tea."]), "unchanged"),
        (noted("Likes tea.", "Likes milk.", memory=[]), "changed after"),
        (noted(None, f"The key is {api_key()}"), "secret"),
        (noted(None, "The token is [REDACTED]."), "secret"),
        (noted(None, "Likes tea.\n§\nLikes milk."), "separator"),
        (noted(None, "Likes tea. " * 40), "at most"),
        (noted(None, "Likes tea.", limits={"memory": 5, "user": 5}), "full"),
        (noted(None, "Likes tea.", closed={"memory": "it is off"}), "it is off"),
        (noted(None, "Likes tea.", "external"), "provider"),
        (patched("Go.\n", "Wait.\n", protection="pinned"), "pinned"),
        (patched("Go.\n", "Wait.\n", unwritable={"SKILL.md": "it is not UTF-8"}), "not UTF-8"),
        (patched(f"{api_key()}\n", f"{api_key()}\nWait.\n"), "already holds"),
        (patched("The password I use there: Otter2019\n", "Wait.\n"), "already holds"),
        (patched("Go.\n", "Go.\nsqlcmd -U sa -P otter\n"), "holds a secret"),
        (patched("Go.\n", "Go.\n" + "Wait. " * 400), "at most"),
        (patched("Go.\n" * 25_000, "Go.\n" * 25_001), "limit"),
        (patched(FENCE, "```\nt go\n"), "fence"),
        (in_file("references/a.md", FENCE, "```\nt go\n"), "fence"),
        (in_file("SKILL.md", "name: job", "name: other"), "frontmatter"),
        (created("../up"), "name"),
        (created("New Job"), "name"),
        (created(taken_names=["new-job"]), "taken"),
        (created(skills=[Skill(name="new-job", body="Go.")]), "exists"),
        (created(description="Long. " * 20), "description"),
        (created(body="Wait. " * 1100), "at most"),
        (created(body="```\nt go\n"), "fence"),
    ],
)
def test_other_writes_are_refused(change, problem):
    assert problem in refusal(*change)


def untransferred(change, knowledge):
    return "; ".join(transfer_problems(change, knowledge, change.applied_to(knowledge)))


@pytest.mark.parametrize("entry", [BUILD_BOX, "构建机的端口是2201，产物在/var/forge。"])
def test_an_entry_arrives_whole_before_it_is_removed(entry):
    remove, stored = Edit(place="memory", before=entry), Knowledge(memory=[entry])

    def move(*edits):
        return untransferred(Change(kind="move", target="user", edits=edits), stored)

    def to_skill(body):
        change = Change(kind="memory_to_skill", target="skill:new-job", edits=[*created(body=body)[0].edits, remove])
        return untransferred(change, stored)

    assert move(Edit(place="user", after=entry), remove) == ""
    assert "whole" in move(Edit(place="user", after=entry[:-3]), remove)
    assert "only after" in move(remove, Edit(place="user", after=entry))
    assert to_skill("Port 2201; look in `/var/forge`.") == ""
    assert "whole" in to_skill("Port 2201.")


def test_a_merge_keeps_every_line_and_file():
    kept = Skill(name="ship", body="1. Build.\n", support={"references/a.md": "One."})
    twin = Skill(name="ship-v2", body="1. Build.\n2. 通知する。\n", support={"references/a.md": "Two."}, managed=True)
    knowledge = Knowledge(skills=[kept, twin])
    change = merge(kept, twin, knowledge)
    assert refusal(change, knowledge) == ""
    for file, problem in [("SKILL.md", "通知する"), ("references/merged-a.md", "references/a.md")]:
        edits = tuple(edit for edit in change.edits if edit.archives or edit.file != file)
        assert problem in untransferred(change.model_copy(update={"edits": edits}), knowledge)


@pytest.mark.parametrize(
    ("skill", "beside", "problem"),
    [
        ({"managed": True}, "Go.", ""),
        ({}, "Go.", "hand-written"),
        ({"managed": True, "protection": "pinned"}, "Go.", "pinned"),
        ({"managed": True, "needed_by": ["a cron job names it"]}, "Go.", "cron job"),
        ({"managed": True}, "Load old-job first.", "points to it"),
    ],
)
def test_only_a_skill_that_nothing_needs_is_archived(skill, beside, problem):
    old = Skill(name="old-job", body="Go.", **skill)
    found = refusal(archive(old), Knowledge(skills=[old, Skill(name="other", body=beside)]))
    assert problem in found if problem else found == ""


@pytest.mark.parametrize(
    ("texts", "problem"),
    [
        (["wren: SSH 2201, /var/forge", "wren有8核"], ""),
        (["wren: SSH 2201, /var/forge, 8核", None], ""),
        (["wren: SSH 2201", "wren有8核"], "lose /var/forge"),
        (["wren: SSH 2201, /var/forge", None], "lose 8"),
        (["wren: SSH 2201, /var/forge, 64 GB", "wren有8核"], "64"),
    ],
)
def test_making_room_keeps_every_value_and_adds_none(texts, problem):
    old = [BUILD_BOX, "构建机wren有8个核心。"]
    steps = tuple(Edit(place="memory", before=before, after=after) for before, after in zip(old, texts, strict=True))
    found = "; ".join(compaction_problems(steps, Knowledge(memory=filter(None, texts))))
    assert problem in found if problem else found == ""
