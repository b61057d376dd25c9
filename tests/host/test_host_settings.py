import pytest

from hsi.domain.errors import UsageError
from hsi.domain.settings import Settings
from hsi.host.probe import probe
from hsi.host.settings import load_settings

pytestmark = pytest.mark.hermes


def test_no_config_gives_the_defaults():
    assert load_settings() == Settings()


def test_settings_as_people_save_them_give_the_clean_result(home):
    text = """\ufeffPlugins:
  Entries:
    Hermes-Self-Improvement:
      Settings:
        History-Days: "7"
        patch_hand_written: "False"
        journal_days:
        context_tokens: "null"
        owner_ids: "[12, 'ann']"
        budget: {Calls: ' 5 '}
        model:
          editor: {model: 3}
          planner:
"""
    (home / "config.yaml").write_bytes(text.replace("\n", "\r\n").encode())
    clean = {"budget": {"calls": 5}, "model": {"editor": {"model": "3"}}, "owner_ids": ("12", "ann")}
    assert load_settings() == Settings(history_days=7, patch_hand_written=False, **clean)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"histroy_days": 3}, "'histroy_days'.*'history_days'"),
        ({"model": {"editor": {"baseurl": "x"}}}, "'model.editor.baseurl'.*'model.editor.base_url'"),
        ({"calls": 3}, "'calls'.*'budget.calls'"),
        ({"budget": {"calls": "-1"}}, "'budget.calls' cannot be '-1'"),
        ({"budget": {"calls": True}}, "'budget.calls' cannot be True"),
        ({"history_days": "inf"}, "'history_days' cannot be 'inf'"),
        ({"model": "small"}, "'model' cannot be 'small'.*planner"),
    ],
)
def test_a_wrong_setting_is_named(configure, given, message):
    configure(settings=given)
    with pytest.raises(UsageError, match=message):
        load_settings()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a: 1\nb: [\n", "cannot parse .* line 3"),
        (b"- a\n", "cannot parse"),
        ("a: 1".encode("utf-16"), "not UTF-8"),
        (b"plugins: {entries: {hermes-self-improvement: {history_days: 3}}}", "settings go under"),
    ],
)
def test_a_broken_config_is_not_taken_for_the_defaults(home, data, message):
    (home / "config.yaml").write_bytes(data)
    with pytest.raises(UsageError, match=message):
        load_settings()


def test_the_probe_names_what_hermes_lacks(monkeypatch):
    assert probe() == []
    monkeypatch.delattr("tools.memory_tool.memory_tool")
    assert [(missing.action, missing.function) for missing in probe()] == [("memory", "tools.memory_tool.memory_tool")]


@pytest.mark.parametrize("written", ["+15551234567", "15551234567", "0771234567", "0891234567"])
def test_an_unquoted_owner_id_matches_as_it_was_written(home, written):
    settings = f"{{hermes-self-improvement: {{settings: {{owner_ids: [{written}]}}}}}}"
    (home / "config.yaml").write_text(f"plugins:\n  entries: {settings}\n")
    assert written in load_settings().owner_ids
