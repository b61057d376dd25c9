"""A scripted model for the five roles. It proves mechanics, never quality."""

import json
import re
from dataclasses import dataclass

from hsi.domain.chat import ChatReply
from hsi.text.shell import commands_in, shape

ROLE_BY_OPENING = {
    "An AI assistant works": "target_resolver",
    "You sort": "memory_gap_extractor",
    "You decide": "planner",
    "You write": "editor",
    "You review": "evaluator",
    "You are an assistant that does a job": "stand_in",
}

NEW_SKILL = {
    "name": "Weekly Job",
    "description": "Run the weekly job.",
    "when_to_use": "When the job is due.",
    "pitfalls": "Never pass --invented.",
    "verify": "The last step succeeds.",
}


@dataclass
class Question:
    role: str
    system: str
    user: str
    fields: dict  # each output's options, or None for free text

    def given(self, key):
        found = re.search(rf"^ *{re.escape(key)}: (\".*\")$", self.user, re.MULTILINE)
        return json.loads(found[1]) if found else ""

    @classmethod
    def of(cls, messages):
        system, user = messages[0]["content"], messages[-1]["content"]
        role = next((role for opening, role in ROLE_BY_OPENING.items() if system.startswith(opening)), "other")
        sketch = user.rpartition("Answer with JSON: {")[2]
        fields = {}
        if sketch.startswith('"compaction"'):
            return cls(role, system, user, {"compaction": None})
        for name, options in re.findall(r'"(\w+)": ((?:"[^"]*"\|?)+)', sketch):
            fields[name] = None if options in ('"..."', '"<type>"') else re.findall(r'"([^"]*)"', options)
        return cls(role, system, user, fields)


class Scripted:
    """Takes the first option that is offered, unless told otherwise.

    `types` maps a piece of a message or entry to its type. Other keywords answer the output of that name, with a
    value or a function of the question; None from a function means the default.
    """

    def __init__(self, types=None, **answers):
        self.types, self.answers, self.asked = types or {}, answers, []

    def __call__(self, request):
        """As a `Chat`, or as the loopback server's `respond`."""
        if isinstance(request, dict):
            return self.reply(request["messages"])
        return ChatReply(self.reply(request.messages), "scripted", input_tokens=100, output_tokens=10)

    def reply(self, messages):
        question = Question.of(messages)
        self.asked.append(question)
        answer = {name: self._answer(name, question) for name in question.fields}
        return json.dumps({"types": answer} if "m1" in answer else answer)

    def _answer(self, name, question):
        name = "next_command" if question.role == "stand_in" else name
        given = self.answers.get(name)
        if (given := given(question) if callable(given) else given) is not None:
            return given
        if re.fullmatch(r"m\d+", name):
            return self._type(question.given(name), "request")
        if name == "type":
            note = question.given("note")
            return self._type(note, "user_pref" if note.startswith(("Prefers", "Likes")) else "environment_fact")
        if name == "next_command":  # the skill's first step that has not been run
            skill, _, rest = question.user.partition("\nalready_run:")
            done = {shape(json.loads(step)) for step in re.findall(r'- (".*")', rest)}
            text = "\n".join(map(json.loads, re.findall(r'- (".*")', skill)))
            return next((step for _, step in commands_in(text) if shape(step) not in done), "true")
        if name == "command":
            return question.given("task").partition("that is: ")[2]
        if name in NEW_SKILL:
            return NEW_SKILL[name]
        if name == "compaction":
            return []
        options = question.fields[name]
        return options[0] if options else question.given("user said")

    def _type(self, text, default):
        return next((kind for piece, kind in self.types.items() if piece in text), default)

    def roles(self):
        return [question.role for question in self.asked]
