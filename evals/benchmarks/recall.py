"""Memory under a cap: how many questions about a person have their answer in what was stored. See evals/README.md."""

import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from evals.benchmarks.outside import Text, keep, read_rows
from evals.benchmarks.scenarios import Setup, reviewed
from evals.benchmarks.scoring import STORES, Files, Score, score, stored

AT_ONCE = 8  # people


class Message(BaseModel):
    role: Literal["user", "assistant"]
    content: str


class Question(BaseModel):
    question: str
    answers: list[Text] = Field(min_length=1)

    def answered_in(self, text: str) -> bool:
        """As whole words, ignoring case."""
        phrases = (r"\s+".join(map(re.escape, answer.split())) for answer in self.answers)
        return any(re.search(rf"(?<!\w){phrase}(?!\w)", text, re.IGNORECASE) for phrase in phrases)


class Person(BaseModel):
    id: Text
    sessions: list[list[Message]] = Field(min_length=1)
    questions: list[Question] = Field(min_length=1)


@dataclass
class Recall:
    person: Person
    files: Files
    score: Score

    def places(self) -> dict[str, str]:
        """Of a skill's front matter only the description counts: a date or a version would match numbers by chance."""
        skills = stored(self.files)["skills"]
        parts = (part for skill in skills for part in (skill["description"], skill["body"], *skill["files"].values()))
        stores = {Path(STORES[store]).name: self.files.get(STORES[store], "").strip() for store in ("user", "memory")}
        return stores | {"skills": "\n".join(parts).strip()}

    def found(self) -> list[tuple[Question, list[str]]]:
        places = self.places()
        return [(one, [name for name in places if one.answered_in(places[name])]) for one in self.person.questions]


def run(path: Path, setup: Setup, out: Path | None = None) -> bool:
    """False if a review failed, or left chats unread."""
    people = read_rows(path, Person, "id")
    if out:
        out.mkdir(parents=True, exist_ok=True)

    def play(person: Person) -> Recall:
        raw = person.model_dump() | {"expect": {"checks": []}}
        before, after, review = reviewed(raw, setup)
        result = Recall(person, after, score(raw, before, after, review))
        if out:
            _keep(out, result)
        return result

    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = list(pool.map(play, people))
    parts = [*(figures(one.person.id, [one]) for one in results), figures("in all", results)]
    text = "\n".join([f"{path.name}, reviewed by {setup.reviewer} with {setup.model}", *parts])
    print(text)
    if out:
        (out / "all.txt").write_text(f"{text}\n", "utf-8")
    return not any(one.score.review.error or one.score.review.backlog for one in results)


def figures(title: str, results: Sequence[Recall]) -> str:
    found = [places for one in results for _, places in one.found()]
    answers, characters, said = Counter(name for places in found for name in places), Counter[str](), 0
    for one in results:
        characters.update({name: len(text) for name, text in one.places().items()})
        chats = "\n".join(message.content for chat in one.person.sessions for message in chat)
        said += sum(question.answered_in(chats) for question in one.person.questions)
    scores = [one.score for one in results]
    hints = {p.get("evidence") for one in scores for p in one.review.proposals if p.get("hint")}
    lines = [
        f"{title}: {sum(map(bool, found))} of {len(found)} answers kept ({said} stand in the chats),"
        f" in {characters.total():,} characters",
        *(f"{name}: {answers[name]} answers, {used:,} characters" for name, used in characters.items()),
        f"waiting: {sum(one.waiting for one in scores)} changes, {len(hints)} hints,"
        f" a backlog of {sum(one.review.backlog for one in scores)}",
        f"tokens: {sum(one.tokens for one in scores):,},"
        f" and {sum(one.review.tokens['check'] for one in scores):,} for the trust check",
        *(f"{one.id} is over the cap of {store}" for one in scores for store in one.over_cap),
        *(f"{one.id} FAILED: {one.review.error}" for one in scores if one.review.error),
    ]
    return "\n  ".join(lines)


def _keep(out: Path, one: Recall) -> None:
    name, found = one.person.id.replace("/", "-"), one.found()
    questions = [question.model_dump() | {"found_in": places} for question, places in found]
    keep(out / f"{name}.json", {"files": one.files, "questions": questions, "review": vars(one.score.review)})
    lines = [f"{', '.join(places) or 'lost'}: {q.question} ({' | '.join(q.answers)})" for q, places in found]
    page = [figures(one.person.id, [one]), "", *lines, *one.score.details()]
    (out / f"{name}.txt").write_text("\n".join(page), "utf-8")
