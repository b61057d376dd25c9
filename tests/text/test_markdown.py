import pytest

from hsi.text import markdown
from hsi.text.markdown import LineEdit, damage, edited

HEAD = "---\nname: x\n---\n"
STEPS = "1. Build.\n2. Test.\n3. Ship.\n"
TABLE = "| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n"
FENCE = "```sh\nmake\nmake test\n```\n"


def after(line, text):
    return LineEdit(line, line, text, insert=True)


@pytest.fixture(params=["\n", "\r\n"], ids=["LF", "CRLF"])
def ends(request):
    return lambda text: text.replace("\n", request.param)


@pytest.mark.parametrize(
    ("text", "edits", "expected"),
    [
        (STEPS, [LineEdit(1, 2, "1. Check.")], "1. Check.\n3. Ship.\n"),
        (STEPS, [LineEdit(2, 2, "2. Lint.\r\n3. Test.\n")], "1. Build.\n2. Lint.\n3. Test.\n3. Ship.\n"),
        (STEPS, [LineEdit(3, 3, "2. Ship."), LineEdit(1, 1, ""), after(3, "3. Tell.")], "2. Test.\n2. Ship.\n3. Tell.\n"),
        (STEPS, [after(1, "- a"), after(1, "- b"), LineEdit(2, 3, " \n")], "1. Build.\n- a\n- b\n"),
        (STEPS, [after(99, "4. Tell.")], f"{STEPS}4. Tell.\n"),
        (STEPS, [after(2, "")], STEPS),
        (FENCE, [LineEdit(2, 2, "make deps\nmake")], "```sh\nmake deps\nmake\nmake test\n```\n"),
        ("a\nb", [LineEdit(2, 2, "c")], "a\nc"),
        ("- a\n- b", [after(2, "- c")], "- a\n- b\n- c"),
        ("\ufeff" + HEAD + "手順\u2028一\n\n二\n", [LineEdit(6, 6, "三")], "\ufeff" + HEAD + "手順\u2028一\n\n三\n"),
    ],
)  # fmt: skip
def test_edits_are_numbered_by_the_old_text_and_keep_its_line_ends(text, edits, expected, ends):
    assert edited(ends(text), edits) == ends(expected)


@pytest.mark.parametrize(
    ("text", "edit", "expected"),
    [
        ("One long\nsentence.\n", after(1, "New."), "One long\nsentence.\n\nNew.\n"),
        ("- One long\n  item.\n- Two.\n", after(1, "- New."), "- One long\n  item.\n- New.\n- Two.\n"),
        ("Title\n=====\n\nText.\n", after(1, "New."), "Title\n=====\n\nNew.\n\nText.\n"),
        ("One.\n\nTwo.\n", after(2, "New."), "One.\n\nNew.\n\nTwo.\n"),
        (FENCE + "Then.\n", after(2, "New."), f"{FENCE}\nNew.\n\nThen.\n"),
        (TABLE, after(3, "New."), f"{TABLE}\nNew.\n"),
        (TABLE, after(3, "| x | y |"), TABLE.replace("| 3", "| x | y |\n| 3")),
        (TABLE, after(1, "| x | y |"), TABLE.replace("| 1", "| x | y |\n| 1")),
        (TABLE + "\nText.\n", after(5, "| x | y |"), f"{TABLE}| x | y |\n\nText.\n"),
        ("a | b\n--|--\n1 | 2\n", after(3, "3 | 4"), "a | b\n--|--\n1 | 2\n3 | 4\n"),
        (HEAD + "Text.\n", after(0, "New."), f"{HEAD}New.\n\nText.\n"),
        (HEAD + "Text.\n", after(2, "New."), f"{HEAD}New.\n\nText.\n"),
        (STEPS, after(1, "New."), "1. Build.\n\nNew.\n\n2. Test.\n3. Ship.\n"),
        (STEPS, after(1, "   - New."), "1. Build.\n   - New.\n2. Test.\n3. Ship.\n"),
        ("- Run:\n  ```\n  make\n  ```\n- Two.\n", after(1, "- New."), "- Run:\n  ```\n  make\n  ```\n- New.\n- Two.\n"),
        ("- One\n  - a\n  - b\n\nText.\n", after(1, "- New."), "- One\n  - a\n  - b\n- New.\n\nText.\n"),
        ("- One\n  - a\n  - b\n", after(2, "  - New."), "- One\n  - a\n  - New.\n  - b\n"),
    ],
)  # fmt: skip
def test_no_line_is_put_inside_a_sentence_table_fence_or_step(text, edit, expected, ends):
    assert edited(ends(text), [edit]) == ends(expected)
    assert damage(ends(text), ends(expected)) is None


def test_a_file_that_is_not_markdown_takes_a_line_exactly_where_it_is_asked():
    assert edited("a: 1\nb: 2\n", [after(1, "c: 3"), after(0, "# d")], markdown=False) == "# d\na: 1\nc: 3\nb: 2\n"


def test_lines_that_are_not_edited_keep_their_bytes():
    assert edited("a  \r\nb\n\tc\r\n", [LineEdit(1, 1, "d")]) == "d\r\nb\n\tc\r\n"


@pytest.mark.parametrize(
    ("edits", "reason"),
    [
        ([LineEdit(0, 1, "x")], "no lines 0 to 1"),
        ([LineEdit(3, 4, "x")], "no lines 3 to 4"),
        ([LineEdit(2, 1, "x")], "no lines 2 to 1"),
        ([LineEdit(1, 2, "x"), LineEdit(2, 3, "y")], "overlap"),
        ([LineEdit(1, 3, "x"), after(1, "- y")], "overlap"),
    ],
)
def test_impossible_edits_say_why(edits, reason):
    with pytest.raises(ValueError, match=reason):
        edited(STEPS, edits)


@pytest.mark.parametrize(
    ("text", "edit", "harm"),
    [
        (FENCE, LineEdit(3, 4, "make check"), "fence"),
        (FENCE, LineEdit(1, 1, ""), "fence"),
        (f"{FENCE}\nText.\n\n{FENCE}", LineEdit(4, 4, ""), "fence"),
        ("1. Run:\n   ```\n   make\n   ```\n2. Done.\n", LineEdit(4, 4, ""), "fence"),
        (TABLE, LineEdit(3, 3, "A remark."), "table"),
        (TABLE, LineEdit(3, 3, "| 1 | 2 |\n\nA remark."), "table"),
        (TABLE, LineEdit(2, 2, ""), "table"),
        (TABLE, LineEdit(1, 4, ""), None),
        (FENCE, LineEdit(1, 4, "Run `make`."), None),
        (FENCE, LineEdit(3, 3, "| tee log"), None),
        ("```\nalready open\n", LineEdit(2, 2, "still open"), None),
        ("````md\n```\nx\n```\n````\n", LineEdit(3, 3, "y"), None),
    ],
)
def test_a_replacement_that_breaks_a_fence_or_table_is_noticed(text, edit, harm, ends):
    found = damage(ends(text), edited(ends(text), [edit]))
    assert harm in (found or "") if harm else found is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Run `t go -a`, then `t go -a`.\n", "Run `t go -b`, then `t go -b`.\n"),
        ("```\n  t go -a  # why\nt go -a -c\n```\n", "```\n  t go -b  # why\nt go -a -c\n```\n"),
        ("```\nt go \\\n  -a\n```\n", "```\nt go -b\n```\n"),
        ("Now run t go -a and wait.\n", "Now run t go -b and wait.\n"),
        ("Run `t go -all` or `at go -a`.\n", "Run `t go -all` or `at go -a`.\n"),
    ],
)
def test_a_command_is_replaced_only_where_it_stands_whole(text, expected, ends):
    assert markdown.replace_command(ends(text), "t go -a", "t go -b") == ends(expected)


def test_a_long_file_is_shown_around_the_likeliest_line_with_its_true_numbers():
    text = HEAD + "Filler text.\n\n" * 200 + "Rotate the certificates.\n" + "More filler.\n" * 200
    shown = markdown.section(text, markdown.first_body_line(text), "certificate rotation", 200)
    assert shown[404] == "Rotate the certificates."
    assert min(shown) < 404 < max(shown) and sum(map(len, shown.values())) <= 200
    assert list(markdown.section(HEAD + "a\n\nb\n", 4, "", 200)) == [4, 6]


def test_paragraphs_and_sections_are_added_with_the_files_line_ends(ends):
    assert markdown.put_first(ends(f"{HEAD}\n# T\nText.\n"), "New.") == ends(f"{HEAD}\n# T\n\nNew.\n\nText.\n")
    assert markdown.append_section(ends("a\nb"), "More", "c\nd") == ends("a\nb\n\n## More\n\nc\nd\n")
