"""The last stage of a search that ran as parts: its runs become the result, a range of rows in each part.

The ranges' blocks go in under the job's id, which becomes the result's token.
"""

import polars as pl
from sqlalchemy.orm import Session

from app.store import claims
from app.store.blocks import BLOCK_ROWS, decode, encode_blocks
from app.store.claims import NewPart
from app.store.results import catalogue_blocks, read_blocks, write_blocks
from app.store.runs import drop_merged, histograms, read_run, rows_so_far, runs_of, stored_size
from mining.core.arrays import item_dtype
from mining.core.patterns import Patterns
from mining.kernels.listings import in_default_order
from mining.results.merging import Layout
from worker.memory import buffer_bytes
from worker.runners import pacing
from worker.runners.assignment import Assignment, Ending
from worker.runners.listings import Listings

_COPIES = 3  # of a range's rows, while they are merged
_ROW_BYTES = 40  # beside its items
FEWEST_RANGE_ROWS = 125_000  # a smaller range is not worth a worker of its own
_RANGES_SHARE = 0.99  # of the progress that is left


def whole(work: Assignment, listings: Listings, listing: int) -> pl.DataFrame:
    runs = runs_of(work.database, work.claim.job_id, listing)
    if listing < len(listings.searches) and sum(run.row_count for run in runs) > listings.itemset_limit:
        listings.refuse_itemsets(work.control)
    frames = [rows for run in runs for rows in read_run(work.database, run, 0, run.row_count, work.control)]
    return in_default_order(pl.concat(frames)) if frames else listings.no_rows(listing, work.control)


def plan(work: Assignment, listings: Listings) -> Patterns | list[NewPart]:
    """The result itself, if it is small."""
    control, runs = work.control, runs_of(work.database, work.claim.job_id, listings.last)
    total = sum(run.row_count for run in runs)
    layout = Layout(lambda: histograms(work.database, runs, control))
    if total > control.max_results:
        listings.refuse_result(layout, control)
    fewest = pacing.ranges_wanted(total // FEWEST_RANGE_ROWS, len(work.fleet))
    item_bytes = item_dtype(listings.data.item_count).itemsize
    edges = layout.edges(_ROW_BYTES, item_bytes, buffer_bytes(work.settings) // _COPIES, fewest, BLOCK_ROWS)
    if len(edges) <= 2:
        return listings.patterns(whole(work, listings, listings.last), control)
    cuts = layout.cuts(edges).T.tolist()
    shares = _RANGES_SHARE * (edges[1:] - edges[:-1]) / total
    return [
        NewPart({"starts": cuts[number], "stops": cuts[number + 1]}, share)
        for number, share in enumerate(shares.tolist())
    ]


def merge_range(work: Assignment, listings: Listings) -> Ending:
    claim, database, control = work.claim, work.database, work.control
    assert claim.task is not None
    starts, stops = claim.task["starts"], claim.task["stops"]
    runs = work.kept("runs", lambda: runs_of(database, claim.job_id, listings.last))
    listings.free()
    bounds = zip(runs, starts, stops, strict=True)
    merged = in_default_order(
        pl.concat(rows for bound in bounds for rows in read_run(database, *bound, control))
    )
    rows = listings.patterns(merged, control.child(span=(0, 0.5))).frame
    blocks = enumerate(encode_blocks(rows, control.threads), sum(starts) // BLOCK_ROWS)
    write_blocks(database, claim, claim.job_id, blocks, control)

    def ending(session: Session) -> None:
        claims.finish(session, claim)
        drop_merged(session, runs, starts, stops)

    return ending


def publish(work: Assignment, listings: Listings) -> Ending:
    claim, database = work.claim, work.database
    first = listings.patterns(decode(next(read_blocks(database, claim.job_id, 0, 1))).head(1), work.control)
    write_blocks(
        database, claim, claim.job_id, catalogue_blocks(database, claim, first.catalogue), work.control
    )
    total = rows_so_far(database, claim.job_id, listings.last)
    summary = first.summary | {"result_count": total}
    return work.publication(summary, stored_size(database, claim.job_id), claim.job_id)
