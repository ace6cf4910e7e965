import numpy as np
import pytest

from mining import Transactions, assess_significance
from mining.significance import joint_search, study


def sparse_rows(seed, size=600):
    """Many rare items, and a few common ones that make longer sets."""
    random = np.random.default_rng(seed)
    common = random.random((size, 7)) < np.linspace(0.05, 0.5, 7)
    rows = [[*np.flatnonzero(row), *random.integers(7, 100, 6), "everywhere"] for row in common]
    return rows + [[*range(10, 18), "everywhere"]] * 9  # long itemsets that no sample holds


@pytest.fixture
def outcomes(monkeypatch):
    """Whether each joint search finished."""
    finished, run = [], joint_search.JointSearch.run

    def watched(*arguments):
        found = run(*arguments)
        finished.append(found is not None)
        return found

    monkeypatch.setattr(joint_search.JointSearch, "run", watched)
    monkeypatch.setattr(joint_search, "_ROWS_A_CELL", 1)  # so that small data counts as sparse
    return finished


def assert_same_as_apart(monkeypatch, data, **options):
    joint = assess_significance(data, samples=19, seed=1, threads=1, **options)
    monkeypatch.setattr(study, "joint_items", lambda *_: None)
    apart = assess_significance(data, samples=19, seed=1, threads=1, **options)
    assert joint.frame.height
    assert joint.frame.equals(apart.frame)
    assert joint.summary == apart.summary


@pytest.mark.parametrize(
    "options", [{}, {"min_length": 3, "max_length": 4, "exclude_items": ["5"]}, {"null_model": "columns"}]
)
def test_one_pass_gives_what_two_do(monkeypatch, outcomes, options):
    assert_same_as_apart(monkeypatch, Transactions.from_rows(sparse_rows(1)), min_count=8, **options)
    assert outcomes == [True] * 19


def test_long_rows_and_common_items_are_counted_too(monkeypatch, outcomes):
    random = np.random.default_rng(3)
    rows = [[*range(size % 3), *random.choice(3000, size)] for size in random.integers(40, size=1500)]
    assert_same_as_apart(monkeypatch, Transactions.from_rows(rows), min_count=9)
    assert outcomes == [True] * 19


def test_samples_with_too_many_itemsets_go_to_the_main_search(monkeypatch, outcomes):
    assert_same_as_apart(monkeypatch, Transactions.from_rows(sparse_rows(2)), min_count=2)
    assert outcomes == [False]
