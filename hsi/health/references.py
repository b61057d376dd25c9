"""Which missing files a skill's text presents as its own. Most paths in a skill are something else."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Literal

from hsi.domain.finding import Finding
from hsi.domain.knowledge import Skill
from hsi.health.mentions import Mention, mentions
from hsi.health.page import Page
from hsi.health.places import Places

# `unclear` yields to a mention that is `own`, whereas `doubted` makes even that one only possible.
Reading = Literal["own", "unclear", "doubted", "example", "not_own", "to_be_made"]

_USUAL_FOLDERS = ("references", "scripts", "templates", "assets")
_STAND_IN = re.compile(
    r"(?i)(?:^|[/_.-])(?:foo|bar|baz|xxx+|yyyy|nnn?|your|my|some)(?=[/_.-])|path/to/"
    r"|(?:script|file|skill|topic|tool)[-_]name\."
    r"|(?:^|/)(?:[a-z]|file(?:name)?\d?|name|topic|script|example|something|whatever|link|url|image)\.\w+$"
)
_EXAMPLE = re.compile(
    r"(?i)\be\.g\b|\bfor (?:example|instance)|\bsuch as\b|\bexamples?\W{0,3}:|\blike\W*$|\b(?:would|could|might)\b"
    r"|[❌✅✗✓]|^\W*(?:good|bad|wrong)\W{0,3}:|例如|比如|例えば|예를 들|예:|por ejemplo|par exemple|z\. ?B\.|например"
)
_POINTED_AT = re.compile(r"(?i)\b(?:see|read|load|consult)\W+(?:\[[^\]]*\]\()?$")
_USED = re.compile(
    r"(?i)\b(?:run|runs|running|execute|call|invoke|use|using|via|with|see|read|load|open|copy|from|source|script"
    r"|template|helper|python[\d.]*|bash|sh|node|bun|npx|tsx|deno|ruby|perl|pwsh|Rscript|ejecuta|usa|lancez?|führe)\b"
    r"[^\w\n]*(?:(?:at|in|the|-\w+) \W*)?FILE|^[\W\d]*FILE|[^\x00-\x7f\W]"
)
_IMAGINED = re.compile(r"[`*]* (?:\w+ ){0,6}(?:would|could|might)\b")
_MADE_BEFORE = re.compile(
    r"(?i)(?:\b(?:creat(?:es?|ing)|writ(?:es?|ing)|generates?|produces?|adds?|touch|tee|new file|outputs?)"
    r"(?: (?:an?|the|new|file|script|called|named|helper))*"
    r"|\b(?:creat|writ|sav|stor|output|export|record|log|append|put|add|mov|cop|download|generat)\w*"
    r"(?: (?!using|from|with|per\b)[^\s,;]+){0,6} (?:to|as|into|in|at|under)"
    r"|\s>>?|\s(?:-o|--out(?:put)?)=?|\b(?:cp|mv) \S+|write_file.*|创建|保存[到至为]|写入|生成)[\s:：`*\"']*$"
)
_MADE_AFTER = re.compile(
    r"(?i)[`*\"')\s]*(?:(?:is|will be|gets) (?:auto-?)?(?:created|generated|written)|\((?:auto-?)?(?:generated|created)"
    r"|を(?:作成|生成)|に(?:保存|書き)|[을를] (?:생성|만들|작성)|에 (?:저장|기록))"
)
_MAY_BE_ABSENT = re.compile(
    r"(?i)\b(?:if|when|whether|verify|check) (?:\S+ ){0,4}(?:exists?|present)\b|\bif (?:any|available)\b"
    r"|FILE\W* is (?:missing|absent)|\bmay (?:also )?(?:contain|have|include|exist|be present)\b"
    r"|\b(?:not|n't) (?:yet )?(?:exist|included|shipped|bundled|written)|\bno longer\b|\(optional\)|\((?:planned|todo)"
    r"|\b(?:was|were|been) (?:removed|deleted|renamed)|\bcoming soon|\bto be (?:added|created|written)"
    r"|如果存在|があれば|있으면|있다면"
)
_ELSEWHERE = re.compile(
    r"(?i)\b(?:repo|repository|project|codebase|checkout|workspace|upstream|monorepo|wiki|vault)(?:['’]s\b| root\b)"
    r"|\b(?:in|from|inside|of) (?:the|your|their|that|a|each|this) (?:\S+ ){0,2}"
    r"(?:repo|repository|project|codebase|checkout|workspace|source tree|clone|wiki|vault)\b"
    r"|\b(?:another|other|that) skill|仓库|项目(?:根|中|的)|リポジトリ|プロジェクト|저장소|프로젝트|레포"
)
_OTHER_SKILL = re.compile(
    r"([\w-]+)[`*]+ skill\b|\b(\w+-[\w-]+) skill\b|\bskill(?:_view\((?:name=)?[\"']|:? [`*]+)([\w-]+)"
)
_OWN = re.compile(
    r"(?i)\bthis skill|\bthe skill['’]s|\bskill (?:dir|folder|root)|\bbundled\b|\bships? with|\bincluded\b|skill_view"
    r"|本技能|このスキル|이 스킬"
)
_OWN_HEADING = re.compile(
    r"(?i)#+\W*(?:(?:bundled|support\w*|helper|included|available|linked|skill|additional|public|packaged?) )*"
    r"(?:scripts?|resources|references?|templates?|assets|files)\b"
)
_SHIPPED_HEADING = re.compile(r"(?i)#+\W*(?:bundled|support|included|linked|skill)")
_WORKED_ON_HEADING = re.compile(r"(?i)#+\W*files (?:to (?!read|load)\w+|changed|modified|touched|affected|created)\b")
_IN_NOTES = re.compile(r"(?i)\b(?:in|from|inside) (?:the|your|their) (?:\S+ )?(?:wiki|vault)\b|\b(?:wiki|vault)['’]s")
_JOINED = re.compile(r"""\w\)? ?[/+] ?f?["']$|join\([^()]*, *["']$|(?:\$\w+"|\$\([^()]*\)|=["'][/~][^"']* )$""")
_KEPT_AT_RUN_TIME = re.compile(r"\.(?:jsonl?|db|sqlite3?|log|txt|csv|env|lock|pid|ya?ml|toml)$")
_PROJECT_FILE = re.compile(r"(?:README|CONTRIBUTING|CHANGELOG|LICENSE|AGENTS|CLAUDE|SECURITY|SKILL)\.")
_FENCE = re.compile(r"\n[ \t>]*(`{3,}|~{3,})([^\n`]*)(?=\n|\Z)")
_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "powershell", "cmd", "bat", "terminal")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?;]\s|[。；]")
_REACH = 200  # characters on each side that can bear on a path


class Neighbours:
    """The installed skills, whose files a skill may name as well as its own."""

    def __init__(self, skills: Iterable[Skill]) -> None:
        self.names: set[str] = set()
        self._holders: dict[str, list[str]] = defaultdict(list)
        for skill in skills:
            self.names.add(skill.name)
            for file in (*skill.support, *skill.unwritable):
                self._holders[file].append(skill.name)

    def holder(self, path: str, skill: Skill) -> str:
        """The skill that has this file and that `skill` speaks of. A file name that many have points to none."""
        holders = self._holders.get(path, [])
        return (
            next((name for name in holders if name != skill.name and name in skill.text), "")
            if len(holders) < 4
            else ""
        )


def broken_references(page: Page, neighbours: Neighbours) -> Iterator[Finding]:
    """One finding for each missing file, at the mention that claims it most clearly."""
    skill, by_path = page.skill, defaultdict(list)
    folders = {file.partition("/")[0] for file in skill.unwritable if "/" in file}.difference(_USUAL_FOLDERS)
    missing = cache(lambda path: path not in skill.support and not page.exists(path))
    for one in mentions(skill.text, (skill.name, page.folder), sorted(folders), missing):
        by_path[one.path].append(one)
    reader = _Reader(page, neighbours.names)
    for path, found in by_path.items():
        if _STAND_IN.search(path):
            continue
        readings: dict[Reading, Mention] = {reader.read(mention): mention for mention in reversed(found[:20])}
        mention = readings.get("own") or readings.get("doubted") or readings.get("unclear")
        if not mention or "to_be_made" in readings or ("not_own" in readings and "own" not in readings):
            continue
        holder = neighbours.holder(path, page.skill)
        certain = "own" in readings and "not_own" not in readings
        if certain and not any(one.form == "anchored" and reader.read(one) == "own" for one in found[:20]):
            certain = not (holder or "doubted" in readings or _is_above(page, path) or reader.given_elsewhere(path))
        why = "the skill sends the agent to a file that is not in its folder"
        if not certain:
            why = f"no such file is in the skill's folder; it may mean one in {holder or 'a project'}"
        line = page.skill.text.count("\n", 0, mention.start) + 1
        remedy = "restore the file, or correct or remove the mention"
        yield page.finding("broken_reference", line, path, why, remedy, certain=certain)


def _is_above(page: Page, path: str) -> bool:
    """The skills of a plugin share the files at its root, and cron keeps scripts in the Hermes home."""
    return "/" in path and any(page.exists("../" * steps + path) for steps in (1, 2, 3))


class _Reader:
    def __init__(self, page: Page, skill_names: set[str]) -> None:
        self._page, self._text, self._skill_names = page, page.skill.text, skill_names
        self._places = Places(page)

    def given_elsewhere(self, path: str) -> bool:
        """A short path may be the tail of one that is given in full. The target of a copy is no such path."""
        return any(not _MADE_BEFORE.search(self._sentence(full)[0]) for full in self._places.longer_paths(path)[:20])

    def read(self, mention: Mention) -> Reading:
        before, after = self._sentence(mention)
        sentence, fence = f"{before}FILE{after}", self._fence_at(mention.start)
        folder = mention.path.rpartition("/")[0].partition("/")[0]
        if (_MADE_BEFORE.search(before) and mention.form != "link") or _MADE_AFTER.match(after):
            return "to_be_made"
        if _MAY_BE_ABSENT.search(sentence):
            return "not_own"
        if _EXAMPLE.search(before) and not _POINTED_AT.search(before):
            return "example"
        if _IMAGINED.match(after) or (fence and fence[1] in ("markdown", "md")):
            return "example"
        has_folder = bool(folder) and self._page.exists(folder)
        if mention.form == "anchored":
            state = folder not in _USUAL_FOLDERS and _KEPT_AT_RUN_TIME.search(mention.path)
            whose = self._places.anchor(mention)
            return "unclear" if whose == "own" and state else whose
        if self._names_another_skill(sentence):
            return "not_own"
        if mention.form == "link":
            if fence or before.count("`") % 2 or _PROJECT_FILE.match(mention.path):
                return "example"
            return self._link(mention, sentence, folder, has_folder)
        elsewhere = (_IN_NOTES if folder == "references" else _ELSEWHERE).search(sentence)
        if _OWN.search(sentence):
            return "unclear" if elsewhere else "own"
        if not fence and before.count('"') % 2 and " " in before.rpartition('"')[2] and "=" not in before:
            return "example"  # within quoted speech
        if elsewhere:
            return "not_own"
        if _JOINED.search(before) or self._runs_elsewhere(mention, fence, before, after):
            return "doubted" if has_folder or not fence else "not_own"
        if fence and fence[1] not in _SHELLS:
            return "unclear" if has_folder else "example"
        if folder not in _USUAL_FOLDERS:  # as likely to be a project's, or to hold output
            return "own" if _POINTED_AT.search(before) and not self._places.away(mention) else "unclear"
        if folder == "references":
            return "own"
        return "own" if self._is_shipped(mention, sentence, folder, has_folder) else "unclear"

    def _link(self, mention: Mention, sentence: str, folder: str, has_folder: bool) -> Reading:
        places = self._places
        if (_IN_NOTES if folder == "references" else _ELSEWHERE).search(sentence) and not _OWN.search(sentence):
            return "unclear"
        if folder == "references" or (has_folder and folder in _USUAL_FOLDERS) or places.among_own(mention):
            return "own"
        if not has_folder and folder not in ("", "scripts", "templates"):
            return "unclear"
        return "unclear" if places.on_notes or (places.away(mention) and not has_folder) else "own"

    def _runs_elsewhere(self, mention: Mention, fence: tuple[int, str] | None, before: str, after: str) -> bool:
        """By its own code block or sentence."""
        if fence:
            return self._places.left_within(fence[0], mention.start) or self._has_workdir(mention, after)
        moved = self._places.left_within(mention.start - len(before), mention.start)
        return not mention.path.startswith("references/") and (moved or self._has_workdir(mention, after))

    def _has_workdir(self, mention: Mention, after: str) -> bool:
        return bool(re.search(r"\b(?:workdir|cwd)\b", after)) and self._places.left_within(
            mention.end, mention.end + len(after)
        )

    def _is_shipped(self, mention: Mention, sentence: str, folder: str, has_folder: bool) -> bool:
        """Projects and vaults have scripts, templates and assets too."""
        places, heading = self._places, self._text.rfind("\n#", 0, mention.start) + 1
        if _WORKED_ON_HEADING.match(self._text, heading):
            return False
        listed = not self._fence_at(mention.start) and _OWN_HEADING.match(self._text, heading)
        if (listed and _SHIPPED_HEADING.match(self._text, heading)) or places.among_own(mention):
            return True
        if listed:
            return not places.left_within(0, mention.start)
        if has_folder:
            return not places.away(mention)
        used = folder != "assets" and _USED.search(sentence)
        return bool(used) and not (places.speaks_of_a_project or places.on_notes)

    def _sentence(self, mention: Mention) -> tuple[str, str]:
        before = self._text[max(0, mention.start - _REACH) : mention.start].rpartition("\n")[2]
        after = self._text[mention.end : mention.end + _REACH].partition("\n")[0]
        return _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]

    def _names_another_skill(self, sentence: str) -> bool:
        called = {name for names in _OTHER_SKILL.findall(sentence) for name in names if name}
        quoted = set(re.findall(r"[`*]([\w.-]+)[`*]", sentence.partition("FILE")[0]))
        # A quoted word before the path: a skill that is installed, or a list item's label that is named like one.
        called |= quoted & self._skill_names | set(re.findall(r"^\W*`(\w+-[\w-]+)`\W*(?::|'s)", sentence))
        return bool(called - {self._page.skill.name, self._page.folder})

    def _fence_at(self, offset: int) -> tuple[int, str] | None:
        """The start and the language of the code block around an offset."""
        index = bisect(self._fences, offset, key=lambda fence: fence[0])
        return self._fences[index - 1] if index % 2 else None

    @cached_property
    def _fences(self) -> list[tuple[int, str]]:
        """Openings and closings in turn."""
        fences, opened = [], ""
        for fence in _FENCE.finditer(self._text):
            language = fence[2].strip().lower().partition(" ")[0]
            if not opened or (fence[1].startswith(opened) and not language):
                fences.append((fence.start(), language))
                opened = "" if opened else fence[1]
        return fences
