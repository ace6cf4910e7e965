import multiprocessing
import time

import pytest

from mining import Control
from mining.core.errors import CancelledError, TimeLimitError


def test_stages_follow_each_other_and_a_new_one_ends_the_last():
    control = Control()
    control.stage(0.2).report(0.5)
    assert control.progress == pytest.approx(0.1)
    control.stage(0.4)
    assert control.progress == pytest.approx(0.2)
    control.stage(0.5, of_rest=True).stage(0.5).report(1)
    assert control.progress == pytest.approx(0.7)
    control.stage(1).report(0.5)
    assert control.progress == pytest.approx(0.9)


def test_batches_cover_the_range_report_and_stop():
    control = Control()
    assert [(batch.start, batch.stop, control.progress) for batch in control.batches(10, 4)] == [
        (0, 4, 0),
        (4, 8, 0.4),
        (8, 10, 0.8),
    ]
    batches = (control := Control()).batches(10, 4)
    next(batches)
    control.cancel()
    for go_on in lambda: next(batches), lambda: control.stage(0.5):
        with pytest.raises(CancelledError):
            go_on()


def wait_for(control, progress):
    while control.progress < progress:
        control.check()
        time.sleep(0.001)


def test_spread_reports_the_tasks_that_are_done():
    control = Control(1, time_limit=30)
    assert control.spread(lambda task, _: wait_for(control, task / 4) or task, range(4)) == [0, 1, 2, 3]


def test_the_threads_of_a_fork_add_up_their_progress():
    control = Control(2, time_limit=30)
    control.fork(lambda own: own.report(0.25) or wait_for(control, 0.5), 2)
    assert control.progress == 0.5


def test_an_error_on_one_thread_of_a_fork_stops_the_others():
    control, failures = Control(2, time_limit=30), [TimeLimitError("first")]

    def work(own):
        if failures:
            raise failures.pop()
        wait_for(own, 1)

    with pytest.raises(TimeLimitError, match="first"):
        control.fork(work, 2)
    assert control.seconds_left > 0


def test_work_on_every_thread_can_start_more_work():
    def squares(count, _):
        return Control(2).map(lambda number, _: number**2, range(count))

    assert Control(3, time_limit=30).map(squares, [1, 2, 3]) == [[0], [0, 1], [0, 1, 4]]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_gets_threads_of_its_own():
    def run():
        assert Control(2, time_limit=30).each(abs, [-1, -2]) == [1, 2]

    run()
    child = multiprocessing.get_context("fork").Process(target=run, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
