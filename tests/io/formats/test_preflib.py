from collections import Counter
from pathlib import Path

import pytest
from preflibtools.instances import OrdinalInstance

from cpsolve import InputError, read_comparisons
from cpsolve.io.formats import preflib
from tests.io.samples import PREFLIB

FAULTS = Path(__file__).parents[2] / "data/faults"
LEGACY_WITH_TIES = "4\n1,Oak\n2,Elm\n3,Yew\n4,Ash\n9,9,3\n5,1,{2,3}\n3,3,1,2\n1,2,1\n"


def count_voters_by_pair(data):
    counts = Counter()
    for index, weight in enumerate(data.weights.tolist()):
        better, worse = data.pair(index)
        counts[(*better.values(), *worse.values())] += weight
    return counts


def format_preflib(names, *rankings):
    header = [f"# ALTERNATIVE NAME {number}: {name}" for number, name in enumerate(names, 1)]
    return "\n".join([*header, *rankings])


@pytest.fixture
def read_rankings(tmp_path):
    def read_text(text):
        (tmp_path / "votes.toi").write_text(text)
        return read_comparisons(tmp_path / "votes.toi")

    return read_text


def test_read_comparisons_numerically_equal_names_stay_distinct():
    data = read_comparisons(FAULTS / "similar_names.soc")
    assert data.attributes.domains == (("2", "2.0", "3"),)
    expected = {("2.0", "2"): 3, ("2.0", "3"): 3, ("2", "3"): 3, ("3", "2"): 1, ("3", "2.0"): 1, ("2", "2.0"): 1}
    assert count_voters_by_pair(data) == expected


@pytest.mark.parametrize(
    "names",
    [("1.1", "1.10"), ("01", "1"), ("Oak", "oak"), ("Oak", "Oak"), ("St.", "St"), ("NA", "#N/A"), ("a b", "a  b")],
)
def test_read_comparisons_similar_names_gives_two_values(read_rankings, names):
    data = read_rankings(format_preflib(names, "1: 2,1"))
    assert data.attributes.sizes == (2,)
    assert data.is_informative.tolist() == [True]
    assert data.pair(0)[0]["item"].split()[0] == names[1].split()[0]


def test_read_comparisons_unranked_alternative_stays_in_domain(read_rankings):
    data = read_rankings(format_preflib(["tea", "cocoa", "coffee"], "2: 3,1"))
    assert data.attributes.domains == (("coffee", "tea", "cocoa"),)
    assert count_voters_by_pair(data) == {("coffee", "tea"): 2}


def test_read_comparisons_rankings_are_tasks_with_voter_counts(read_rankings):
    data = read_rankings(PREFLIB)
    assert data.counts.tolist() == [3, 3, 2]
    assert data.tasks[0] == data.tasks[1] != data.tasks[2]


def test_read_comparisons_legacy_file_gives_weighted_pairs():
    data = read_comparisons(FAULTS / "preflib_legacy.soc")
    assert len(data) == 6
    expected = {("Oak", "Elm"): 8, ("Oak", "Yew"): 5, ("Elm", "Yew"): 5, ("Yew", "Oak"): 3, ("Yew", "Elm"): 3}
    assert count_voters_by_pair(data) == expected


def test_read_comparisons_legacy_ties_agree_with_preflibtools(read_rankings):
    instance = OrdinalInstance()
    instance.parse_old(LEGACY_WITH_TIES.splitlines())
    expected = Counter()
    for order, voter_count in instance.multiplicity.items():
        ranks = {instance.alternatives_name[number]: rank for rank, group in enumerate(order) for number in group}
        expected.update(
            {(better, worse): voter_count for better in ranks for worse in ranks if ranks[better] < ranks[worse]}
        )
    assert count_voters_by_pair(read_rankings(LEGACY_WITH_TIES)) == expected


def test_read_comparisons_legacy_names_keep_commas_and_declared_numbers(read_rankings):
    data = read_rankings("2\r\n0, Smith, Ann\r\n1, Smith, Bob\r\n\r\n4, 4, 1\r\n4, 1, 0\r\n")
    assert count_voters_by_pair(data) == {("Smith, Bob", "Smith, Ann"): 4}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2,Elm", "Elm", "line 3: expected the number and name of an alternative"),
        ("4\n1,Oak", "3\n1,Oak", "line 5: after 3 alternatives, expected the numbers of voters"),
        ("1,2,1\n", "", "the header promises 9 voters, but the file ends after 8"),
        ("1,2,1\n", "1,2,7\n", "line 9: an alternative is ranked twice, or has no"),
        ("1,2,1\n", "1,2;1\n", "line 9: expected a number of voters and a ranking"),
    ],
)
def test_read_comparisons_damaged_legacy_file_names_cause(read_rankings, old, new, message):
    with pytest.raises(InputError, match=f"votes.toi: {message}"):
        read_rankings(LEGACY_WITH_TIES.replace(old, new))


def test_read_comparisons_many_pairs_sums_equal_ones(read_rankings, monkeypatch):
    text = PREFLIB + "4: 1,2\n"
    expected = count_voters_by_pair(read_rankings(text))
    monkeypatch.setattr(preflib, "_MAX_UNMERGED_PAIRS", 0)
    data = read_rankings(text)
    assert count_voters_by_pair(data) == expected
    assert len(data) == len(expected)
    assert data.respondents is None
