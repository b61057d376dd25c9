"""Turns, lessons and changes as values, for tests that need no Hermes home."""

import json

import dspy

from hsi.domain.change import Change, Edit
from hsi.domain.knowledge import Knowledge, Skill
from hsi.domain.lesson import Lesson
from hsi.domain.transcript import Transcript, Turn
from hsi.lm.engine import chat_lm
from hsi.modules.program import SelfImprovement

NOON = 1_781_524_800  # 15 June 2026
DAY = 86_400


def user(text):
    return Turn(speaker="user", text=text)


def assistant(text):
    return Turn(speaker="assistant", text=text)


def other(text):
    return Turn(speaker="other", text=text)


def ok(command, output="ok", **more):
    return Turn(speaker="tool", tool="terminal", call=command, text=output, shell=True, **more)


def failed(command, output="error"):
    return ok(command, output, failed=True)


def tool(name, output, failed=False, **args):
    return Turn(speaker="tool", tool=name, call=json.dumps(args, ensure_ascii=False), text=output, failed=failed)


def chat(*turns, day=0, **more):
    """Its turns are a second apart, and its day names it."""
    dated = [turn.model_copy(update={"at": NOON + day * DAY + n}) for n, turn in enumerate(turns)]
    return Transcript(**{"id": f"chat-{day}", "turns": dated} | more)


def lesson(*turns, **more):
    """Stated if the user speaks in it, and then in their words."""
    words = [turn.text for turn in turns if turn.speaker == "user"]
    usual = {"text": " ".join(words), "scope": "job", "sure": "stated" if words else "shown", "quotes": words}
    return Lesson(**usual | {"turns": chat(*turns).turns, "at": NOON} | more)


def noted(before, after, store="memory", **knowledge):
    """A change to one entry, and the knowledge that it is made against."""
    kind = "add" if before is None else "replace" if after else "remove"
    change = Change(kind=kind, target=store, edits=[Edit(place=store, before=before, after=after)])
    return change, Knowledge(**({store: [before]} if before else {}) | knowledge)


def patched(before, after, **skill):
    """The same for a skill's body."""
    old, new = (Skill(name="job", description="Do the job.", body=body, **skill) for body in (before, after))
    edit = Edit(place="skill", skill="job", before=old.text, after=new.text)
    return Change(kind="patch", target="skill:job", edits=[edit]), Knowledge(skills=[old])


def learn(model, *chats, upkeep=(), past=None, **knowledge):
    with dspy.context(lm=chat_lm(model)):
        return SelfImprovement().learn(chats, Knowledge(**knowledge), upkeep, past)


def buckets(result):
    return [proposal.bucket for proposal in result.proposals]
