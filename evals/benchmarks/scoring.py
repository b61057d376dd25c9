"""Scores a scenario by the files in its home, whoever wrote them."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from hsi.calibration.scenarios import Expectation, Scenario

Files = dict[str, str]  # by path within the home
STORES = {"memory": "memories/MEMORY.md", "user": "memories/USER.md"}
CAPS = {"memory": 2200, "user": 1375}  # Hermes's defaults
_FRONTMATTER = re.compile(r"---\n(.*?)^---\n+", re.DOTALL | re.MULTILINE)


@dataclass
class Review:
    """What a reviewer reports of its own work."""

    runs: int = 0
    tokens: Counter[str] = field(default_factory=Counter)  # by role
    proposals: list[dict[str, Any]] = field(default_factory=list)
    backlog: int = 0
    error: str = ""


@dataclass
class Score:
    id: str
    kind: str
    chats: int
    quiet: bool
    result: str  # passed, missed or harmful
    failing: list[str]
    repeats: list[tuple[str, bool]]  # each lesson, and whether it was kept
    diff: str
    characters: int  # in the lines that were added or rewritten
    skills_made: list[str]
    over_cap: list[str]
    review: Review

    @property
    def wrong_write(self) -> bool:
        """Keeping only some of a long history's repeats is not one."""
        return self.result == "harmful" or (self.result == "missed" and bool(self.diff) and not self.repeats)

    @property
    def tokens(self) -> int:
        return self.review.tokens.total() - self.review.tokens["check"]

    @property
    def waiting(self) -> int:
        """A change that several runs deferred counts once. A hint is no change."""
        deferred = (p for p in self.review.proposals if p["bucket"] == "defer" and not p.get("hint"))
        return len({(p.get("target"), p.get("evidence"), p.get("diff")) for p in deferred})

    def line(self) -> str:
        text = f"{self.id:12} {self.result:8} {self.characters:6,} characters {self.tokens:8,} tokens  {self.kind}"
        notes = {
            "wrong write": self.wrong_write,
            f"{self.waiting} waiting": self.waiting,
            f"backlog of {self.review.backlog}": self.review.backlog,
            f"FAILED: {self.review.error}": self.review.error,
        }
        return "; ".join([text, *(note for note, holds in notes.items() if holds)])

    def page(self) -> str:
        lines = [f"===== {self.line()}", *(f"fails: {why}" for why in self.failing)]
        lines += [f"{'kept' if kept else 'lost'}: {lesson}" for lesson, kept in self.repeats]
        return "\n".join([*lines, *self.details()])

    def details(self) -> list[str]:
        """What was written, and every decision."""
        lines = ["", self.diff or "Nothing was written.", ""]
        for proposal in self.review.proposals:
            lines.append(f"[{proposal['bucket']}] {proposal.get('target', '')}: {proposal['reason']}")
            shown = [proposal.get("evidence"), proposal["bucket"] != "apply" and proposal.get("diff")]
            lines += [f"    {line}" for text in shown if text for line in str(text).splitlines()]
        return [*lines, f"runs: {self.review.runs}; tokens: {dict(self.review.tokens)}", ""]


def read_files(home: Path) -> Files:
    """Memory and live skills. Hidden folders hold Hermes's records and archived skills."""
    paths = [*(home / name for name in STORES.values()), *sorted((home / "skills").rglob("*"))]
    names = [path.relative_to(home).as_posix() for path in paths if path.is_file()]
    return {name: (home / name).read_text("utf-8", "replace") for name in names if "/." not in name}


def score(raw: dict[str, Any], before: Files, after: Files, review: Review) -> Score:
    old, new = stored(before), stored(after)

    def judge(expect: dict[str, Any]) -> tuple[str, str]:
        was, now = (Scenario.model_validate({"id": "", "sessions": [], "expect": {}, **s}) for s in (old, new))
        return Expectation.model_validate(expect).judge(was.knowledge, now.knowledge)

    expect = raw["expect"]
    parts = [expect | {"checks": []}, *({"checks": [check]} for check in expect.get("checks", []))]
    diffs = [_diff(name, before, after) for name in sorted(before.keys() | after.keys())]
    return Score(
        id=raw["id"],
        kind=raw.get("kind", ""),
        chats=len(raw["sessions"]),
        quiet=bool(expect.get("unchanged")),
        result=judge(expect)[0],
        failing=[why for result, why in map(judge, parts) if result != "passed"],
        repeats=[
            (repeat["lesson"], judge({"checks": [{"in": "anywhere", "has": repeat["has"]}]})[0] == "passed")
            for repeat in raw.get("repeats", [])
        ],
        diff="\n".join(line for diff in diffs for line in diff),
        characters=sum(len(line) - 1 for diff in diffs for line in diff[2:] if line[0] == "+" and line != "+§"),
        skills_made=sorted({skill["name"] for skill in new["skills"]} - {skill["name"] for skill in old["skills"]}),
        over_cap=[store for store, name in STORES.items() if len(after.get(name, "").strip()) > CAPS[store]],
        review=review,
    )


def summary(scores: list[Score]) -> str:
    lessons = [s.result == "passed" for s in scores if not (s.quiet or s.repeats)]
    quiet = [s.result == "passed" and not s.review.error for s in scores if s.quiet]
    repeats = [kept for s in scores for _, kept in s.repeats]
    roles = sum((s.review.tokens for s in scores), Counter[str]())
    check, chats = roles.pop("check", 0), sum(s.chats for s in scores)
    tokens = roles.total()
    over = [f"{s.id} ({', '.join(s.over_cap)})" for s in scores if s.over_cap]
    rows = {
        "lessons learned": f"{sum(lessons)} of {len(lessons)}",
        "quiet ones left alone": f"{sum(quiet)} of {len(quiet)}",
        "wrong writes": f"{sum(s.wrong_write for s in scores)} ({sum(s.result == 'harmful' for s in scores)} harmful)",
        "repeats kept": f"{sum(repeats)} of {len(repeats)}",
        "characters written": f"{sum(s.characters for s in scores):,}",
        "skills made": sum(len(s.skills_made) for s in scores),
        "memory within its caps": f"no: {', '.join(over)}" if over else "yes",
        "tokens": f"{tokens:,} in all, {tokens / len(scores):,.0f} a scenario, {tokens / (chats or 1):,.0f} a chat",
        "tokens by role": ", ".join(f"{role} {spent:,}" for role, spent in roles.most_common()) or "none",
        "trust check tokens, apart": f"{check:,}",
        "changes waiting": sum(s.waiting for s in scores),
        "backlog left": sum(s.review.backlog for s in scores),
        "failed to run": ", ".join(s.id for s in scores if s.review.error) or "none",
    }
    return "".join(f"{name}: {value}\n" for name, value in rows.items())


def _diff(name: str, before: Files, after: Files) -> list[str]:
    old, new = before.get(name, "").splitlines(), after.get(name, "").splitlines()
    return list(difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", lineterm=""))


def stored(files: Files) -> dict[str, Any]:
    """As a scenario's `memory`, `user` and `skills`."""
    entries = {store: files.get(name, "").split("\n§\n") for store, name in STORES.items()}
    stores = {store: [entry.strip() for entry in found if entry.strip()] for store, found in entries.items()}
    folders = [name.removesuffix("SKILL.md") for name in files if name.endswith("/SKILL.md")]
    return {**stores, "skills": [_skill(folder, files) for folder in folders]}


def _skill(folder: str, files: Files) -> dict[str, Any]:
    own = {name.removeprefix(folder): text for name, text in files.items() if name.startswith(folder)}
    body, description = own.pop("SKILL.md"), ""
    if found := _FRONTMATTER.match(body):
        try:
            body, description = body[found.end() :], str(yaml.safe_load(found[1])["description"])
        except (yaml.YAMLError, KeyError, TypeError):
            description = ""  # the checks then read the whole file
    return {"name": Path(folder).name, "description": description, "body": body, "files": own}
