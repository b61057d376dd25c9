"""What the extractor is shown of a chat that is too long to show whole."""

from hsi.domain.transcript import Transcript, Turn
from hsi.modules.adapter import render_inputs
from hsi.modules.digest import Digest


def read(name, result="A line of the file. " * 40):
    return Turn(speaker="tool", tool="read_file", call=name, text=result)


def says(text, speaker="assistant"):
    return Turn(speaker=speaker, text=text)


def shown(steps):
    work = [turn for n in range(steps) for turn in (says(f"Next, step {n}."), read(f"a{n}.md"), read(f"b{n}.md"))]
    failure = Turn(speaker="tool", tool="terminal", shell=True, call="make", text="no rule", failed=True)
    middle = [failure, says("The target was renamed."), read("c.md", "Error: gone")]
    turns = (says("Go on.", "user"), *work, *middle, *work, says("All done?"), says("Yes.", "user"))
    return render_inputs(Digest([Transcript(turns=turns)], 60_000).shown)


def test_a_long_chat_loses_its_filler_and_nothing_near_a_failure_or_the_user():
    long = shown(120)
    assert [part in long for part in ("The target was renamed.", "Error: gone", "All done?", "a60.md")] == [True] * 4
    assert [part in long for part in ("Next, step 60.", "b60.md", "A line of the file.")] == [False] * 3
    assert [part in shown(4) for part in ("Next, step 2.", "b2.md", "A line of the file.")] == [True] * 3
