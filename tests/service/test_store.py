"""The schema and the queue, on real databases with no worker."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress

import polars as pl
import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import delete, event, select, text, update

from app.core.errors import ConflictError
from app.core.settings import Settings
from app.store import claims, jobs, keys, postgresql, runs, sign_ins, workers
from app.store.models import Base, Dataset, Job, JobState, Part, ResultBlock
from app.store.schema import require_current
from app.store.setup import set_up
from mining import Control
from tests.service.conftest import require
from tests.service.harness import SETUPS, Deployment, until


@pytest.fixture(scope="module", params=SETUPS)
def migrated(request):
    with Deployment(require(request.param)) as site:
        set_up(Settings(api_key=site.key), site.database)
        yield site.database


@pytest.fixture
def database(migrated):
    with migrated.write() as session:
        session.execute(delete(Job))
    return migrated


def submit(database, workspace):
    with database.write() as session:
        keys.add_key(session, keys.new_secret(), workspace, "write")
        numbers = dict.fromkeys(["transaction_count", "item_count", "size_bytes"], 1)
        dataset = Dataset(workspace=workspace, name="", layout="", sha256="", report={}, **numbers)
        session.add(dataset)
        session.flush()
        spec = {"dataset_id": dataset.id, "kind": "closed", "time_limit": 60}
        return jobs.add_job(session, workspace, spec, None, Settings()).id


def claim(database, worker="one"):
    with database.write() as session:
        return claims.claim_part(session, worker, Settings())


def change(database, step, *arguments):
    with database.write() as session:
        step(session, *arguments)


def test_the_migrations_build_the_models(database):
    with database.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []


def test_a_database_from_a_later_release_is_refused(database):
    with database.write() as session:
        revision = session.scalar(text("SELECT version_num FROM alembic_version"))
        session.execute(text("UPDATE alembic_version SET version_num = 'later'"))
    with pytest.raises(ConflictError, match="later release"):
        require_current(database)
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = :revision"), {"revision": revision})


def test_a_large_plan_is_stored_in_pieces(database, monkeypatch):
    monkeypatch.setattr(claims, "_STATE_PIECE_BYTES", 7)
    job_id, plan = submit(database, "planner"), bytes(range(100))
    for name, state in ("plan", plan), ("sums", plan), ("sums", b"shorter sums"):
        change(database, claims.save_state, job_id, name, state)
    with database.read() as session:
        assert max(map(len, session.scalars(select(JobState.data)))) == 7
        assert claims.load_state(session, job_id, "plan") == plan
        assert claims.load_state(session, job_id, "sums") == b"shorter sums"


def test_a_job_that_was_crowded_out_waits_for_its_neighbour_or_another_worker(database):
    older, newer = submit(database, "crowd"), submit(database, "crowd")
    running = claim(database)
    with database.write() as session:
        session.execute(update(Job).filter_by(id=newer).values(crowded_by=older, crowded_on="one"))
    assert claim(database) is None
    change(database, claims.release, newer, claim(database, "two").token, None)
    change(database, claims.publish, running, {}, 0, 100, running.token)
    assert claim(database).job_id == newer


def test_workspaces_take_turns_whatever_their_backlog(database):
    a, b, c = (
        [submit(database, workspace) for _ in range(count)]
        for workspace, count in zip("abc", (4, 2, 1), strict=True)
    )
    order = []
    while held := claim(database):
        order.append(held.job_id)
        change(database, claims.publish, held, {}, 0, 100, held.token)
    assert order == [a[0], b[0], c[0], a[1], b[1], a[2], a[3]]


def test_parts_leave_a_slot_free_and_end_once_each(database):
    long = submit(database, "a")
    change(
        database,
        claims.finish,
        claim(database),
        0.2,
        lambda _: [claims.NewPart({"n": n}, 0.3) for n in (1, 2)],
    )
    first = claim(database)
    assert claim(database) is None
    second = claim(database, "two")
    assert [first.task, second.task] == [{"n": 1}, {"n": 2}]

    change(database, claims.finish, second)
    with pytest.raises(claims.LostClaimError):
        change(database, claims.finish, second)
    assert claim(database, "two") is None
    change(database, claims.finish, first, 0.5, lambda _: [claims.NewPart({"n": 3}, 0.5)])
    third = claim(database)
    assert (third.task, third.leads) == ({"n": 3}, False)
    change(database, claims.finish, third)
    assert claim(database).leads
    with database.read() as session:
        assert session.get(Job, long).progress_done == pytest.approx(0.8)


def test_two_slots_that_claim_at_once_still_leave_one_free(database):
    submit(database, "a")
    change(database, claims.finish, claim(database), 0, lambda _: [claims.NewPart({}, 0.5)] * 2)
    with ThreadPoolExecutor(1) as other_slot:
        with database.write() as session:
            assert claims.claim_part(session, "one", Settings())
            late = other_slot.submit(claim, database)
            assert not wait([late], 0.3).done  # it waits for the lock
        assert late.result() is None
    assert claim(database, "two")


def test_waiting_between_parts_is_not_taken_from_the_time_limit(database):
    submit(database, "a")
    change(database, claims.finish, claim(database), 0, lambda _: [claims.NewPart({}, 0.5)] * 2)
    an_hour_on = update(Job).values(served_at=Job.served_at - 3600, deadline=Job.deadline - 3600)
    change(database, lambda session: session.execute(an_hour_on))
    assert 30 < claim(database).seconds_left <= 60
    change(database, lambda session: session.execute(an_hour_on))
    assert claim(database, "two").seconds_left < 0


def test_a_cancelled_job_leaves_large_runs_to_the_sweeper(database, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_BYTES_DELETED", 100)
    monkeypatch.setattr(runs, "_BLOCKS_DELETED_AT_ONCE", 2)
    job_id, held = submit(database, "a"), claim(database)
    writer = runs.RunWriter(database, held, Control())
    writer.write(0, (), pl.DataFrame({"items": [[1]] * 5000, "count": 1}))
    change(database, lambda session: writer.record(session, claims.finish(session, held)))

    def stored():
        with database.read() as session:
            return len(session.scalars(select(ResultBlock.position)).all()), session.get(
                Job, job_id
            ).size_bytes

    before = stored()
    runs.delete_abandoned(database)
    change(database, jobs.cancel_job, "a", job_id)
    assert stored() == before > (5, 0)
    runs.delete_abandoned(database)
    assert stored() == (0, 0)


def test_a_lease_renewed_in_time_is_not_taken_away(database):
    job_id = submit(database, "a")
    held = claim(database)
    with database.write() as session:
        session.execute(update(Part).values(lease_ends=0))
        [expired] = workers.expired_parts(session)
    change(database, claims.renew, held.token, 30, 0.5)
    with database.write() as session:
        assert not claims.expire(session, job_id, expired.token)
        session.execute(update(Part).values(lease_ends=0))
    change(database, claims.expire, job_id, expired.token)
    with pytest.raises(claims.LostClaimError):
        change(database, claims.publish, held, {}, 0, 100, held.token)
    assert claim(database).token != held.token


def test_signing_in_needs_no_returning_clause(database, monkeypatch):
    """SQLite has had one only since 3.35."""
    for kind in "insert", "update", "delete":
        monkeypatch.setattr(database.engine.dialect, f"{kind}_returning", False)
    statements = []

    def record(connection, cursor, statement, *_):
        statements.append(statement)

    event.listen(database.engine, "before_cursor_execute", record)
    with database.write() as session:
        token = sign_ins.new_token(
            session, keys.add_key(session, keys.new_secret(), "old", "read").id, "link"
        )
    with database.write() as session:
        assert [sign_ins.end_token(session, token) for _ in range(2)] == [True, False]
    event.remove(database.engine, "before_cursor_execute", record)
    assert "RETURNING" not in " ".join(statements)


@pytest.mark.parametrize("migrated", ["postgres"], indirect=True)
def test_a_writer_that_freezes_among_pipelined_statements_loses_its_locks(database, monkeypatch):
    submit(database, "a")

    def is_locked():
        with database.write() as session:
            return not session.scalar(select(Job.id).with_for_update(skip_locked=True))

    with suppress(psycopg.OperationalError), ExitStack() as frozen:
        connection = frozen.enter_context(closing(database.engine.raw_connection())).driver_connection
        connection.execute(postgresql.transaction_settings(durable=False))
        frozen.enter_context(connection.pipeline())
        connection.execute("SELECT id FROM jobs FOR UPDATE").fetchall()
        database.end_frozen_writers()
        assert is_locked()
        monkeypatch.setattr(postgresql, "_FROZEN_SECONDS", 0)
        database.end_frozen_writers()
        until(lambda: not is_locked(), 20)
