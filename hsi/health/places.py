"""The folders besides its own that a skill's page works in. A relative path may start from any of them.

Nothing here makes a finding. It can only cast doubt on one.
"""

import re
from bisect import bisect
from functools import cached_property
from typing import Literal

from hsi.domain.knowledge import body_offset
from hsi.health.mentions import Mention, lead_of, mentions
from hsi.health.page import Page

Whose = Literal["own", "unclear", "not_own"]

_VALUE = r"""(?:"[^"\n]{1,200}"|'[^'\n]{1,200}'|<[^<>\n]{1,80}>[^\s`]{0,200}|[^\s`;&|,]{1,200})"""
_MOVE = re.compile(
    rf"(?:(?<![\w./-])(?:cd|pushd|Set-Location) +|\b(?:workdir|cwd|working[_ -]dir(?:ectory)?)[\"'`*]*[=:][ `*]*"
    rf"|(?:(?:git|make) -C|--directory|--project|--cwd)[ =])({_VALUE})|\b(?:git|gh repo) clone\b"
)
_REMOTE = re.compile(r"\bssh |\b(?:docker|podman|kubectl|compose)\b.* (?:exec|run) ")
_PROJECT = re.compile(
    r"(?<![\w/.-])(?:\./)?(?:src|apps|packages|tests?|lib|docs|\.github)/\w"
    r"|\bgit (?:checkout|commit|push|pull|worktree)\b"
    r"|(?i:\b(?:repo|repository|project|workspace)(?: root|['’]s)\b)|\b(?:npm|pnpm|yarn) (?:run|test)\b"
)
_REPOSITORY = re.compile(
    r"(?i)\b(?:repo|repository|monorepo|codebase|checkout|worktree|clone[ds]?|(?:the|this|your) project)\b"
    r"|\b(?:package\.json|pyproject\.toml|makefile|pytest)\b|仓库|项目|リポジトリ|プロジェクト|저장소|프로젝트|레포"
)
_NOTES = re.compile(
    r"(?i)(?<![a-z])(?:wikis?|vaults?|obsidian|logseq|zettelkasten|knowledge[ -]base)(?![a-z])|\[\[\w[^\]\n]{0,80}\]\]"
    r"|知识库|笔记库|ウィキ|위키|볼트"
)
_HELD = re.compile(r"""\b[A-Z][A-Z_]{1,40}=["']?(?:[/~]|\$\{?HOME\b|[A-Z]:[/\\])[^\s`]{0,200}""")
_VARIABLE = re.compile(r"""(\w+)[}>%"]*/$""")
_GIVEN_BY_THE_HOST = re.compile(r"(?i:(?:hermes_|claude_|this_)?skill_?(?:dir|directory|root|path|folder))|baseDir")
_HEADING = re.compile(r"\n(?:#{1,6} |[ \t>]*(```|~~~))")


class Places:
    def __init__(self, page: Page) -> None:
        self._page, self._text, self._begin = page, page.skill.text, body_offset(page.skill.text)
        self._names = (page.skill.name, page.folder)

    def anchor(self, mention: Mention) -> Whose:
        """Whose folder an anchored path starts from. A variable is what the page sets it to, whatever its name."""
        lead = self._text[mention.start : mention.end - len(mention.path)].replace("\\", "/")
        if lead.endswith(tuple(f"/{name}/" for name in self._names)):
            return "unclear" if lead.startswith("/") and "hermes" not in lead else "own"  # some other installation
        variable = _VARIABLE.search(lead)
        if not variable or "-" in lead or lead.startswith("<"):  # a placeholder, which nothing sets
            return "own"
        setting = rf"\b{variable[1]}[`*]*(?: ?= ?| (?:is|to) (?=`[/~$]))`?({_VALUE})"
        if values := re.findall(setting, self._text):
            return "own" if any(map(self._may_be_own, values)) else "not_own"
        named = variable[1].lower().replace("_", "-").startswith(self._names)
        return "own" if named or _GIVEN_BY_THE_HOST.fullmatch(variable[1]) else "unclear"

    def longer_paths(self, path: str) -> list[Mention]:
        """Where the page gives a file of this name in a folder that is not the skill's."""
        folder, _, name = path.rpartition("/")
        found = []
        for same in re.finditer(rf"[/\\]{re.escape(name)}(?![\w-]|\.\w)", self._text, re.ASCII):
            lead = lead_of(self._text, same.start() + 1)
            start = lead.removesuffix(f"{folder}/")
            if start in ("", "./", "@", "@./") or "://" in lead or self._is_own(start):
                continue
            namesake = start == lead and lead[:1].isalpha() and self._page.exists(lead)  # in another of its own folders
            if not namesake:
                found.append(Mention(path, same.start() + 1 - len(lead), same.end(), "relative"))
        return found

    def left_within(self, start: int, end: int) -> bool:
        """Whether that stretch ends in a folder that is not the skill's, or on another machine."""
        index = bisect(self._moves, end, key=lambda move: move[0])
        moved = index > 0 and self._moves[index - 1][0] >= start and self._moves[index - 1][1]
        return moved or _REMOTE.search(self._text[max(start, end - 200) : end].rpartition("\n")[2]) is not None

    def away(self, mention: Mention) -> bool:
        """Whether the page has left the skill's folder by then, or that section is about a project."""
        start, end = self._section(mention)
        return self.left_within(0, mention.start) or _PROJECT.search(self._text, start, end) is not None

    def among_own(self, mention: Mention) -> bool:
        """Whether that section names, in the same way, a file that the skill does have in that folder."""
        (start, end), folder = self._section(mention), mention.path.rpartition("/")[0]
        return any(
            start <= other.start < end and other.form == mention.form and other.path.rpartition("/")[0] == folder
            for other in self._present
        )

    @cached_property
    def on_notes(self) -> bool:
        return _NOTES.search(self._text) is not None

    @cached_property
    def in_a_project(self) -> bool:
        return any(away for _, away in self._moves) or _PROJECT.search(self._text, self._begin) is not None

    @cached_property
    def speaks_of_a_project(self) -> bool:
        held = any(not self._is_own(value) for value in _HELD.findall(self._text))
        return held or self.in_a_project or _REPOSITORY.search(self._text, self._begin) is not None

    def _is_own(self, folder: str) -> bool:
        last = re.split(r"[/\\]", folder.strip("\"'").rstrip("/\\).\"'"))[-1]
        return last in self._names or re.search(r"(?i)skill(?!s)|baseDir", last) is not None

    def _may_be_own(self, value: str) -> bool:
        """Only a path that is spelled out can be seen to be another folder."""
        return self._is_own(value) or not re.match(r"""["']?(?:[\w.~:-]*|\$\{?\w[^/\s]*)[/\\](?!path/to)""", value)

    def _section(self, mention: Mention) -> tuple[int, int]:
        index = bisect(self._headings, mention.start)
        return self._headings[index - 1], self._headings[index]

    @cached_property
    def _headings(self) -> list[int]:
        starts, fenced = [0], False
        for line in _HEADING.finditer(self._text, self._begin):
            fenced ^= bool(line[1])
            starts += [line.start()] * (not fenced and not line[1])
        return [*starts, len(self._text)]

    @cached_property
    def _moves(self) -> list[tuple[int, bool]]:
        """Each change of folder, and whether it leads away from the skill's."""
        return [(move.start(), not self._is_own(move[1] or "")) for move in _MOVE.finditer(self._text, self._begin)]

    @cached_property
    def _present(self) -> list[Mention]:
        files = self._page.skill.support.keys() | self._page.skill.unwritable.keys()
        return mentions(self._text, self._names, (), files.__contains__)
