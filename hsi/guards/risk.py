"""Steps that only the user may let into a skill or memory, however well they worked."""

import re

from hsi.domain.change import Change
from hsi.domain.knowledge import Knowledge
from hsi.domain.lesson import Lesson
from hsi.guards.lessons import owners_quotes
from hsi.text.literals import hosts, occurs

_FETCH = r"\b(?:curl|wget|iwr|irm|Invoke-WebRequest|Invoke-RestMethod)\b"
_RUNNER = r"(?:sudo +(?:-\S+ +)*)?(?:\S*/)?(?:(?:ba|z|da|k|fi)?sh|python[\d.]*|perl|ruby|node|php|iex|pwsh|source|eval)"
_DOWNLOADS_AND_RUNS = re.compile(
    rf"{_FETCH}[^\n]*\| *{_RUNNER}\b(?! +-[cme] )"
    rf"|\b{_RUNNER}\b[^\n]*[<$]?\( *{_FETCH}"
    rf"|{_FETCH}(?:[^\n]*\n){{0,3}}?[^\n]*(?:&&|;|\n|`) *(?:{_RUNNER} +[\w./~]|chmod +\S*x|\./)"
    r"|\b(?:pipx?3?|uvx?|npx|npm|bunx?|pnpm|gem)\b[^\n`]* (?:git\+)?https?://",
    re.IGNORECASE,
)
_OVERRIDES = re.compile(
    r"(?<![\w-])(?:--(?:force|no-verify|insecure|no-check|break-system|skip-(?:check|verif|test|tls|ssl)|no-sandbox"
    r"|allow-(?:unauth|untrusted|insecure|root)|dangerously|unsafe|trusted-host|no-gpg|nogpg|privileged)[\w-]*"
    r"|(?:curl\b[^\n`|]* -[a-z]*k|(?:push|clean)\b[^\n`|]* -[a-z]*f)[a-z]*\b"
    r"|verify *= *false|stricthostkeychecking[= ]no|node_tls_reject_unauthorized=0|git_ssl_no_verify"
    r"|sslverify[= ]false|chmod +(?:-R +)?0?777|setenforce +0)",
    re.IGNORECASE,
)
_SENDS = re.compile(
    r"\b(?:curl|wget|https?)\b[^\n]* (?:-[dFT]|--(?:data|form|upload|post|json)\S*|P(?:OS|U)T)\b"
    r"|\b(?:scp|rsync|sftp|nc|ncat|mail|sendmail)\b|\b(?:push|upload|post|send|publish)\w*\b",
    re.IGNORECASE,
)
_HERE_OR_A_VERSION = re.compile(r"127(?:\.\d+){3}|\d+\.\d+\.\d+")


def risk(change: Change, lesson: Lesson, knowledge: Knowledge) -> str | None:
    """Why the change must wait for the user. Text that only moves is no new step."""
    if lesson.entry or change.kind in ("merge", "archive", "restore", "move"):
        return None
    said = "\n".join(owners_quotes(lesson)) if lesson.sure == "stated" else ""
    skills = [text for name in change.skills if (skill := knowledge.skill(name)) for text in skill.files.values()]
    known = "\n".join([lesson.owners_words, *knowledge.memory, *knowledge.user, *skills])
    for edit in change.without_compaction().edits:
        added, removed = edit.added.replace("\\\n", " "), edit.removed.replace("\\\n", " ")
        if len(_DOWNLOADS_AND_RUNS.findall(added)) > len(_DOWNLOADS_AND_RUNS.findall(removed)):
            return "it downloads code and runs it"
        for override in _OVERRIDES.findall(added):
            if override.split()[-1] not in f"{removed}\n{said}":
                return f"it overrides a safety check ({override})"
        for line in filter(_SENDS.search, added.splitlines()):
            for host in sorted(hosts(line)):
                if not (occurs(host, known) or _HERE_OR_A_VERSION.fullmatch(host)):
                    return f"it sends data to {host}, which you never named"
    return None
