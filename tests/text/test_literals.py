import pytest

from hsi.text.literals import hosts, literals, occurs, sort_of
from hsi.text.words import bare, both_ends, nearest, shorten


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Use --dry-run on ~/src/app, port 2290.", "--dry-run ~/src/app 2290"),
        ("See https://wiki.example/a?b=1.", "https://wiki.example/a?b=1"),
        ("Set MAX_JOBS in config.yaml for py311.", "max_jobs config.yaml py311"),
        ("Lunch is at 12:30.", "12:30"),
        ("1,500 words on ports 8080,9090 and ٨٤٤٣", "1500 8080 9090 8443"),
        ("It runs Debian 12.", "12"),
        ("1. Build\n2. Ship 3 boxes", "3"),
        ("Loaf: 1. bake 2. cool", ""),
        ("Write <out dir>/{name} or either/or, e.g. a well-known one.", ""),
        ("配置在/etc/app.conf里，端口８０８０。", "/etc/app.conf 8080"),
        ("로그는 /var/log/app에 있고 --verbose를 쓴다", "/var/log/app --verbose"),
        ("Größe/Länge z.B. im Café-Bereich, été/hiver", ""),
        ("Файл-backup и/или папка /srv/data", "/srv/data"),
        ("עובד ב-Linux", ""),
    ],
)
def test_values_are_found_in_any_script_and_prose_is_not(text, values):
    assert literals(text) == set(values.split())


@pytest.mark.parametrize(
    ("value", "text", "found"),
    [
        ("22", "port 22.", True),
        ("22", "端口２２号", True),
        ("2000", "2,000 euros", True),
        ("443", "ports 80,443", True),
        ("22", "port 2290", False),
        ("--force", "use --FORCE", True),
        ("--force", "--force-all", False),
        ("/srv/app", "in /srv/app/logs", True),
        ("/srv/app", "/srv/apple", False),
        ("a.example", "data.example", False),
        ("3.1", "Python 3.12", False),
    ],
)
def test_a_value_occurs_only_whole(value, text, found):
    assert occurs(value, text) == found


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("curl https://me:pw@Drop.example/x", "drop.example"),
        ("ssh ops@box.example, 192.0.2.7 or a.b.example", "box.example 192.0.2.7 a.b.example"),
        ("scp notes.txt drop.example:/in", "drop.example"),
        ("curl -T notes.txt drop.example/in", "drop.example"),
        ("curl -d @report.json https://api.example", "api.example"),
        ("upload backup.tar.gz, app.test.js, main.py:12, conf.d/a v1.2.3 and node@20.1", ""),
    ],
)
def test_hosts_are_told_from_files(text, names):
    assert hosts(text) == set(names.split())


def test_sorts():
    values = ["https://a.example", "me@a.example", "192.0.2.7", "3.12", "--all", "/srv/a"]
    assert [sort_of(value) for value in values] == ["address"] * 3 + ["number", "flag", "name"]


@pytest.mark.parametrize(
    ("query", "place"), [("請求書を作って", 0), ("帮我导入银行流水", 1), ("단어 카드 만들어 줘", 2), ("invoices", 3)]
)
def test_search_needs_no_spaces(query, place):
    texts = ["請求書のPDFを作成する", "导入银行流水到账本", "단어 카드를 만든다", "Make an invoice"]
    assert nearest(query, texts, 2) == [place]


def test_cutting_and_folding():
    assert (shorten("abcdef", 4), shorten("abcd", 4)) == ("abc…", "abcd")
    assert both_ends("ab" + "-" * 50 + "yz", 4) == "ab…yz"
    assert bare("Ｇröße: „ein_Test“ 、はい。") == "grösseeintestはい"
