"""Edits to frontmatter change what they should and keep every other byte."""

import pytest

from hsi.domain.finding import Finding
from hsi.text import frontmatter as fm


@pytest.fixture(params=[("", "\n"), ("\ufeff", "\r\n")], ids=["plain", "windows"])
def page(request):
    bom, end = request.param
    return lambda yaml, body="Steps.": bom + f"---\nname: a\n{yaml}\nversion: 1.0\n---\n{body}\n".replace("\n", end)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("description: Long # why", "description: 'It''s short' # why"),
        ("description: >-\n  Long\n\n  # and more\n\n# kept", "description: 'It''s short'\n\n# kept"),
        ('description: "Long\n  text"', "description: 'It''s short'"),
        ("metadata:\n  description: Inner", None),
        ("description: &d Long\nsummary: *d", None),
        ("description: One\ndescription: Two", None),
    ],
)
def test_description(page, before, after):
    assert fm.with_description(page(before), "It's short") == page(after or before)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\n    - job_id: ab\n      note: x\n    - job_id: abc", "\n    - job_id: abc"),
        ("\n  - name: x\n    job_id: 'ab' # old\n  models: [m]", " []\n  models: [m]"),
        (" # jobs\n    - ab\n    - ab", " [] # jobs"),
        (" [ab, c]", " [c]"),
        (' [c, {job_id: "ab"}] # x', " [c] # x"),
        (" [ab,]", " []"),
        ("\n    - job_id: c\n      note: ab", None),
        (" &jobs\n    - ab", None),
    ],
)
def test_dropping_a_dependency(page, before, after):
    head = "dependencies:\n  cron_jobs:"
    assert fm.without_dependency(page(head + before), "cron_jobs", "ab") == page(head + (after or before))


@pytest.mark.parametrize("yaml", ["dependencies: [ab, scripts]", "dependencies:\n- ab\n- scripts:\n  - ab"])
def test_pip_packages_are_never_rewritten(page, yaml):
    assert fm.without_dependency(page(yaml), "scripts", "ab") == page(yaml)
    assert fm.with_dependency_replaced(page(yaml), "scripts", "ab", "cd") == page(yaml)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("lifecycle:\n  status: active", "lifecycle:\n  status: active\n  last_verified: 2030-01-02"),
        ("lifecycle:\n  last_verified: '2020-01-01' # x", "lifecycle:\n  last_verified: '2030-01-02' # x"),
        ("lifecycle:\n  last_verified:", "lifecycle:\n  last_verified: 2030-01-02"),
        ("lifecycle: active", None),
        ("lifecycle:\n  - status: active", None),
        ("author: me", None),
    ],
)
def test_last_verified(page, before, after):
    assert fm.with_last_verified(page(before), "2030-01-02") == page(after or before)


def test_only_what_needs_no_words_is_repaired(page):
    yaml = 'dependencies:\n  scripts: [scripts/a.py]\n  models:\n    - "m-1"\n    - m-10\n  cron_jobs: [ab]'
    model = Finding(kind="retired_model", reference="m-1", declared="models", certain=True, replacement="m-2")
    file = Finding(kind="broken_reference", reference="scripts/a.py", declared="scripts", certain=True)
    paused = Finding(kind="inactive_cron_job", reference="ab", declared="cron_jobs", certain=True)
    assert fm.repaired(page(yaml), model) == page(yaml.replace('"m-1"', '"m-2"'))
    assert fm.repaired(page(yaml), file) == page(yaml.replace("scripts/a.py", ""))
    assert fm.repaired(page(yaml, "Run scripts/a.py."), file) is None
    assert fm.repaired(page(yaml), model.model_copy(update={"replacement": ""})) is None
    assert fm.repaired(page(yaml), paused) is None
