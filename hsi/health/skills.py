"""Every check of the skills: each by itself, and the library as a whole."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from hsi.domain.finding import Finding
from hsi.domain.knowledge import MAX_DESCRIPTION_CHARS, body_offset, unversioned
from hsi.health.dependencies import broken_dependencies
from hsi.health.page import Page, Surroundings
from hsi.health.references import Neighbours, broken_references
from hsi.text.frontmatter import line_of

IN_USE_SECONDS = 30 * 86_400
_NUMBERED = re.compile(r"[-_.]v\d+(?:\.\d+)*$")


def skill_findings(pages: Sequence[Page], around: Surroundings) -> Iterator[Finding]:
    neighbours = Neighbours(page.skill for page in pages)
    for page in pages:
        if page.unreadable:
            why = "SKILL.md cannot be read as UTF-8 text, so the agent cannot load the skill"
            yield page.finding("unreadable_skill", 1, "", why, "make it a readable file, saved as UTF-8")
            continue
        declared = list(broken_dependencies(page, around))
        yield from declared
        files = {
            path
            for found in declared
            for path in (found.reference.removeprefix("./"), f"{found.declared}/{found.reference}")
        }
        yield from (found for found in broken_references(page, neighbours) if found.reference not in files)
        yield from _frontmatter(page)
        yield from _deprecated(page, around.now)
    yield from _shared_names(pages)
    yield from _siblings(pages)


def index_chars(pages: Sequence[Page]) -> int:
    """The lines that the skills add to every prompt; Hermes's headings are not counted."""
    return sum(
        len(f"    - {page.skill.name}: {_description(page)[:MAX_DESCRIPTION_CHARS]}\n")
        for page in pages
        if page.indexed
    )


def _description(page: Page) -> str:
    return page.skill.description.strip("'\"")  # as the index does


def _frontmatter(page: Page) -> Iterator[Finding]:
    skill = page.skill
    if page.problem:
        why = f"the frontmatter is not valid YAML ({page.problem}), so Hermes guesses at it and refuses patches"
        remedy = "correct the YAML; a value with a colon needs quotes"
        yield page.finding("unreadable_frontmatter", page.problem_line, "", why, remedy)
    elif not skill.description or not page.frontmatter.get("name"):
        lacking = "frontmatter" if not body_offset(skill.text) else "name" if skill.description else "description"
        why = f"the skill has no {lacking}, so the index says little of it and Hermes refuses patches"
        remedy = "start the file with `name` and `description` between two lines of ---"
        yield page.finding("unreadable_frontmatter", 1, "", why, remedy)
    if skill.name != page.folder and skill.protection != "plugin":
        why = "the name differs from the folder's; Hermes edits by the folder and pins by the name"
        yield page.finding("name_mismatch", line_of(skill.text, "name"), page.folder, why, "give both the same name")
    if page.indexed and len(_description(page)) > MAX_DESCRIPTION_CHARS:
        why = f"the skill index cuts the description at {MAX_DESCRIPTION_CHARS} characters, and the agent chooses by it"
        remedy = f"say when to use the skill in at most {MAX_DESCRIPTION_CHARS} characters"
        yield page.finding("long_description", line_of(skill.text, "description"), "", why, remedy)


def _deprecated(page: Page, now: float) -> Iterator[Finding]:
    lifecycle = page.frontmatter.get("lifecycle")
    given = lifecycle.get("status") if isinstance(lifecycle, dict) else None
    status = given.strip().lower() if isinstance(given, str) else ""
    recent = now - page.last_used < IN_USE_SECONDS
    undated = page.skill.use_count and not page.last_used
    if status in ("deprecated", "archived") and (page.scheduled or recent or undated):
        use = (
            "a cron job loads it"
            if page.scheduled
            else "it was used in the last 30 days"
            if recent
            else "it has been used"
        )
        yield page.finding(
            "deprecated_in_use",
            line_of(page.skill.text, "lifecycle", "status"),
            "",
            f"the skill is marked {status}, yet {use}",
            "move its users to its successor and archive it, or mark it active",
            certain=page.scheduled or recent,
        )


def _shared_names(pages: Sequence[Page]) -> Iterator[Finding]:
    claims = defaultdict(list)
    for page in pages:
        if page.skill.protection != "plugin":
            for name in dict.fromkeys((page.skill.name, page.folder)):
                claims[name].append(page)
    for name, rivals in claims.items():
        for page in rivals if len(rivals) > 1 else ():
            other = next(rival for rival in rivals if rival is not page)
            why = f"{other.skill.path} has this name too, so Hermes may refuse to load either or edit the wrong one"
            yield page.finding("duplicate_name", line_of(page.skill.text, "name"), name, why, "rename or remove one")


def _siblings(pages: Sequence[Page]) -> Iterator[Finding]:
    """One finding for a family, on its latest member that we may edit."""
    families: dict[str, dict[str, Page]] = defaultdict(dict)
    for page in pages:
        families[unversioned(page.skill.name)][page.skill.name] = page
    for stem, family in families.items():
        if len(family) > 1:
            names = sorted(family, key=lambda name: (len(name), name))
            page = family[max(reversed(names), key=lambda name: family[name].skill.editable)]
            yield page.finding(
                "versioned_siblings",
                line_of(page.skill.text, "name"),
                stem,
                f"{', '.join(names)} look like versions of one skill, and the agent may load an old one",
                "merge them into one, and archive the rest",
                # Two may well be for two versions of a product.
                certain=sum(bool(_NUMBERED.search(name)) for name in names) > 1 and len(names) > 2,
            )
