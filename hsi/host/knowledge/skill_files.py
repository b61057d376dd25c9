"""Finds skill folders the way Hermes does, and sorts their files by whether Hermes can rewrite them."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field

from hsi.domain.knowledge import MAX_FILE_CHARS, SKILL_FILE

SUPPORT_FOLDERS = ("references", "templates", "scripts", "assets")
_IGNORED = frozenset(
    {".git", ".github", ".hub", ".archive", ".curator_backups", ".venv", "venv", "node_modules", "site-packages"}
    | {"__pycache__", ".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
)
_MAX_DEPTH = 32
_EXECUTABLE = "it is executable, and Hermes would drop that"


@dataclass(slots=True)
class Folder:
    path: str
    linked: bool  # reached through a symlink, where Hermes's skill_manage does not look
    nests: bool = False  # holds further skills
    files: list[str] = field(default_factory=list)  # all but SKILL.md, relative; a folder left unread ends in "/"

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def skill_file(self) -> str:
        return os.path.join(self.path, SKILL_FILE)


class Tree:
    def __init__(self, root: str) -> None:
        self.folders: list[Folder] = []
        self.categories: set[str] = set()
        self._followed: set[str] = set()
        self._visit(root, None, "", linked=False, depth=0)

    def _visit(self, path: str, owner: Folder | None, prefix: str, *, linked: bool, depth: int) -> None:
        """`owner` is the skill whose folder holds `path`, at `prefix`."""
        entries = listing(path) if depth < _MAX_DEPTH else None
        if entries is None:
            if owner:
                owner.files.append(prefix)
            elif depth:
                self.categories.add(os.path.basename(path))
            return
        in_support = prefix.partition("/")[0] in SUPPORT_FOLDERS
        if not in_support and any(entry.name == SKILL_FILE for entry in entries):
            if owner:
                owner.nests = True
            linked_file = any(entry.name == SKILL_FILE and entry.is_symlink() for entry in entries)
            owner, prefix = Folder(path, linked or linked_file), ""
            self.folders.append(owner)
        elif depth and not owner:
            self.categories.add(os.path.basename(path))
        for entry in entries:
            relative = prefix + entry.name
            if entry.is_symlink():
                if owner and relative != SKILL_FILE:
                    owner.files.append(relative)
                if relative.partition("/")[0] not in SUPPORT_FOLDERS or not owner:
                    self._follow(entry, depth + 1)
            elif entry.is_dir() and entry.name not in _IGNORED:
                self._visit(entry.path, owner, f"{relative}/" if owner else "", linked=linked, depth=depth + 1)
            elif owner and relative != SKILL_FILE:
                owner.files.append(relative + "/" * entry.is_dir())

    def _follow(self, link: os.DirEntry[str], depth: int) -> None:
        if link.name in _IGNORED or not os.path.isdir(link.path):
            return
        target, here = os.path.realpath(link.path), os.path.realpath(os.path.dirname(link.path))
        if target not in self._followed and not (here + os.sep).startswith(target.rstrip(os.sep) + os.sep):
            self._followed.add(target)
            self._visit(link.path, None, "", linked=True, depth=depth)

    def paths(self) -> Iterator[str]:
        for folder in self.folders:
            yield folder.skill_file
            yield from (os.path.join(folder.path, file) for file in folder.files)


def listing(path: str) -> list[os.DirEntry[str]] | None:
    try:
        with os.scandir(path) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return None


def read_bytes(path: str) -> bytes | None:
    try:
        if os.path.isfile(path):  # opening a pipe would wait for ever
            with open(path, "rb") as file:
                return file.read()
    except OSError:
        pass
    return None


def sort_files(folder: Folder) -> tuple[dict[str, str], dict[str, str]]:
    """The text of each file that Hermes can rewrite faithfully, and for every other file the reason."""
    support, unwritable = {}, {}
    for file in folder.files:
        text, reason = _read_support(folder, file)
        if reason:
            unwritable[printable(file)] = reason
        else:
            support[file] = text
    return support, unwritable


def read_scripts(folder: Folder, unwritable: dict[str, str]) -> dict[str, str]:
    paths = {file: os.path.join(folder.path, file) for file, reason in unwritable.items() if reason == _EXECUTABLE}
    small = {file: path for file, path in paths.items() if os.path.getsize(path) < MAX_FILE_CHARS}
    return {file: (read_bytes(path) or b"").decode(errors="replace") for file, path in small.items()}


def printable(name: str) -> str:
    """A file name that is not UTF-8 holds surrogates, which cannot be stored or shown."""
    return name.encode(errors="replace").decode()


def _read_support(folder: Folder, file: str) -> tuple[str, str]:
    path, too_long = os.path.join(folder.path, file), f"it is over {MAX_FILE_CHARS:,} characters"
    try:
        status = os.lstat(path)
    except OSError:
        return "", "it cannot be read"
    if stat.S_ISLNK(status.st_mode):
        return "", "it is a symlink"
    if not file.startswith(tuple(f"{name}/" for name in SUPPORT_FOLDERS)):
        return "", f"it is outside the folders that Hermes writes to ({', '.join(SUPPORT_FOLDERS)})"
    if os.path.basename(file) == SKILL_FILE or printable(file) != file:
        return "", "Hermes cannot safely write a file of that name"
    if stat.S_ISREG(status.st_mode) and status.st_mode & 0o111:
        return "", _EXECUTABLE
    if status.st_size > 4 * MAX_FILE_CHARS:
        return "", too_long
    if (data := read_bytes(path)) is None:
        return "", "it cannot be read"
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return "", "it is not UTF-8"
    return ("", too_long) if len(text) > MAX_FILE_CHARS else (text, "")
