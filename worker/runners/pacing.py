"""When a part of a search stops, and among how many parts it divides what is left."""

FIRST_SECONDS = 1.0  # a job that ends sooner never pays for parts and merging
SHORTEST_SECONDS = 0.5  # parts end and are claimed one at a time, so many workers must not do it too often
LONGEST_SECONDS = 5.0  # what a crash may lose, and how long a part keeps other jobs waiting
STANDBY_SECONDS = 0.025  # between looks for another part of the same job
WORK_FOR_PREPARING = 4  # seconds for each one; jobs that take turns prepare their data again every time
_PARTS_A_WORKER = 2  # when dividing; so one is ready for each worker that ends its own
_FEWEST_SHARES = 3  # of which some will turn out to be small


def is_hungry(open_parts: int, workers: int) -> bool:
    """Whether the next worker to end its part would find none waiting."""
    return workers > 1 and open_parts <= workers


def shares_wanted(other_open_parts: int, workers: int) -> int:
    """Many parts pause at about the same time, and each adds its share of those that are lacking."""
    if workers <= 1 or other_open_parts >= _PARTS_A_WORKER * workers:
        return 1
    return max(_PARTS_A_WORKER * workers // (other_open_parts + 1), _FEWEST_SHARES)


def ranges_wanted(worth_having: int, workers: int) -> int:
    """To merge the result in. Each reads from every run, so there are no more than workers to take them."""
    return max(min(worth_having, workers), 1)
