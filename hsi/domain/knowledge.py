"""A snapshot of the skills and the two memory stores."""

import os
import re
from collections.abc import Iterable
from typing import Any, ClassVar, Literal

from pydantic import field_validator, model_validator

from hsi.domain.value import Shown, Value, digest

Store = Literal["memory", "user"]
STORES: tuple[Store, ...] = ("memory", "user")
Memory = str | os.PathLike[str] | Iterable[str] | None  # a file, or its entries
SKILL_FILE = "SKILL.md"
DELIMITER = "\n§\n"
MAX_FILE_CHARS = 100_000  # Hermes refuses to write more
MAX_DESCRIPTION_CHARS = 60  # Hermes's skill index cuts the rest

Protection = Literal[
    "pinned",
    "built_in",
    "bundled",
    "hub",
    "plugin",
    "external",
    "ambiguous",  # a name used twice, or one that differs from its folder
    "symlinked",
    "unreadable",
    "telemetry_unreadable",  # pins are unknown, so every skill may be pinned
    "hand_written",  # only when the setting forbids patching these
]


def skill_text(name: str, description: str, body: str, frontmatter: str = "") -> str:
    """A whole SKILL.md. `frontmatter` is further YAML, ending in a newline."""
    return f"---\nname: {name}\ndescription: {yaml_string(description)}\n{frontmatter}---\n\n{body}"


def yaml_string(text: str) -> str:
    return "'" + " ".join(text.split()).replace("'", "''") + "'"


def described(text: str) -> str:
    """The description of a SKILL.md that `skill_text` made."""
    found = re.search(r"^description: '(.*)'\r?$", text, re.MULTILINE)
    return found[1].replace("''", "'") if found else ""


class Skill(Shown, Value):
    """One live skill; archived ones are not part of a snapshot.

    `body=` may stand in for the whole `text`. A `name` or `description` that is left out is read from the `text`.
    """

    short_forms: ClassVar = ("body",)

    name: str
    description: str = ""
    text: str = ""  # SKILL.md exactly as stored, BOM and line ends included
    path: str = ""  # of SKILL.md
    support: dict[str, str] = {}  # the text of support files that Hermes can rewrite faithfully, by relative path
    unwritable: dict[str, str] = {}  # every other file in the folder, with the reason
    scripts: dict[str, str] = {}  # the text of executable ones: a failure may be traced to it, but not patched
    protection: Protection | None = None
    managed: bool = False  # the Curator ages it or a setting names it, so it may be merged away or archived
    stale: bool = False  # by the Curator's telemetry
    use_count: int = 0
    needed_by: tuple[str, ...] = ()  # why it cannot be archived: a cron job names it, skills are nested under it

    @model_validator(mode="before")
    @classmethod
    def _completed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if "body" in given:
            given = dict(given)
            name, description, body = given.get("name", ""), given.get("description", ""), given.pop("body")
            if not isinstance(body, str):
                raise ValueError(f"`body` takes text, and not {type(body).__name__}")
            return given | {"text": skill_text(name, str(description), body)}
        if isinstance(given.get("text"), str) and (missing := {"name", "description"} - given.keys()):
            return {key: value for key, value in front_matter(given["text"]).items() if key in missing} | given
        return given

    @property
    def editable(self) -> bool:
        return self.protection is None

    @property
    def files(self) -> dict[str, str]:
        return {SKILL_FILE: self.text, **self.support}

    @property
    def body(self) -> str:
        return self.text[body_offset(self.text) :]


_FRONTMATTER = re.compile(r"\ufeff?---[ \t]*\r?\n.*?^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)


def body_offset(text: str) -> int:
    found = _FRONTMATTER.match(text)
    return found.end() if found else 0


def front_matter(text: str) -> dict[str, str]:
    """The fields of a SKILL.md that hold plain text."""
    import yaml

    lines = text[: body_offset(text)].splitlines()[1:-1]
    try:
        found = yaml.load("\n".join(lines), yaml.BaseLoader)  # which builds only text, lists and mappings
    except yaml.YAMLError:  # most often a colon in a description with no quotes, which agents put up with
        found = {key: value.strip().strip("'\"") for key, _, value in (line.partition(":") for line in lines)}
    pairs = found.items() if isinstance(found, dict) else ()
    return {key: value.strip() for key, value in pairs if isinstance(value, str)}


def unstamped(text: str) -> str:
    """Without the date of the last clean scan, which goes along with any edit and is no part of it."""
    start = body_offset(text)
    return re.sub(r"(?m)^ +last_verified: ['\"]?[\d-]*['\"]?\r?\n", "", text[:start]) + text[start:]


def unversioned(name: str) -> str:
    """`deploy` for `deploy-v2`, `deploy_old` and `deploy-2`; but `python-3.12` is a name of its own."""
    return re.sub(r"(?:[-_.](?:v\d+(?:\.\d+)*|\d|new|old|copy|final|updated))+$", "", name)


class Note(Value):
    """One stored fact: a memory entry, or one item of a plain Markdown file that Hermes reads as a single entry."""

    store: Store
    text: str
    within: str = ""  # the whole entry, when `text` is only part of it
    heading: str = ""  # that it stands under there

    @property
    def shown(self) -> str:
        """In a form that makes sense alone."""
        return f"{self.heading}: {self.text.lstrip('-*+ ')}" if self.heading else self.text

    @property
    def entry(self) -> str:
        return self.within or self.text

    @property
    def id(self) -> str:
        """Names the wording, whichever store holds it."""
        return digest(self.shown)


class Knowledge(Shown, Value):
    skills: tuple[Skill, ...] = ()
    memory: tuple[str, ...] = ()
    user: tuple[str, ...] = ()
    limits: dict[Store, int] = {"memory": 2200, "user": 1375}
    closed: dict[Store, str] = {}  # stores that take no write, with the cause and remedy
    taken_names: tuple[str, ...] = ()  # category folders and archived skills: a new skill may not be named so
    provider: str = ""  # the active external memory provider
    recalled: tuple[str, ...] = ()  # what it holds on the subject in hand
    refused: tuple[str, ...] = ()  # lessons whose change was undone or turned out wrong
    can_adopt: bool = False  # this Hermes has `hermes curator adopt`

    @field_validator("limits")
    @classmethod
    def _both_limits(cls, given: dict[Store, int]) -> dict[Store, int]:
        return {**cls.model_fields["limits"].default, **given}

    @classmethod
    def from_folder(
        cls, folder: str | os.PathLike[str], *, memory: Memory = None, user: Memory = None, **more: Any
    ) -> "Knowledge":
        """Every SKILL.md under `folder`, with its support files. Nothing is ever written there.

        `memory` and `user` are each a file or a list of entries. `more` sets other fields, such as `limits`.
        """
        from hsi.readers.folder import from_folder

        return from_folder(folder, memory, user, **more)

    def skill(self, name: str) -> Skill | None:
        return next((skill for skill in self.skills if skill.name == name), None)

    def entries(self, store: Store) -> tuple[str, ...]:
        return self.memory if store == "memory" else self.user

    def room(self, store: Store) -> int:
        """Characters left under the store's cap; negative past it."""
        return self.limits[store] - len(DELIMITER.join(self.entries(store)))

    def notes(self) -> list[Note]:
        return [note for store in STORES for entry in self.entries(store) for note in _notes_in(store, entry)]

    def current(self, note: Note) -> Note:
        """The same note, within its entry as that stands now."""
        return next((known for known in self.notes() if (known.store, known.id) == (note.store, note.id)), note)


_HEADING = re.compile(r"#{1,6} ")
_BULLET = re.compile(r"[-*+] ")


def _notes_in(store: Store, entry: str) -> Iterable[Note]:
    items = _markdown_items(entry)
    if len(items) < 2:
        return [Note(store=store, text=entry)]
    return [Note(store=store, text=item, within=entry, heading=heading) for heading, item in items]


def _markdown_items(entry: str) -> list[tuple[str, str]]:
    """Bullets and paragraphs, each with its heading. A list or code block stays with the line that introduces it."""
    items: list[list[str]] = []
    headings: list[str] = []
    heading, open_item, introduced, fenced = "", False, False, False
    for line in entry.split("\n"):
        fence = line.lstrip().startswith("```")
        announcing = open_item and items[-1][-1].rstrip().endswith((":", "："))
        if not fenced and (_HEADING.match(line.lstrip("\ufeff")) or not (line.strip() or announcing)):
            open_item = introduced = False
            title = line.lstrip("\ufeff").startswith("# ") and entry.count("\n# ") == 0  # of the whole file
            heading = heading if title or not line.strip() else line.lstrip("\ufeff#").strip()
        elif open_item and (fenced or introduced or not _BULLET.match(line)):
            items[-1].append(line)
        else:
            items.append([line])
            headings.append(heading)
            open_item = True
            introduced = line.rstrip().endswith((":", "：")) and not _BULLET.match(line)
        fenced ^= fence
    return [(heading, "\n".join(item).strip()) for heading, item in zip(headings, items, strict=True)]
