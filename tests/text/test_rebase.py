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
        ("# A|a||# B|b||# C|c", "# A|a||# B|b|new||# C|c", "# A|a||# C|c", None),
        ("# A|a||# B|b", "# A|a||# B|b|new", "# A|a", None),
        ("# B|b", "# B|b|new", "# B|bb||# C|c", None),
        ("# B|b||# C|c", "# B|b|new||# C|c", "# B|bb||# C|c", "# B|bb|new||# C|c"),
        ("# B|b", "# B|b||# C|c", "# A|a", "# A|a||# C|c"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_lines_of_others_stay(before, after, now, wanted, ending):
    texts = [text and text.replace("|", ending) + ending for text in (before, after, now, wanted)]
    assert carried_over(*texts[:3]) == texts[3]


def test_new_lines_end_as_the_file_does_now():
    assert carried_over("a\nb\n", "a\nB\n", "a\r\nb\r\n") == "a\r\nB\r\n"
    assert carried_over("a\r\nb\r\n", "a\r\nB\r\n", "a\nb\n") == "a\nB\n"


def test_a_last_line_without_an_ending_is_not_glued_to_the_next():
    assert carried_over("a", "a\nb", "x\na") == "x\na\nb"


LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "# h\n"]), max_size=8).map("".join)


@given(LINES, LINES)
def test_with_nothing_changed_since_it_is_the_edit_itself(before, after):
    assert carried_over(before, after, before) == after
