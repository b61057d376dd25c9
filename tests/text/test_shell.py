import pytest

from hsi.text import shell


@pytest.mark.parametrize(
    "command",
    ["t go", "cd /srv && A=1 sudo t go", "t go 2>&1", "t go > log", "t \\\n go", "t find 'a|b'", 't say "a; b & c"'],
)
def test_the_exit_code_is_the_commands_own(command):
    assert shell.runs_alone(command)


@pytest.mark.parametrize(
    "command",
    [
        *("t go | tail -5", "t go || true", "t go; echo done", "t go\necho done", "t go && t more", "t go &"),
        *("nohup t go", "sudo setsid t go", "t go $(t id)", 't go "`t id`"', "t go <(t id)", "! t go"),
        *("ssh box 't go || true'", 'sh -c "t go | tail -5"', "ssh box 't go &'", "bash -lc 't go; echo done'"),
        *("source <(t env) && t go", "A=$(id) t go", "cd /srv | t x; t go"),
    ],
)
def test_the_exit_code_may_be_anothers(command):
    assert not shell.runs_alone(command)


@pytest.mark.parametrize(
    ("stated", "command", "fits"),
    [
        ("t push <file name>", "cd x && t push 'a b.txt' 2>&1 | tail -3", True),
        ("t --to=$HOST", "t --to box", True),
        ("t push <file> [options]", "t push a [options]", True),
        ("t push <file>", "t push a --force", False),
        ("t push <file>", "t push", False),
        ("t rm *.log", "t rm a.log", False),
        ("<command>", "t push", False),
    ],
)
def test_a_placeholder_stands_for_a_value_and_no_option(stated, command, fits):
    assert shell.fits(stated, command) == fits


@pytest.mark.parametrize(
    ("stated", "failed", "worked", "expected"),
    [
        ("r --month <YYYY-MM> --paper a4", "r --month 2026-03 --paper a4", "r --month 2026-03 --size a4", "r --month <YYYY-MM> --size a4"),
        ("t push <file name>", "cd x && t push a.txt", "cd x && t send a.txt", "t send <file name>"),
        ("t --to=<host> -z", "t --to=box -z", "t --host=box -z", "t --host=<host> -z"),
        ("t start", "t start", "sudo t start", "sudo t start"),
    ],
)  # fmt: skip
def test_a_fix_is_put_back_into_the_skills_own_form(stated, failed, worked, expected):
    assert shell.fits(stated, failed)
    assert shell.in_form_of(stated, failed, worked) == expected


@pytest.mark.parametrize(
    ("command", "steps"),
    [
        ("cd x && t a && t b | tail; t c", ["cd x && t a", "t b", "t c"]),
        ("t say 'a; b'", ["t say 'a; b'"]),
        ("for f in a b; do t $f; done", ["for f in a b; do t $f; done"]),
        ("", []),
    ],
)
def test_chains_are_split_into_steps(command, steps):
    assert shell.chained(command) == steps


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Run `t a`.\r\n```sh\r\n# why\r\nt b \\\r\n-x  # note\r\n```\r\nt c\r\n", [(1, "t a"), (4, "t b -x")]),
        ("Run\n```t a```\nand wait.\n", [(2, "t a")]),
        ("````\n```\nt a\n```\n````\nprose\n", [(3, "t a")]),
        ("```\n~~~\nt a\n```\nprose\n", [(3, "t a")]),
    ],
)
def test_commands_are_found_with_their_lines(text, found):
    assert list(shell.commands_in(text)) == found


@pytest.mark.parametrize("filler", [" ", "\n", " 2>&1", " | cat"])
def test_only_the_filters_at_the_end_are_dropped_however_long_the_command(filler):
    command = f"t go{filler * 40_000}; t stop"
    assert shell.unfiltered(f"{command} 2>&1 | tail -5 || true") == command
