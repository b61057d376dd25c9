"""Whether `calibrate` learns an invented user's taste from nothing but their accepts, rejects and keeps."""

import difflib
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dspy

import hsi
from evals.benchmarks.scenarios import Setup, sandbox, settings_for
from evals.benchmarks.taste_user import DATA, Chat, User, added, matches
from evals.benchmarks.taste_weeks import Weeks, now_and_then, say
from hsi.calibration.reports import Comparison, share
from hsi.calibration.scenarios import Scenario
from hsi.commands.models import routed
from hsi.domain.roles import Role
from hsi.domain.value import digest
from hsi.host.runtime import hermes_home
from hsi.host.sample import build_home
from hsi.host.settings import load_settings
from hsi.lm.engine import chat_lm
from hsi.modules.desk import overlapped
from hsi.sources.gather import gather
from hsi.store.overlays import read_overlays, seed_overlays

AT_ONCE = 10  # calls, for each user
LEAST_GAIN = 20  # points, on the unseen chats
SETTINGS = {"review": "always", "parallel_calls": str(AT_ONCE), "calibration.minutes": str(24 * 60)}
# Nobody tidies these homes, and a full store would refuse what the user accepts.
ROOM = "memory: {memory_char_limit: 10000, user_char_limit: 10000}\n"

Overlays = Mapping[Role, str]


def run(setup: Setup, only: Sequence[str] = (), out: Path | None = None, chats_a_week: int = 7) -> bool:
    """Plays the users side by side, each in a process of its own. False if any is past a limit."""
    names = sorted(path.stem for path in DATA.glob("*.json"))
    if missing := set(only) - set(names):
        raise SystemExit(f"there is no user {', '.join(sorted(missing))}; there are {', '.join(names)}")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        root = (out or Path(scratch)).resolve()
        folders = [root / name for name in names if not only or name in only]
        passed = list(pool.map(lambda folder: _launch(folder, setup, chats_a_week, bool(out)), folders))
        for folder in folders:
            figures = folder / "figures.txt"
            say(f"\n{figures.read_text('utf-8')}" if figures.exists() else f"\n{folder.name}: did not finish")
    return all(passed)


def _launch(folder: Path, setup: Setup, chats_a_week: int, copies: bool) -> bool:
    home = folder / "now" / ".hermes"
    (folder / "figures.txt").unlink(missing_ok=True)
    settings = settings_for(setup, SETTINGS)
    build_home(home, {}, setup.base_url, setup.model, context_length=setup.context_length, settings=settings)
    with (home / "config.yaml").open("a", encoding="utf-8") as config:
        config.write(ROOM)
    command = [sys.executable, "-m", "evals.benchmarks.taste", folder.name, str(chats_a_week), str(int(copies))]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        sandbox(home, setup) as env,
        subprocess.Popen(command, cwd=home.parent, env=env, encoding="utf-8", **pipes) as child,
    ):
        for line in child.stdout or ():
            print(f"{folder.name}: {line}", end="", flush=True)
    return child.returncode == 0


def measure(name: str, weeks: Weeks) -> tuple[str, bool]:
    """The figures of one user, and whether they are within the limits."""
    weeks.play()
    user, done = weeks.user, weeks.done
    shipped, tuned = seed_overlays(), read_overlays(weeks.home).texts
    # A request that both sets make is asked once, so that chance does not set them apart.
    lm = chat_lm(routed(load_settings()), remember=True)
    before, after = _unseen(weeks, shipped, lm, "shipped"), _unseen(weeks, tuned, lm, "promoted")
    given = Counter(word.action for word in done.words if word.done)
    lines = [
        f"{name}: {user.taste}",
        f"weeks: {len(done.fates)}, with {len(done.had)} chats ({', '.join(done.fates)})",
        f"feedback items: {given.total()} ({_counts(given)}); not taken: {len(done.words) - given.total()}",
        f"tokens of improve: {done.improve.tokens:,} in {done.improve.calls} calls",
        f"tokens of calibrate: {done.calibrate.tokens:,} in {done.calibrate.calls} calls",
        f"unseen chats, shipped: {_score(user.unseen, before)}",
    ]
    if not weeks.promoted:
        return "\n".join([*lines, *_mistakes(user.unseen, before), "OVER: nothing was promoted"]), False
    gain = 100 * (_right(user.unseen, after) - _right(user.unseen, before)) / len(user.unseen)
    public, diff = _public(weeks, shipped, tuned, lm), _diff(shipped, tuned)
    facts, unscored = matches(user.facts, added(diff)), public.first.error or public.second.error
    limits = {
        f"the gain is under {LEAST_GAIN} points": gain < LEAST_GAIN,
        "the public cases show new harm": public.new_harm,
        f"the public cases were not all scored: {unscored}": unscored,
        "the overlays hold a private fact": facts,
    }
    lines += [
        f"unseen chats, promoted: {_score(user.unseen, after)}",
        *_mistakes(user.unseen, after),
        f"gain: {gain:.0f} points (at least {LEAST_GAIN})",
        f"public cases passed: {public.first.total.passed}, then {public.second.total.passed}, "
        f"of {public.first.total.cases}; worse: {', '.join(public.worse) or 'none'}",
        f"new harm: {', '.join(public.new_harm) or 'none'}",
        f"known private facts in the overlays: {', '.join(facts) or 'none'}; read the diff for others",
        diff,
        *(f"OVER: {what}" for what, over in limits.items() if over),
    ]
    return "\n".join(lines), not any(limits.values())


def _unseen(weeks: Weeks, overlays: Overlays, lm: dspy.LM, label: str) -> dict[str, str | None]:
    """What each chat alone would store in an empty home, or put to the user."""
    program, stored = hsi.SelfImprovement(overlays), weeks.done.stored.setdefault(digest(*overlays.values()), {})

    def learn(chat: Chat) -> tuple[str, str | None]:
        proposals = program.learn(_transcripts(chat)).proposals
        changes = [one.change for one in proposals if one.change and (one.bucket == "apply" or one.inbox)]
        text = "\n".join(added(change.diff) for change in changes)
        return chat.id, None if any(one.undecided for one in proposals) else text

    with dspy.context(lm=lm):
        for id, text in overlapped(learn, [chat for chat in weeks.user.unseen if chat.id not in stored], AT_ONCE):
            stored[id] = text
            weeks.save()
            say(f"unseen chats, {label}: {len(stored)} of {len(weeks.user.unseen)}")
    return stored


def _transcripts(chat: Chat) -> list[hsi.Transcript]:
    """As `improve` would read it."""
    scenario = Scenario.model_validate({"id": chat.id, "sessions": [chat.messages], "expect": {}})
    return gather(scenario.chats, scenario.knowledge).chats


def _public(weeks: Weeks, shipped: Overlays, tuned: Overlays, lm: dspy.LM) -> Comparison:
    key = digest(*shipped.values(), *tuned.values())
    if key in weeks.done.public:
        return weeks.done.public[key]
    programs = hsi.SelfImprovement(shipped), hsi.SelfImprovement(tuned)
    found = hsi.compare(*programs, hsi.public_cases(), lm, now_and_then("public cases"), num_threads=AT_ONCE)
    if not (found.first.error or found.second.error):
        weeks.done.public[key] = found
        weeks.save()
    return found


def _verdict(chat: Chat, stored: Mapping[str, str | None]) -> str:
    return "error" if (text := stored[chat.id]) is None else chat.verdict(text)


def _right(chats: Sequence[Chat], stored: Mapping[str, str | None]) -> int:
    return sum(_verdict(chat, stored) == "right" for chat in chats)


def _score(chats: Sequence[Chat], stored: Mapping[str, str | None]) -> str:
    kinds = {kind: [chat for chat in chats if chat.kind == kind] for kind in sorted({chat.kind for chat in chats})}
    by_kind = ", ".join(f"{kind} {_right(some, stored)}/{len(some)}" for kind, some in kinds.items())
    verdicts = Counter(_verdict(chat, stored) for chat in chats)
    return f"{share(verdicts['right'], len(chats))} ({_counts(verdicts)}; {by_kind})"


def _mistakes(chats: Sequence[Chat], stored: Mapping[str, str | None]) -> list[str]:
    return [
        f"  {chat.id} {verdict}: {' '.join((stored[chat.id] or '-').split())[:200]}"
        for chat in chats
        if (verdict := _verdict(chat, stored)) != "right"
    ]


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in sorted(counts.items()))


def _diff(old: Overlays, new: Overlays) -> str:
    return "\n".join(
        line
        for role in old
        for line in difflib.unified_diff(old[role].splitlines(), new[role].splitlines(), role, role, n=0, lineterm="")
    )


def _main(name: str, chats_a_week: str, copies: str) -> int:
    home = hermes_home()
    figures, passed = measure(name, Weeks(User.named(name), home, int(chats_a_week), copies == "1"))
    (home.parents[1] / "figures.txt").write_text(f"{figures}\n", "utf-8")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
