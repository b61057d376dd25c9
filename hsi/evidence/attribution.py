"""Which skills a piece of evidence is about. Protected skills count too, so their lessons are not parked elsewhere."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from hsi.domain.evidence import Evidence, Failure, Match, MatchKind
from hsi.domain.knowledge import Knowledge, Skill
from hsi.domain.text import normal, occurs, terms, values
from hsi.observe.redact import redact
from hsi.text import shell

SHORTLIST = 4
_BY_CLOSENESS: tuple[MatchKind, ...] = ("verbatim", "similar", "program", "loaded", "search")


def resolve_name(name: str, skills: Sequence[Skill]) -> list[Skill]:
    """`dir:skill` exactly first, then every editable skill of that bare name."""
    path = name.replace(":", "/")
    exact = [s for s in skills if s.name == name or ("/" in path and s.path.endswith(f"/{path}/SKILL.md"))]
    bare = path.rpartition("/")[2]
    return exact or [skill for skill in skills if skill.name == bare and skill.editable]


def loaded_skills(evidence: Evidence, knowledge: Knowledge) -> list[Skill]:
    return [skill for name in evidence.loaded for skill in resolve_name(name, knowledge.skills)]


@lru_cache(maxsize=20_000)
def terms_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


@lru_cache(maxsize=20_000)
def stated_commands(text: str) -> tuple[tuple[int, str], ...]:
    return tuple(shell.commands_in(text))


def search(query: str, skills: Sequence[Skill]) -> list[Skill]:
    """Skills by shared terms, rare ones and those in the name or description counting most."""
    wanted = terms(query)
    shared = [wanted & terms_of(skill.text) for skill in skills]
    spread = Counter(term for found in shared for term in found)

    def score(skill: Skill, found: Iterable[str]) -> float:
        title = terms_of(f"{skill.name} {skill.description}")
        weight = sum(math.log(1 + len(skills) / spread[term]) * (3 if term in title else 1) for term in found)
        return weight / math.log(20 + len(terms_of(skill.text)))

    scored = [(score(skill, sorted(found)), skill) for skill, found in zip(skills, shared, strict=True) if found]
    return [skill for _, skill in sorted(scored, key=lambda pair: (-pair[0], pair[1].name))]


def states(skill: Skill, command: str) -> bool:
    """Whether the skill already gives this command."""
    name = shell.program(command)
    return any(
        shell.fits(stated, command)
        for text in skill.files.values()
        if name in text
        for _, stated in stated_commands(text)
    )


def command_match(failure: Failure, skill: Skill) -> Match | None:
    """The skill's line that comes closest to the failed command."""
    name = shell.program(failure.command)
    if not name:
        return None
    ran = set(shell.tokens(failure.command))
    dropped = ran - set(shell.tokens(failure.recovery))
    found: list[Match] = []
    for file, text in (skill.files | skill.scripts).items():
        if name not in text:
            continue
        for line, stated in stated_commands(text):
            if shell.program(stated) != name:
                continue
            kind: MatchKind = "program"
            if shell.fits(stated, failure.command):
                kind = "verbatim"
            elif shell.shape(stated) == shell.shape(failure.command) and dropped & set(shell.tokens(stated)):
                kind = "similar" if failure.recovery else "program"
            found.append(Match(skill=skill.name, kind=kind, file=file, line=line, stated=redact(stated)))
        plain = shell.core(failure.command)
        if " -" in plain and plain in text and occurs(normal(plain), text):  # stated without code marks
            line = text.count("\n", 0, text.index(plain)) + 1
            if line not in dict(stated_commands(text)):
                found.append(Match(skill=skill.name, kind="verbatim", file=file, line=line, stated=plain))
    return min(found, key=lambda match: _BY_CLOSENESS.index(match.kind), default=None)


def failure_matches(evidence: Evidence, knowledge: Knowledge) -> list[Match]:
    """Every skill tied to a failure, closest first."""
    failure = evidence.failure
    if failure is None:
        return []
    loaded = [skill.name for skill in loaded_skills(evidence, knowledge)]
    matches = {skill.name: match for skill in knowledge.skills if (match := command_match(failure, skill))}
    editable = [skill for skill in knowledge.skills if skill.editable]
    # A failure in a command that anyone might run says nothing about a skill that merely happened to be around,
    # least of all when there was no other to choose.
    generic = shell.only_looks(failure.command)
    if generic:
        matches = {name: match for name, match in matches.items() if match.kind == "verbatim"}
    elif len(editable) > 1 or len(evidence.chats) > 1:
        for name in loaded:
            matches.setdefault(name, Match(skill=name, kind="loaded"))
        for skill in search(f"{failure.request} {failure.command}", editable)[:2]:
            matches.setdefault(skill.name, Match(skill=skill.name, kind="search"))
    return sorted(
        matches.values(),
        key=lambda m: (not m.states_command, m.skill not in loaded, _BY_CLOSENESS.index(m.kind), m.skill),
    )


def text_matches(text: str, evidence: Evidence, knowledge: Knowledge) -> list[Match]:
    """Every skill that some words may be about, closest first."""
    loaded = loaded_skills(evidence, knowledge)
    matches = {skill.name: Match(skill=skill.name, kind="program") for skill in owners(text, evidence, knowledge)}
    for skill in loaded:
        matches.setdefault(skill.name, Match(skill=skill.name, kind="loaded"))
    for skill in search(text, knowledge.skills)[:SHORTLIST]:
        if len(terms(text) & terms_of(f"{skill.name} {skill.description}")) >= (2 if text.isascii() else 3):
            matches.setdefault(skill.name, Match(skill=skill.name, kind="search"))
    return list(matches.values())


def owners(text: str, evidence: Evidence, knowledge: Knowledge) -> list[Skill]:
    """Skills whose own commands the words are about: they name a command, or part of a loaded skill's."""
    loaded = loaded_skills(evidence, knowledge)
    flags = {value for value in values(text) if value.startswith("--")}
    spoken = normal(text)

    def owns(skill: Skill) -> bool:
        commands = [stated for _, stated in stated_commands(skill.text) if " " in stated]
        commands = [stated for stated in commands if shell.program(stated) and not shell.only_looks(stated)]
        if skill not in loaded:
            return any(" " in (shape := shell.shape(stated)) and shape in spoken for stated in commands)
        programs = {shell.program(stated) for stated in commands}
        ran = " ".join(command for command in evidence.worked if shell.program(command) in programs)
        used = " ".join([*commands, ran])
        # Values that the skill's programs were run with and that it does not give: what it may now have wrong.
        unstated = [value for value in values(ran) if len(value) > 3 and not occurs(value, skill.text)]
        named = [skill.name, *programs, *unstated]
        return any(occurs(normal(name), text) for name in named) or any(occurs(flag, used) for flag in flags)

    return sorted(filter(owns, knowledge.skills), key=lambda skill: skill not in loaded)
