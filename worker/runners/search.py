"""A job for itemsets or rules, on any number of workers.

Part 0 does the whole job if that is quick and fits its buffer. Otherwise each part works for a few seconds,
leaves its rows as sorted runs, and plans parts for the rest of its spans. The stages follow one another, with
a leading part between them: the searches, then any rules, then `merge`.
"""

import json
import random
import time
from collections.abc import Sequence
from functools import partial
from typing import cast

from sqlalchemy.orm import Session

from app.specs.kinds import ItemsetSpec, RulesSpec
from app.store import claims
from app.store.blocks import BLOCK_ROWS
from app.store.claims import NewPart
from app.store.runs import RunWriter, rows_so_far, runs_of
from mining.core.control import Control
from mining.core.errors import OtherReleaseError
from mining.core.patterns import Patterns
from mining.itemsets.shifts import Shift
from mining.itemsets.spans import ORDER_VERSION, WHOLE, Position, Span, divide, extent
from mining.kernels.arranged import Arranged, SortedRows, as_frame
from mining.scope.figures import search_stage
from worker.memory import buffer_bytes
from worker.runners import merge, pacing
from worker.runners.assignment import Assignment, Ending, Result
from worker.runners.listings import ItemsetListings, Listings, RuleListings

_MOST_TOP_ROWS = 1_000_000  # up to here, finding the threshold of a `top_k` also gives the rows
# Of the progress that is left, for the searches before rules, and for the last listing.
_SEARCHES_SHARE, _LAST_SHARE = 0.3, 0.85
_MOST_DONE = 0.9  # of its share, by a part that leaves work


def run(work: Assignment) -> Patterns | Result | Ending:
    spec, claim = cast(ItemsetSpec | RulesSpec, work.spec), work.claim
    if claim.number == 0 and isinstance(spec, ItemsetSpec) and 0 < (spec.top_k or 0) <= _MOST_TOP_ROWS:
        return spec.run(work.data, work.control, None)
    plan = json.loads(work.state("plan")) if claim.number else {"version": ORDER_VERSION, "min_count": None}
    if plan["version"] != ORDER_VERSION:
        raise OtherReleaseError

    def open_listings() -> Listings:
        if isinstance(spec, RulesSpec):
            return RuleListings(work, spec, plan["min_count"])
        return ItemsetListings(work, spec, plan["min_count"])

    listings = work.kept("listings", open_listings)
    rest = work.control.child(span=(work.control.progress, 1))
    part = _Part(work, listings, search_stage(spec, rest) if claim.number == 0 else work.control)
    if claim.number == 0:
        return part.begin()
    if plan["stage"] == "merge":
        return merge.publish(work, listings) if claim.leads else merge.merge_range(work, listings)
    if not claim.leads:
        return part.go_on()
    return part.begin_rules() if plan["stage"] == "searches" else part.begin_merge()


class _Part:
    def __init__(self, work: Assignment, listings: Listings, control: Control) -> None:
        self._work, self._listings, self._control = work, listings, control
        self._runs = RunWriter(work.database, work.claim, work.control)
        self._next_glance, self._is_over = 0.0, False

    def begin(self) -> Patterns | Result | Ending:
        listings = self._listings
        found: list[SortedRows] = []
        share = 1 if listings.last == 0 else _SEARCHES_SHARE / max(len(listings.searches), 1)
        for listing in range(len(listings.searches)):
            control = self._control.child(span=(listing * share, (listing + 1) * share))
            known = sum(found[each].height for each in listings.limited_with(listing) if each < listing)
            handover = listings.search(listing, [WHOLE], self._shift(listing, control), control, known)
            if handover.whole is None:
                self._store(found)
                return self._plan(listing, handover.rest, range(listing + 1, len(listings.searches)))
            found.append(handover.whole)
        if isinstance(listings, RuleListings):
            listings.take_itemsets(found, self._control.child(span=(0, _SEARCHES_SHARE)))
            return self._first_rules(listings, found)
        return self._result(found[0])

    def _result(self, rows: SortedRows) -> Patterns | Result | Ending:
        """A small result is stored unfolded, so that the API needs no kernel to read it."""
        work = self._work
        if (
            isinstance(rows, Arranged)
            and rows.height > BLOCK_ROWS
            and not cast(ItemsetSpec, work.spec).with_context
        ):
            first = self._listings.patterns(rows.head(), work.control)
            return Result(rows, first.catalogue, first.summary | {"result_count": rows.height})
        if isinstance(rows, Arranged) and rows.frame_bytes > buffer_bytes(work.settings):
            self._store([rows])  # to get its figures a range at a time
            return self._plan(0, [], ())
        return self._listings.patterns(as_frame(rows, work.control), work.control)

    def go_on(self) -> Ending:
        work, listings, control = self._work, self._listings, self._control.child()
        assert work.claim.task is not None
        listing, job_id = work.claim.task["listing"], work.claim.job_id
        spans = [Span(tuple(start), tuple(end)) for start, end in work.claim.task["spans"]]
        if listing < len(listings.searches):
            known = sum(rows_so_far(work.database, job_id, each) for each in listings.limited_with(listing))
            handover = listings.search(listing, spans, self._shift(listing, control), control, known)
        else:
            runs = runs_of(work.database, job_id, listing)
            earlier = sum(run.row_count for run in runs if tuple(run.start) < spans[0].start)
            handover = self._with_itemsets().split(spans, self._shift(listing, control), control, earlier)
        if handover.whole is not None:
            self._spill(listing, (), handover.whole)
        left, given = (sum(extent(span, listings.width) for span in each) for each in (handover.rest, spans))
        done = min(max(1 - left / given if given else 0, work.control.progress), _MOST_DONE)
        return self._ending(listing, handover.rest, done if handover.rest else 1, 1 - done)

    def begin_rules(self) -> Patterns | Ending:
        return self._first_rules(self._with_itemsets(), [])

    def begin_merge(self) -> Patterns | Ending:
        outcome = merge.plan(self._work, self._listings)
        if isinstance(outcome, Patterns):
            return outcome

        def ending(session: Session) -> None:
            claims.finish(session, self._work.claim, 0, lambda _: outcome)
            self._save_plan(session, "merge")

        return ending

    def _with_itemsets(self) -> RuleListings:
        listings = cast(RuleListings, self._listings)
        if listings.splitter is None:
            found = [merge.whole(self._work, listings, listing) for listing in range(listings.last)]
            listings.take_itemsets(found, self._control.child())
        return listings

    def _first_rules(self, listings: RuleListings, unstored: list[SortedRows]) -> Patterns | Ending:
        control = self._control.child(span=(self._control.progress, _LAST_SHARE))
        handover = listings.split([WHOLE], self._shift(listings.last, control), control, 0)
        if handover.whole is not None:
            return listings.patterns(as_frame(handover.whole, control), self._work.control)
        self._store(unstored if handover.rest else [])
        return self._plan(listings.last, handover.rest, ())

    def _store(self, whole_searches: list[SortedRows]) -> None:
        for listing, rows in enumerate(whole_searches):
            self._spill(listing, (), rows)

    def _spill(self, listing: int, start: Position, rows: SortedRows) -> None:
        self._runs.write(listing, start, rows, len(self._work.fleet))

    def _shift(self, listing: int, control: Control) -> Shift:
        return Shift(
            partial(self._should_stop, control),
            buffer_bytes(self._work.settings),
            partial(self._spill, listing),
        )

    def _should_stop(self, control: Control, seconds: float) -> bool:
        work = self._work
        preparing = time.monotonic() - work.started - seconds
        if (
            not self._is_over
            and time.monotonic() >= self._next_glance
            and seconds >= self._soonest(preparing, seconds / max(control.progress, 1e-9))
        ):
            with work.database.read() as session:
                open_parts, workers = claims.open_parts(session, work.claim.job_id), len(work.fleet)
            self._next_glance = time.monotonic() + pacing.glance_seconds(open_parts, workers)
            is_hungry = pacing.should_divide(open_parts, workers, seconds, random.random())
            longest = max(pacing.LONGEST_SECONDS, pacing.WORK_FOR_PREPARING * preparing)
            self._is_over = is_hungry or seconds >= longest
            # Nobody knows the size of a branch, so progress also creeps on each second, less as the job ages.
            age = work.spec.time_limit - work.claim.seconds_left
            work.control.report(int(seconds) / (4 * (age + int(seconds) + pacing.LONGEST_SECONDS)))
        return self._is_over

    def _soonest(self, preparing: float, foretold: float) -> float:
        if self._work.claim.number == 0:
            return pacing.first_seconds(preparing, foretold)
        return pacing.soonest_seconds(len(self._work.fleet))

    def _plan(self, listing: int, rest: list[Span], not_begun: Sequence[int]) -> Ending:
        """End a leading part."""
        is_last = listing == self._listings.last
        done = min(self._work.control.progress, _MOST_DONE)
        share = (1 - done) * (_LAST_SHARE if is_last else _SEARCHES_SHARE) / (1 + len(not_begun))
        others = [NewPart({"listing": each, "spans": [WHOLE]}, share) for each in not_begun]
        finish = self._ending(listing, rest, done, share, others)

        def ending(session: Session) -> None:
            finish(session)
            self._save_plan(session, "last" if is_last else "searches")

        return ending

    def _ending(
        self, listing: int, rest: list[Span], done: float, share: float, others: Sequence[NewPart] = ()
    ) -> Ending:
        """`share` is for all the parts that take over the `rest`."""
        claim, workers, width = self._work.claim, len(self._work.fleet), self._listings.width

        self._runs.require_room(self._work.settings.max_stored_bytes)

        def plan(other_parts: int) -> list[NewPart]:
            shares = divide(rest, pacing.shares_wanted(other_parts, workers)) if rest else []
            sizes = [sum(extent(span, width) for span in spans) for spans in shares]
            parts = [
                NewPart(
                    {"listing": listing, "spans": spans},
                    share * (size / (sum(sizes) or 1) + 1 / len(sizes)) / 2,
                )
                for spans, size in zip(shares, sizes, strict=True)
            ]
            return [*parts, *others]

        return lambda session: self._runs.record(session, claims.finish(session, claim, done, plan))

    def _save_plan(self, session: Session, stage: str) -> None:
        plan = {"version": ORDER_VERSION, "min_count": self._listings.min_count, "stage": stage}
        claims.save_state(session, self._work.claim.job_id, "plan", json.dumps(plan).encode())
