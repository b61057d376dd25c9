"""The test between two sets of overlays, by exact sums."""

from collections import Counter

import pytest

from hsi.domain.gate import Standing
from hsi.store.candidates import CandidateSet
from hsi.store.contests import Contest


def chance_of_promotion(mends, breaks, chats, dropping):
    """Looked at after every chat."""
    standing, promoted = {(0, 0): 1.0}, 0.0
    for chat in range(1, chats + 1):
        further = Counter()
        for (wins, losses), chance in standing.items():
            further[wins + 1, losses] += chance * mends
            further[wins, losses + 1] += chance * breaks
            further[wins, losses] += chance * (1 - mends - breaks)
        standing = {}
        for counts, chance in further.items():
            now = Standing(*counts, chat - sum(counts))
            if chance and now.decisive:
                promoted += chance
            elif chance and not (dropping and now.hopeless):
                standing[counts] = chance
    return promoted


def test_a_challenger_that_is_no_better_is_promoted_at_most_5_percent_of_the_time():
    """The worst case: every chat differs, and it is never dropped. Ties and dropping only take chances away."""
    assert 0.03 < chance_of_promotion(0.5, 0.5, 200, dropping=False) <= 0.05


@pytest.mark.parametrize(("mends", "breaks"), [(0.10, 0), (0.24, 0.06)])
def test_a_better_one_is_promoted_within_130_chats(mends, breaks):
    assert chance_of_promotion(mends, breaks, 130, dropping=True) >= 0.85


def test_the_cases_of_one_chat_count_once_and_six_chats_are_enough():
    contest = Contest(candidate=CandidateSet.of({}, {}, ""), since=0)
    for chat in "abcdef":
        assert not contest.standing.decisive
        contest = contest.after(chat, [("flow", "missed", "passed", False)] * 9)
    assert (contest.standing, contest.standing.decisive, contest.scores["flow"].cases) == (Standing(6), True, 54)
