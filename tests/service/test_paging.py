import random

from app.api.paging import Listing
from app.store.models import Job
from mining.results.selection import Selection


def copies_earned(row_count, starts, selection=None):
    listing = Listing(Job(summary={"result_count": row_count}), False, selection or Selection())
    return sum(map(listing.has_earned_copy, starts))


def test_only_pages_at_random_in_a_large_result_earn_a_local_copy():
    large, small = 6_000_000, 1_000_000
    at_random = random.Random(0).choices(range(large), k=1500)
    assert copies_earned(large, at_random) == 1
    assert copies_earned(large, at_random, Selection(order=(("length", True),))) == 0
    assert copies_earned(large, range(0, large, 100)) == 0
    assert copies_earned(small, [start % small for start in at_random]) == 0
