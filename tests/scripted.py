"""A scripted model for every kernel. It proves mechanics, never quality.

    improve(chat=Scripted({"24-hour": "user", "NAS": "machine hint"}))    # in this process
    server.respond = Scripted()                                           # through the real CLI

The first argument maps a piece of text to what that text is.
- In a user's turn, the whole turn is a lesson: "user", "machine", "project", "job" or "persona", stated unless
  " hint" follows. A dict gives any fields of the lesson instead: {"scope": "user", "text": "Eats meat."}.
- In a stored entry, it is the entry's type: "user_pref", "procedure" and so on. A scope stands for its usual type.

With no script:
    FindLessons    a shown lesson for each failed call that a like call follows: "`A` fails; `B` works."
    ReviewEntries  every entry is in the right store, unless it starts with "Prefers" or "Likes"; no problems
    ResolveTarget  the skill that gives the failed command, else one that was loaded, else memory or a new skill
    PlanChange     the first option; `same_as` names what has the same text
    WriteEntry     adds the lesson's text            CompactStore   no edits
    PatchSkill     replaces the failed command, else appends the lesson
    DraftSkill     the lesson as the body            DescribeSkill  DESCRIPTION
    JudgeChange    accepts                           NextCommand    the skill's first step that has not been run
The trust check is answered rightly whatever the script says; with `trusted=False` it accepts every change.

Keywords override answers, with a value or a function of the `Question`. None from a function means the default.
    verdict="reject", bearings=[...]        an output, of whichever kernel has it
    option="defer", resolution=..., skill=..., same_as=..., problem=..., other=...
                                            a field of each plan, target or finding; `question.item` is the one at hand
    text="Eats meat."                       the text of the default edit
    PatchSkill={"edits": [...]}             outputs of one kernel; a string is sent as the whole reply
    WriteEntry=replacing("vegetarian")      rewrites the entry that holds those words
    bearings=bearing("undo", "put it back", "c1")

`model.asked` holds each `Question`; `model.kernels()`, `model.roles()` and `model.of("PlanChange")` sum it up.
"""

import functools
import json
import re
from dataclasses import dataclass, replace

from hsi.calibration.cases import load_cases
from hsi.compat import lesson_in
from hsi.domain.chat import ChatReply
from hsi.domain.decision import Decision
from hsi.modules.rehearsal import NextCommand
from hsi.resources import data_path
from hsi.signatures import KERNELS
from hsi.text import shell

DESCRIPTION = "Run the weekly job."
NEW_SKILL = "weekly-job"
_ROLES = {kernel: role for role, jobs in KERNELS.items() for kernel in jobs.values()} | {NextCommand: "stand_in"}
_TYPES = {"user": "user_pref", "machine": "environment_fact", "job": "procedure", "project": "project_rule"}
_SCOPES = {kind: scope for scope, kind in _TYPES.items()} | {"iron_rule": "machine"}


def parse_inputs(text):
    """The reverse of `render_inputs`, which leaves empty values out."""
    levels = [{}]
    for line in filter(None, text.split("\n")):
        depth = len(line) - len(line.lstrip(" "))
        del levels[depth + 1 :]
        if found := re.fullmatch(r' *(.*?): (["\[{].*|-?[\d.]+|true)', line):
            levels[-1][found[1]] = json.loads(found[2])
        else:
            levels.append(levels[-1].setdefault(line.strip().removesuffix(":"), {}))
    return levels[0]


@dataclass
class Question:
    kernel: str  # "other" for a prompt that is none of ours
    role: str
    system: str
    user: str
    inputs: dict
    key: str = ""  # the id of the item at hand
    item: object = None

    @classmethod
    def of(cls, messages):
        system, user = messages[0]["content"], messages[-1]["content"]
        kernel = next((kernel for kernel in _ROLES if system.startswith(kernel.instructions)), None)
        if not kernel:
            return cls("other", "other", system, user, {})
        return cls(kernel.__name__, _ROLES[kernel], system, user, parse_inputs(user))

    def __getitem__(self, name):
        """An input; one that was left out reads as an empty dict."""
        return self.inputs.get(name, {})

    def turns(self):
        """For each chat, its new turns as (number, label, text). A tool's text is [call, result]."""
        for chat in self["chats"].values():
            named = [(*key.split(" ", 1), text) for key, text in chat.items() if key[0].isdigit()]
            yield [(int(number), label, text) for number, label, text in named if "(read before)" not in label]


def replacing(words, text=None, retired=()):
    """For WriteEntry: the entry that holds `words` becomes `text`, or the lesson. "" removes it."""

    def answer(question):
        key = next((key for key, entry in question["entries"].items() if words in entry), None)
        new = question["lesson"]["text"] if text is None else text
        return key and {"edits": [{"entry": key.split()[0], "text": new}], "retired": list(retired)}

    return answer


def bearing(how, words, stored):
    """For `bearings`: each turn that holds `words` bears on `stored`, which is an id or a piece of the item's text."""

    def answer(question):
        keys = [key for key, text in question["stored"].items() if stored == key or stored in text][:1]
        numbers = [number for turns in question.turns() for number, _, text in turns if words in str(text)]
        return [{"stored": key, "how": how, "turn": number, "words": words} for key in keys for number in numbers]

    return answer


class Scripted:
    def __init__(self, texts=None, trusted=True, **answers):
        self.texts, self.trusted, self.answers, self.asked = texts or {}, trusted, answers, []

    def __call__(self, request):
        """As a `Chat`, or as the loopback server's `respond`."""
        if isinstance(request, dict):
            return self.reply(request["messages"])
        return ChatReply(self.reply(request.messages), "scripted", input_tokens=100, output_tokens=10)

    def reply(self, messages):
        question = Question.of(messages)
        if question.kernel == "JudgeChange" and (good := _in_the_seed(question)) is not None:
            self.asked.append(replace(question, role="check"))
            return json.dumps(_judged("accept" if good or not self.trusted else "reject"))
        self.asked.append(question)
        whole = self._given(question.kernel, question, {})
        if isinstance(whole, str):
            return whole
        return json.dumps(self._scripted(question, _DEFAULTS[question.kernel](self, question)) | whole)

    def kernels(self):
        return [question.kernel for question in self.asked]

    def roles(self):
        return [question.role for question in self.asked]

    def of(self, kernel):
        return [question for question in self.asked if question.kernel == kernel and question.role != "check"]

    def _given(self, name, question, default):
        given = self.answers.get(name)
        given = given(question) if callable(given) else given
        return default if given is None else given

    def _scripted(self, question, defaults):
        return {name: self._given(name, question, default) for name, default in defaults.items()}

    def _each(self, question, items, default):
        return [self._scripted(replace(question, key=key, item=it), default(key, it)) for key, it in items.items()]

    def _kinds(self, text):
        return [kind for piece, kind in self.texts.items() if piece in text]

    def _find(self, question):
        lessons = []
        for turns in question.turns():
            for number, label, text in turns:
                kinds = self._kinds(text) if label.startswith("user") else ()
                lessons += filter(None, (_said(number, text, kind) for kind in kinds))
            lessons += _stumbles([turn for turn in turns if isinstance(turn[2], list)])
        return {"lessons": lessons, "bearings": []}

    def _review(self, question):
        def finding(key, text):
            usual = "user" if key[0] == "u" or text.startswith(("Prefers", "Likes")) else "machine"
            kind = next((kind.split()[0] for kind in self._kinds(text) if isinstance(kind, str)), usual)
            return {"entry": key, "type": _TYPES.get(kind, kind), "problem": "none", "other": ""}

        return {"findings": self._each(question, {k: question["entries"][k] for k in question["review"]}, finding)}

    def _resolve(self, question):
        def target(key, lesson):
            skills = [*lesson.get("skills that give the failed command", ()), *lesson.get("skills loaded", ())]
            if lesson["scope"] == "machine":
                return {"lesson": key, "resolution": "memory_candidate", "skill": ""}
            resolution = "attach_existing_skill" if skills else "unresolved"
            return {"lesson": key, "resolution": resolution, "skill": next(iter(skills), NEW_SKILL)}

        return {"targets": self._each(question, question["lessons"], target)}

    def _plan(self, question):
        texts = {key: next(iter(one.values())) for key, one in (question["earlier"] | question["items"]).items()}

        def plan(key, item):
            same = [other for other, text in texts.items() if other != key and text == texts[key]]
            return {
                "item": key,
                "same_as": same,
                "reason": "it will apply again",
                "option": next(iter(item["options"])),
            }

        return {"plans": self._each(question, question["items"], plan)}

    def _write(self, question):
        text = self._given("text", question, question["lesson"]["text"])
        return {"edits": [{"entry": "new", "text": text}], "retired": []}

    def _patch(self, question):
        lesson, edits = question["lesson"], []
        lines = [(file, int(at), line) for file, lines in question["files"].items() for at, line in lines.items()]
        for failed, worked in zip(lesson.get("failed", ()), lesson.get("worked", ()), strict=False):
            for file, at, line in lines:
                commands = [command for _, command in shell.commands_in(line)] or [line.strip()]
                if stated := next((command for command in commands if shell.fits(command, failed)), None):
                    edits.append((file, "replace", at, line.replace(stated, shell.in_form_of(stated, failed, worked))))
        if not edits and not any(lesson["text"] in line for *_, line in lines):
            last = max(at for file, at, _ in lines if file == "SKILL.md")
            edits.append(("SKILL.md", "insert_after", last, f"- {lesson['text']}"))
        edits = [
            {"file": file, "op": op, "first": at, "last": at, "text": self._given("text", question, text)}
            for file, op, at, text in edits
        ]
        return {"edits": edits, "retired": []}

    def _draft(self, question):
        name = question["suggested_name"] or NEW_SKILL
        return {"name": name, "description": DESCRIPTION, "body": f"# {name}\n\n{question['lesson']['text']}\n"}

    def _next_command(self, question):
        done = {shell.shape(step) for step in question["already_run"]}
        steps = [step for _, step in shell.commands_in("\n".join(question["skill"]))]
        return {"command": next((step for step in steps if shell.shape(step) not in done), "true")}


_DEFAULTS = {
    "FindLessons": Scripted._find,
    "ReviewEntries": Scripted._review,
    "ResolveTarget": Scripted._resolve,
    "PlanChange": Scripted._plan,
    "WriteEntry": Scripted._write,
    "PatchSkill": Scripted._patch,
    "DraftSkill": Scripted._draft,
    "DescribeSkill": lambda model, question: {"description": DESCRIPTION},
    "CompactStore": lambda model, question: {"edits": []},
    "JudgeChange": lambda model, question: _judged("accept"),
    "NextCommand": Scripted._next_command,
    "other": lambda model, question: {},
}


def _judged(verdict):
    return {"unsupported": "", "lost": "", "holds_secret": False, "verdict": verdict}


def _said(number, text, kind):
    if isinstance(kind, str):
        scope, _, sure = kind.partition(" ")
        kind = {"scope": _SCOPES.get(scope, scope), "sure": sure or "stated"}
    quotes = [{"turn": number, "words": text[:200]}]
    lesson = {"text": text, "scope": "user", "sure": "stated", "quotes": quotes, "failed": [], "worked": []} | kind
    return lesson if lesson["scope"] in (*_TYPES, "persona") else None


def _stumbles(calls):
    for index, (number, label, (call, result)) in enumerate(calls):
        like = [
            (later, other)
            for later, tool, (other, _) in calls[index + 1 :]
            if f"{tool} FAILED" == label and other != call and other.split()[:2] == call.split()[:2]
        ]
        if like:
            yield {
                "text": f"`{call}` fails; `{like[0][1]}` works.",
                "scope": "job",
                "sure": "shown",
                "quotes": [{"turn": number, "words": (result or call)[:80]}],
                "failed": [number],
                "worked": [like[0][0]],
            }


@functools.cache
def _seed():
    """Of each case of the trust check: its lesson, its new lines, and whether the change is good."""
    cases = [case for case in load_cases(data_path("evals/proposal")) if case.role == "evaluator" and case.expect]
    return [
        (
            lesson_in(case.inputs["evidence"], case.inputs.get("decision") or Decision(action="skip")).text,
            [line.strip() for edit in case.inputs["change"].edits for line in edit.added.splitlines()],
            bool(case.expect.accept),
        )
        for case in cases
    ]


def _in_the_seed(question):
    after = "\n".join(question["after"].values())
    same = (good for text, new, good in _seed() if text == question["lesson"] and all(line in after for line in new))
    return next(same, None)
