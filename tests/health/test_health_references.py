"""Which paths in a skill's text count as its own files."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hsi.domain.knowledge import Skill
from hsi.health.page import Page
from hsi.health.references import Neighbours, broken_references

NEIGHBOURS = Neighbours([Skill(name="billing", support={"references/rates.md": ""})])


def missing(body, files=()):
    present = {*files, *(file.partition("/")[0] for file in files)}
    skill = Skill(name="ship", body=body, unwritable=dict.fromkeys(files, ""))
    return {
        found.reference: found for found in broken_references(Page(skill, "ship", present.__contains__), NEIGHBOURS)
    }


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ("Run `scripts/pack.py`.", "scripts/pack.py"),
        ("```bash\npython3 ./scripts/pack.py --all > out.txt\n```", "scripts/pack.py"),
        ('cd src/app && bash "${HERMES_SKILL_DIR}/pack.sh"', "pack.sh"),
        ("python ~/.hermes/skills/ops/ship/scripts/pack.py", "scripts/pack.py"),
        ("python <skill-dir>\\scripts\\pack.py", "scripts/pack.py"),
        ("More examples: see [ports](references/port%20list.md#eu).", "references/port list.md"),
        ("Write the summary from the outline in references/outline.md.", "references/outline.md"),
        ("[Forms](forms.md)", "forms.md"),
        ("Edit src/a.py.\n\n## Support files\n\n- `templates/note.tar.gz`: a start", "templates/note.tar.gz"),
        ("자세한 내용은 references/배포.md를 참고하세요.", "references/배포.md"),
    ],
)
def test_a_file_presented_as_the_skills_own_is_certain(body, path):
    assert {reference: found.certain for reference, found in missing(body).items()} == {path: True}


@pytest.mark.parametrize(
    "body",
    [
        "See references/<topic>.md, references/*.md, scripts/{name}.py, scripts/run-$ENV.sh and scripts/your_script.py.",
        "Run ~/.hermes/scripts/pack.py or /opt/shop/scripts/pack.py or apps/web/scripts/pack.py or ../other/scripts/pack.py.",
        "Get https://example.com/skills/ship/scripts/pack.py, or [scripts/pack.py](https://example.com/pack.py).",
        "Use `scripts/pack.py` from the `release-notes` skill.",
        "- `billing`: templates/invoice.md",
        "Run `scripts/pack.py` in the project's checkout.",
        "Keep details apart, e.g. `references/ports.md`.",
        "Save the summary to `references/summary.md`. Later, read `references/summary.md`.",
        "Read `references/local.md` if it exists.",
        "````markdown\n```\nx\n```\nSee [ports](references/ports.md).\n````",
        "Write links as `[text](page.md)`, to [a site](example.com) or [a part](#usage).",
        "Hermes allows references/templates/scripts/assets, and keeps transcripts/chat.md.",
    ],
)
def test_other_paths_raise_nothing(body):
    assert missing(body) == {}


@pytest.mark.parametrize(
    ("body", "files"),
    [
        ("Edit src/app.py, then run `scripts/lint.sh`.", []),
        ("Ask billing first. The rates are in references/rates.md.", []),
        ("The sample is `samples/two.csv`.", ["samples/one.csv"]),
    ],
)
def test_a_file_that_may_live_elsewhere_is_only_possible(body, files):
    assert [found.certain for found in missing(body, files).values()] == [False]


SCRIPTS = ["scripts/other.py"]


@pytest.mark.parametrize("files", [[], SCRIPTS])
@pytest.mark.parametrize(
    "body",
    [
        # A script of the folder that the command runs in.
        "Run `scripts/pack.py` last.\n\n## How\n\n`cd ~/shop && python scripts/pack.py`",
        "```sh\ngit clone https://example.com/shop\ncd shop\n```\n\n## Use\n\n```sh\npython scripts/pack.py\n```",
        "```sh\ncd ~/.hermes/skills/billing\npython scripts/pack.py\n```",
        '`terminal(command="python scripts/pack.py", workdir="/srv/shop")`',
        "```sh\ndocker compose exec web python scripts/pack.py\n```",
        "Work from the repo root.\n\n```sh\n# all of them\nscripts/pack.py -q\n```",
        "```sh\nscripts/pack.py tests/unit/\n```",
        "This skill runs `scripts/pack.py` in your project.",
        "`git clone https://example.com/shop`\n\n## Scripts\n\n- `scripts/pack.py`: packs",
        "## Files to update\n\n| 1 | `scripts/pack.py` | its output path |",
        # The tail of a path in a variable.
        'PACK="/srv/shop/scripts/pack.py"\n\n## Use\n\nRun `scripts/pack.py`.',
        "```sh\nBASE_DIR=/srv/shop\npython $BASE_DIR/scripts/pack.py\n```",
        '```sh\nexport SKILL_DIR="$HOME/.hermes/skills/billing"\npython "${SKILL_DIR}/scripts/pack.py"\n```',
        "```sh\nSKILL_DIR=~/.hermes/skills/ship/scripts\npython $SKILL_DIR/other.py\n```",
        "Run `$BILLING_SKILL_DIR/scripts/pack.py`.",
        "`TOOLS=/srv/shop/scripts`. Run `scripts/pack.py` as `$TOOLS/pack.py`.",
        'Run `ROOT / "scripts/pack.py"`.',
        'PACK="/srv/shop/old scripts/pack.py"',
        "STATE=$SKILL_DIR/state.json",
        # A file of the notes that the skill works on.
        "Keep the wiki tidy.\n\n## Steps\n\nStart at [the index](index.md).",
        "Notes are in `$NOTES/log.md`. Read [the log](log.md) first.",
        "Read [the paper](references/paper.md) in the vault.",
        "Each note links to others as [[name]]. Use [the daily one](templates/daily.md).",
        "An installation may also contain `references/local.md`.",
        # Another skill's, given in full elsewhere.
        "Run `scripts/pack.py`.\n\n## Command\n\n`python ~/.hermes/skills/ops/release/scripts/pack.py`",
        "See `references/pack.md`.\n\n## More\n\n[Packing](../release/references/pack.md)",
    ],
)
def test_a_file_that_the_page_places_elsewhere_is_never_certain(body, files):
    assert not any(found.certain for found in missing(body, files).values())


@pytest.mark.parametrize(
    ("body", "files"),
    [
        ("```sh\ncd ~/shop\ncd ~/.hermes/skills/ops/ship\npython scripts/pack.py\n```", SCRIPTS),
        ("```sh\nSKILL_DIR=~/.hermes/skills/ops/ship/\ncd ~/shop\npython $SKILL_DIR/scripts/pack.py\n```", []),
        ('```sh\nSKILL_DIR="<where this file is>"\npython $SKILL_DIR/scripts/pack.py\n```', []),
        ("`cd ~/shop`\n\n## Pack\n\nRun `scripts/other.py`, then run `scripts/pack.py`.", SCRIPTS),
        ("`cd ~/shop`\n\n## Bundled scripts\n\n- `scripts/pack.py`", []),
        ("Run `scripts/pack.py`, or `cp scripts/pack.py ~/bin/pack.py`.", SCRIPTS),
        ("Run `scripts/pack.py`, which is /path/to/ship/scripts/pack.py.", []),
        ("Keep the wiki tidy: `cd ~/wiki`.\n\n## More\n\nSee [the rules](references/rules.md).", []),
        ("Keep the wiki tidy. See [the forms](forms.md) and [the rules](rules.md).", ["forms.md"]),
    ],
)
def test_working_elsewhere_does_not_hide_the_skills_own_file(body, files):
    assert [found.certain for found in missing(body, files).values()] == [True]


def test_a_file_at_the_root_of_the_skills_plugin_is_only_possible():
    found = missing("Run `scripts/pack.py`.", ["../../scripts/pack.py"])
    assert [one.certain for one in found.values()] == [False]


PATHS = st.from_regex(
    r"(references|scripts|templates)/(q[a-z]{2}/)?q[a-z0-9가-힣]{2,6}(-v1\.2)?\.(md|py|tar\.gz)", fullmatch=True
)
FORMS = st.sampled_from(
    ["See {}.", "Use `{}`, then stop", "[it]({}#part)", "- **{}**", "{}를 보세요", "详见{}。", "Read ./{}:12", "See ({})", "Run ${{HERMES_SKILL_DIR}}/{}"]
)  # fmt: skip


@settings(max_examples=60, deadline=None, database=None)
@given(st.dictionaries(PATHS, st.tuples(FORMS, st.booleans()), max_size=5), st.sampled_from(["\n", "\r\n"]))
def test_exactly_the_deleted_files_are_found_on_their_lines(files, end):
    body = end.join(form.format(path) for path, (form, _) in files.items())
    found = missing(body, [path for path, (_, kept) in files.items() if kept])
    deleted = {path: line for line, (path, (_, kept)) in enumerate(files.items(), 6) if not kept}
    assert {path: finding.line for path, finding in found.items()} == deleted
