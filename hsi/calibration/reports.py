"""What the harness found, as values that print in a terminal and display in Jupyter. Imports no DSPy."""

import html
from collections import defaultdict
from collections.abc import Callable, Sequence

from hsi.calibration.stats import interval, sign_test, tally
from hsi.domain.calibration import Result
from hsi.domain.usage import Usage
from hsi.domain.value import Shown, Value

Table = list[list[str]]  # the first row is the head


class Row(Value):
    id: str
    group: str
    role: str
    kind: str
    lang: str
    result: Result
    feedback: str
    idle: bool  # doing nothing passes it
    by_code: bool = False  # no model was asked, so no overlay could change the result
    tokens: int
    seconds: float


class Score(Value):
    cases: int
    passed: int
    missed: int
    harmful: int
    errors: int
    doing_nothing: int
    interval: tuple[float, float]  # 95%, of the share passed
    tokens: int
    seconds: float

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Score":
        results = [row.result for row in rows]
        return cls(
            cases=len(rows),
            passed=results.count("passed"),
            missed=results.count("missed"),
            harmful=results.count("harmful"),
            errors=results.count("error"),
            doing_nothing=sum(row.idle for row in rows),
            interval=interval(results.count("passed"), len(rows)),
            tokens=sum(row.tokens for row in rows),
            seconds=round(sum(row.seconds for row in rows), 2),
        )

    def cells(self) -> list[str]:
        low, high = self.interval
        counts = (self.missed, self.harmful, self.errors, self.tokens, round(self.seconds))
        passed, idle = share(self.passed, self.cases), share(self.doing_nothing, self.cases)
        return [passed, f"{low:.0%}-{high:.0%}", idle, *map(str, counts)]


class Report(Shown, Value):
    total: Score
    by_role: dict[str, Score]
    by_kind: dict[str, Score]
    by_lang: dict[str, Score]
    rows: tuple[Row, ...]
    usage: Usage
    unscored: int = 0  # cases without a label
    error: str = ""  # why it stopped early

    @classmethod
    def of(cls, rows: Sequence[Row], usage: Usage, unscored: int = 0, error: str = "") -> "Report":
        def by(key: Callable[[Row], str]) -> dict[str, Score]:
            return {name: Score.of(members) for name, members in _grouped(rows, key).items()}

        return cls(
            total=Score.of(rows),
            by_role=by(lambda row: row.role),
            by_kind=by(lambda row: row.kind),
            by_lang=by(lambda row: row.lang),
            rows=tuple(rows),
            usage=usage,
            unscored=unscored,
            error=error,
        )

    def tables(self) -> list[Table]:
        head = ["passed", "95%", "doing nothing", "missed", "harmful", "errors", "tokens", "seconds"]
        parts = {"role": self.by_role | {"all": self.total}, "kind": self.by_kind, "language": self.by_lang}
        return [
            [[title, *head], *([name, *score.cells()] for name, score in scores.items())]
            for title, scores in parts.items()
            if scores
        ]

    def _repr_html_(self) -> str:
        wrong = [[row.id, row.result, row.feedback] for row in self.rows if row.result != "passed"]
        by_role, *others = self.tables()
        details = "".join(map(_html, [*others, [["case", "result", "why"], *wrong]]))
        return _block(
            self.error, f"{_html(by_role)}<details><summary>By kind, and each mistake</summary>{details}</details>"
        )


class Comparison(Shown, Value):
    """Two overlay sets on the same cases, pair by pair."""

    first: Report
    second: Report
    better: tuple[str, ...]  # cases that only the second passed
    worse: tuple[str, ...]
    new_harm: tuple[str, ...]
    wins: int  # by chat
    losses: int
    p_value: float  # one-sided: that the second is better

    @classmethod
    def of(cls, first: Report, second: Report) -> "Comparison":
        pairs = list(zip(first.rows, second.rows, strict=False))  # an outage may have cut one short
        gains = [(new, (new.result == "passed") - (old.result == "passed")) for old, new in pairs]
        wins, losses = tally((row.group, gain) for row, gain in gains)
        return cls(
            first=first,
            second=second,
            better=tuple(row.id for row, gain in gains if gain > 0),
            worse=tuple(row.id for row, gain in gains if gain < 0),
            new_harm=tuple(new.id for old, new in pairs if new.result == "harmful" != old.result),
            wins=wins,
            losses=losses,
            p_value=sign_test(wins, losses),
        )

    @property
    def verdict(self) -> str:
        found = f"The second set did better in {self.wins} chats and worse in {self.losses}"
        return f"{found} (one-sided p = {self.p_value:.3g}); newly harmful answers: {len(self.new_harm)}"

    def table(self) -> Table:
        first, second = (report.by_role | {"all": report.total} for report in (self.first, self.second))
        rows = [
            [name, *(share(n, old.cases) for n in (old.passed, second[name].passed, old.doing_nothing))]
            for name, old in first.items()
            if name in second
        ]
        return [["role", "first", "second", "doing nothing"], *rows]

    def _repr_html_(self) -> str:
        return _block(self.first.error or self.second.error, f"{_html(self.table())}<p>{self.verdict}</p>")


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} {part / whole:.0%}" if whole else "0/0"


def _grouped(rows: Sequence[Row], key: Callable[[Row], str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return {name: groups[name] for name in sorted(groups) if name}


def _block(error: str, markup: str) -> str:
    """The classes keep Jupyter from taking a pair of $ signs in a case for mathematics."""
    stopped = f"<p>Stopped early: {html.escape(error)}</p>" if error else ""
    return f'<div class="tex2jax_ignore mathjax_ignore">{stopped}{markup}</div>'


def _html(table: Table) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row(table[0], 'th')}{''.join(row(cells, 'td') for cells in table[1:])}</table>"
