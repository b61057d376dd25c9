"""What `/self-improvement` answers, and to whom."""

import difflib
import re
import shlex
import unicodedata
from typing import cast, get_args

from hsi.commands.feedback import feedback, typed_id
from hsi.commands.items import inbox, items
from hsi.commands.report import report
from hsi.commands.status import status
from hsi.commands.why import why
from hsi.domain.errors import HsiError, UsageError
from hsi.domain.feedback import SHORT_ID, FeedbackResult, Item, Verb
from hsi.host.caller import Caller, Standing, standing
from hsi.host.settings import load_settings
from hsi.reporting.line import ago, brief, count
from hsi.reporting.views.words import in_inbox
from hsi.surface import item_text
from hsi.surface.pages import COMMAND, Block, Row, first_page, page, quoted
from hsi.surface.text import lines_of
from hsi.text.words import bare, normal

_USAGE = {
    "inbox": ("", "the changes that wait for you"),
    "changes": ("", "the changes that were made, newest first"),
    "show": (" ID", "one item, with its whole diff"),
    "accept": (" ID…", "write waiting changes now"),
    "reject": (" ID [reason]", "refuse one"),
    "undo": (" ID [reason]", "take a change back"),
    "why": (" WORDS", "what became of something that you said"),
    "keep": (" ID", "have the next run write a hint or a skipped lesson"),
    "status": ("", "whether it is working"),
    "report": ("", "the last 24 hours"),
}
_WITHHELD: dict[Standing, str] = {
    "unproven": "Details and feedback are for the owner of this Hermes alone, and nothing shows that you are.",
    "group": "Others could read the answer here. Send this in a direct chat with the agent.",
    "other_profile": "This chat is routed to another profile. Use that profile's terminal or dashboard.",
    "unknown": "Hermes did not say which person sent this. Use `hermes` in a terminal, or `hermes dashboard`.",
}
_SEPARATORS = r"\s,;:，、；："
_FIRST_WORD = re.compile(f"[{_SEPARATORS}]*([^{_SEPARATORS}]*)[{_SEPARATORS}]*(.*)", re.DOTALL)
_PAGE = re.compile(r"(?:^|\s)(page\s*)?(\d{1,4})\W*$")
_MOST_WHY_CHARS = 100


def answer(raw: str, caller: Caller) -> list[Row]:
    word, rest = _split(raw)
    verb = bare(word) if raw.strip() else "status"
    if verb not in _USAGE:
        return _help(verb)
    owner_ids = () if caller.local else load_settings().owner_ids
    if (who := standing(caller, owner_ids)) != "owner":
        return _counts(verb) + _withheld(who, caller.user_id, bool(owner_ids))
    try:
        return _give(cast(Verb, verb), rest) if verb in get_args(Verb) else _read(verb, rest)
    except (HsiError, OSError) as error:
        return quoted(f"error: {brief(str(error), 600)}")


def _split(text: str) -> tuple[str, str]:
    """The first word and the rest. Text copied on a phone brings invisible marks along."""
    match = _FIRST_WORD.match(text)
    assert match
    return "".join(char for char in match[1] if unicodedata.category(char) != "Cf"), match[2].strip()


def _help(typed: str) -> list[Row]:
    guesses = [Row(f"Did you mean `{verb}`? Nothing was done.") for verb in difflib.get_close_matches(typed, _USAGE, 1)]
    verbs = [Row(f"`{verb}{takes}`: {does}") for verb, (takes, does) in _USAGE.items()]
    return [*guesses, Row(f"Usage: `{COMMAND}` and one of"), *verbs, Row("Add `page 2` for more of a long answer.")]


def _misused(verb: str, problem: str = "") -> UsageError:
    return UsageError(f"{problem}use {COMMAND} {verb}{_USAGE[verb][0]}")


def _counts(verb: str) -> list[Row]:
    """What anyone whom Hermes lets in may see."""
    if verb not in ("status", "report"):
        return []
    now = status()
    made = f"{count(now.changes, 'change')} made, {len(inbox()):,} waiting."
    return [Row(f"{made} Last successful run: {ago(now.last_success_at)}.")]


def _withheld(who: Standing, user_id: str, has_owner: bool) -> list[Row]:
    if who != "unproven":
        return [Row(_WITHHELD[who])]
    key = "plugins.entries.hermes-self-improvement.settings.owner_ids"
    if has_owner:  # the command would replace their ids, which are not the caller's to see
        return [Row(_WITHHELD[who]), Row(f"If you are, add this id to `{key}` in config.yaml:"), *quoted(user_id)]
    command = f"hermes config set {key} {shlex.quote(user_id)}"
    return [Row(_WITHHELD[who]), Row("If you are, run this where Hermes is installed:"), *quoted(command)]


def _read(verb: str, rest: str) -> list[Row]:
    subject, rest = _split(rest) if verb == "show" else ("", rest)
    rest, number = normal(rest), 1
    if (paged := _PAGE.search(rest)) and (paged[1] or verb != "why"):  # a number may be one of the user's words
        rest, number = rest[: paged.start()], int(paged[2])
    if verb == "why":
        words = " ".join(filter(None, map(bare, rest.split())))[:_MOST_WHY_CHARS]  # the last line repeats them
        return page(_why(words), number, f"why {words}")
    if bare(rest) or (verb == "show" and not subject):
        raise _misused(verb)
    if verb == "show":
        item = _find(subject)
        return page(item_text.whole(item), number, f"show {item.short_id}")
    if verb in ("status", "report"):
        lines = lines_of(status() if verb == "status" else report())
        return page(([Row(line.text, True)] for line in lines), number, verb)
    return page(_inbox() if verb == "inbox" else _changes(), number, verb)


def _inbox() -> list[Block]:
    if not (waiting := inbox()):
        return [[Row(f"Nothing waits for you. `{COMMAND} changes` lists what was learned.")]]
    questions = sum(item.status == "question" for item in waiting)
    top = [Row(f"Waiting for you: {in_inbox(len(waiting) - questions, questions)}."), *item_text.how_to_answer(waiting)]
    return [top, *map(item_text.with_diff, waiting)]


def _changes() -> list[Block]:
    if not (made := [item for item in items() if item.status in ("learned", "undone")]):
        return [[Row("No change has been made yet.")]]
    top = [Row(f"{count(len(made), 'change')}, newest first."), *item_text.how_to_answer(made), Row()]
    return [top, *map(item_text.one_line, made)]


def _why(words: str) -> list[Block]:
    if not (found := why(words)):
        return [[Row("No lesson, and no recent message of yours, has all of those words. Try fewer.")]]
    return [[Row(f"Found {len(found):,}."), *item_text.how_to_answer(found)], *map(item_text.summary, found)]


def _find(typed: str) -> Item:
    if not (prefix := typed_id(typed)):
        raise _misused("show", f"“{brief(typed, 40)}” is not an id; ")
    found = [item for item in items() if item.id.startswith(prefix)]
    if len(found) != 1:
        raise UsageError(f"several ids start with {prefix}" if found else f"no change or lesson has the id {prefix}")
    return found[0]


def _give(verb: Verb, rest: str) -> list[Row]:
    ids, reason = _ids_and_reason(verb, rest)
    results = [_one(verb, id, reason) for id in ids]
    blocks: list[Block] = [[Row(f"{sum(result.done for result in results)} of {len(ids)} done.")]] * (len(ids) > 1)
    for result in sorted(results, key=lambda result: result.done):  # refusals first, should the end be cut
        blocks.append(quoted(result.message))
        if result.old_text:
            blocks += [[Row("The old text:")], *([row] for row in quoted(result.old_text))]
    return first_page(blocks, f"`{COMMAND} show ID` has all of an item, and `{COMMAND} changes` all that was done.")


def _one(verb: Verb, id: str, reason: str) -> FeedbackResult:
    try:
        return feedback(verb, id, reason)
    except (HsiError, OSError) as error:  # the answer must still say what became of the other ids
        return FeedbackResult(done=False, message=f"{id}: error: {brief(str(error), 600)}")


def _ids_and_reason(verb: Verb, rest: str) -> tuple[list[str], str]:
    takes_reason, ids = verb in ("reject", "undo"), list[str]()
    while rest:
        word, after = _split(rest)
        id = typed_id(word)
        if takes_reason and ids and not (len(id) >= SHORT_ID and any(item.id.startswith(id) for item in items())):
            break
        if bare(word) and not id:  # "accept 3fa9 not 77c0" must not accept both
            raise _misused(verb, f"“{brief(word, 40)}” is not an id, so nothing was changed; ")
        ids, rest = ids + [id] * bool(id), after
    if not ids:
        raise _misused(verb)
    return list(dict.fromkeys(ids)), rest.lstrip("-–— ")
