from hsi.compat import failure_signature


def test_a_very_long_command_has_the_signature_of_its_short_form():
    spaces = " " * 40_000
    long = f"make{spaces}site | tail{spaces}| grep x 2>&1 | cat"
    assert failure_signature("terminal", long, "no") == failure_signature("terminal", "make site", "no")
