"""An edit is carried over to a text that has changed since, or not at all."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsi.domain.rebase import carried_over


@pytest.mark.parametrize(
    ("before", "after", "now", "wanted"),
    [
        ("a|b|c", "a|B|c", "x|a|b|c|y", "x|a|B|c|y"),
        ("a|b|c", "a|B|c", "A|b|C", "A|B|C"),
        ("a|b|c", "a|B|c", "a|bb|c", None),
        ("a|b|c", "a|c", "a|b|later|c", "a|later|c"),
        ("a|c", "a|b|c", "A|C", None),
        ("a", "a|b", "a|c", "a|b|c"),
        ("a|x|b|x|c", "a|x|b|c", "a|x|b|x|c|d", "a|x|b|c|d"),
        ("a||## Traps|- one", "a", "a||## Traps|- one|- two", "a||## Traps|- two"),
        ("a||## Traps|- one", "a", "a||## Traps|- one||## Notes|n", "a||## Notes|n"),
        ("a|```|run|```", "a", "a|```|run|more|```", None),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_lines_of_others_stay(before, after, now, wanted, ending):
    texts = [text and text.replace("|", ending) + ending for text in (before, after, now, wanted)]
    assert carried_over(*texts[:3]) == texts[3]


def test_a_last_line_without_an_ending_is_not_glued_to_the_next():
    assert carried_over("a", "a\nb", "x\na") == "x\na\nb"


LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "# h\n"]), max_size=8).map("".join)


@given(LINES, LINES)
def test_with_nothing_changed_since_it_is_the_edit_itself(before, after):
    assert carried_over(before, after, before) == after
