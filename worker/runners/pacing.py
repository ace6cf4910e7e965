"""When a part of a search stops, and among how many parts it divides what is left."""

FIRST_SECONDS = 1.0  # a job that ends sooner never pays for parts and merging
_FORETELLING_SECONDS = 0.15  # after this, progress tells the length of a search to within a few times
_SURELY_LONG_SECONDS = 3
SHORTEST_SECONDS = 0.5  # parts end and are claimed one at a time, so many workers must not do it too often
_SHORTEST_SECONDS_A_WORKER = 0.05  # few workers may do it sooner, for one of them that is idle
LONGEST_SECONDS = 5.0  # what a crash may lose, and how long a part keeps other jobs waiting
GLANCE_SECONDS = 0.1  # between looks at the queue, each of which takes 2 ms from the search
_GLANCES_SKIPPED = 3  # while there are parts to spare
STANDBY_SECONDS = 0.025  # between looks for another part of the same job
WORK_FOR_PREPARING = 4  # seconds for each one; jobs that take turns prepare their data again every time
_PARTS_A_WORKER = 2  # when dividing; so one is ready for each worker that ends its own
_PAUSES_A_LACKING_PART = 4  # at each glance, among all workers
_FEWEST_SHARES = 4  # of which some will turn out to be small


def first_seconds(preparing: float, foretold: float) -> float:
    """How long part 0 searches alone, when its progress has `foretold` how long it would take in all.

    Others would have to prepare too, so it is at least that long, unless the search is far longer.
    """
    if foretold > max(_SURELY_LONG_SECONDS, WORK_FOR_PREPARING * preparing):
        return _FORETELLING_SECONDS
    return max(FIRST_SECONDS - preparing, preparing)


def soonest_seconds(workers: int) -> float:
    """How long any later part searches before it looks at the queue."""
    return min(_SHORTEST_SECONDS_A_WORKER * workers, SHORTEST_SECONDS)


def should_divide(open_parts: int, workers: int, seconds: float, draw: float) -> bool:
    """Once no part waits for the next free worker. A random `draw` keeps all from pausing at once."""
    lacking = workers + (seconds >= SHORTEST_SECONDS) - open_parts
    return workers > 1 and draw * workers < _PAUSES_A_LACKING_PART * lacking


def glance_seconds(open_parts: int, workers: int) -> float:
    return GLANCE_SECONDS * (1 + _GLANCES_SKIPPED * (2 * open_parts >= 3 * workers))


def shares_wanted(other_open_parts: int, workers: int) -> int:
    """Many parts pause at about the same time, and each adds its share of those that are lacking."""
    if workers <= 1 or other_open_parts >= _PARTS_A_WORKER * workers:
        return 1
    return max(_PARTS_A_WORKER * workers // (other_open_parts + 1), _FEWEST_SHARES)


def ranges_wanted(worth_having: int, workers: int) -> int:
    """To merge the result in. Each reads from every run, so there are no more than workers to take them."""
    return max(min(worth_having, workers), 1)
