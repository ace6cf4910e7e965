"""A large dataset is mapped from a local copy, and appending to one reads little of it."""

import pickle
import shutil
from functools import cache, partial
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from sqlalchemy import delete

import mining
from app.core.settings import Settings
from app.store.copies import DatasetCopies
from app.store.datasets import fetch_blocks, load_transactions, origins_of
from app.store.models import DatasetBlock
from app.store.stored_pieces import StoredPieces
from mining import formats
from mining.core.errors import CancelledError
from mining.pieces.piece import facts_of
from tests.service.conftest import require
from tests.service.harness import until
from tests.service.harness.deployment import family

NAMED = {
    "transaction_column": ["order"],
    "item_column": "sku",
    "customer_column": "customer",
    "date_column": "date",
    "amount_column": "amount",
    "segment_column": ["store"],
}


def order_lines(count, seed=0):
    """Ids, customers and stores are both short and long, since Arrow keeps those differently."""
    rng = np.random.default_rng(seed)
    order, date = pl.col("order"), pl.datetime(2025, 1, 1) + pl.duration(seconds=pl.int_range(count) * 30)
    numbers = {"order": np.sort(rng.integers(count // 20, size=count)), "sku": rng.integers(900, size=count)}
    return pl.DataFrame(numbers | {"amount": rng.integers(1, 2**30, size=count) / 4}).with_columns(
        order=pl.format(
            "{}{}", pl.when(order % 3 > 0).then(pl.lit("")).otherwise(pl.lit("telephone order ")), order
        ),
        customer=pl.when(order % 7 > 0).then(pl.format("customer {}", order * order % 9973)),
        store=pl.when(order % 5 > 0).then(pl.format("the store {}", order % 200)),
        date=date.dt.strftime("%Y-%m-%d %H:%M:%S"),
    )


def as_file(lines):
    return lines.write_csv().encode()


def assert_same(data, expected):
    assert data.catalogue.keys.equals(expected.catalogue.keys)
    assert all(map(np.array_equal, (*data.rows, data.item_counts), (*expected.rows, expected.item_counts)))
    for ours, theirs in zip(facts_of(data), facts_of(expected), strict=True):
        assert ours.equals(theirs, check_dtypes=True, check_names=ours is not data.ids)
    assert data.context.amounts.equals(expected.context.amounts)


@cache
def large_parts():
    """The last has lines of orders from all over the others."""
    lines = order_lines(1_000_000)
    is_late = pl.int_range(len(lines)) % 5003 == 1000
    is_late &= pl.col("order") == pl.col("order").shift()
    early = lines.filter(~is_late)
    parts = early[:700_005], early[700_005:], lines.filter(is_late)
    whole = formats.read(as_file(pl.concat(parts)), formats.ReadOptions(**NAMED))
    return list(map(as_file, parts)), whole.transactions


def upload_large(client):
    (first, *later), _ = large_parts()
    dataset_id = client.upload(first, **NAMED)
    for part in later:
        dataset_id = client.upload(part, append_to=dataset_id)
    return dataset_id


@pytest.fixture(scope="module")
def large(embedded):
    return upload_large(embedded.client())


def files(folder):
    return sorted(path for path in (folder / "datasets").rglob("*") if path.is_file())


def test_a_copy_is_private_and_built_only_as_far_as_it_is_used(embedded, large, tmp_path):
    data = DatasetCopies(Settings(data_dir=tmp_path), embedded.database).load(large)
    assert mining.count(data, min_count=2, max_length=1) == 900
    assert len(files(tmp_path)) == 1
    assert_same(data, large_parts()[1])
    assert len(files(tmp_path)) == 3
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}

    # Another process would find it there. This one may not build.
    copies = DatasetCopies(Settings(data_dir=tmp_path), embedded.database)
    copies.control.cancel()
    assert_same(copies.load(large), large_parts()[1])


def test_a_copy_that_is_cut_short_or_removed_is_built_again(embedded, large, tmp_path):
    def load():
        return DatasetCopies(Settings(data_dir=tmp_path), embedded.database).load(large)

    load()
    (path,) = files(tmp_path)
    path.write_bytes(path.read_bytes()[:-4096])
    data = load()
    shutil.rmtree(tmp_path / "datasets")
    assert_same(data, large_parts()[1])


def test_what_has_no_room_on_the_disk_is_held_in_memory(embedded, large, tmp_path):
    copies = DatasetCopies(Settings(data_dir=tmp_path, dataset_cache_bytes=5 * 2**20), embedded.database)
    assert_same(pickle.loads(pickle.dumps(copies.load(large))), large_parts()[1])
    assert 0 < sum(path.stat().st_size for path in files(tmp_path)) <= 5 * 2**20


def test_a_build_stops_within_a_block_of_a_cancel_and_leaves_nothing(embedded, large, tmp_path):
    copies, checks = DatasetCopies(Settings(data_dir=tmp_path), embedded.database), []

    def check():
        checks.append(len(files(tmp_path)))
        if len(checks) == 5:
            raise CancelledError("")

    copies.control.check = check
    with pytest.raises(CancelledError):
        copies.load(large)
    assert checks[-1] == 2  # the lock, and the draft
    assert files(tmp_path) == []


def test_a_worker_with_its_own_folder_erases_the_copy_of_a_deleted_dataset(deployments, tmp_path):
    service = deployments(require("postgres"))
    service.stop(service.worker)
    try:
        worker, client = service.start_worker(data_dir=tmp_path), service.client()
        dataset_id = upload_large(client)
        job = client.run(dataset_id, "frequent", top_k=5, with_context=True, where=["month=3"])
        expected = mining.mine(large_parts()[1], top_k=5, with_context=True, where=["month=3"]).frame
        assert [row["amount"] for row in client.rows(job)] == expected["amount"].to_list()
        client.post(f"/v1/datasets/{dataset_id}/lookup", json={"items": ["7"]}).raise_for_status()
        assert len(files(tmp_path)) == len(files(service.settings["data_dir"])) == 3

        client.delete(f"/v1/datasets/{dataset_id}?cascade=true")
        assert files(service.settings["data_dir"]) == []
        until(lambda: not files(tmp_path))
        mapped = (each.path for process in (*family(worker), service.api) for each in process.memory_maps())
        assert not any(dataset_id in path for path in mapped)
    finally:
        service.stop(service.worker)
        service.start_worker()


def test_appending_reads_only_the_blocks_that_may_hold_the_files_orders(embedded, large):
    asked = []

    def fetch(wanted):
        asked.append(wanted.section)
        return fetch_blocks(embedded.database, large, wanted)

    pieces = StoredPieces(origins_of(embedded.database, large)[:2], fetch)
    assert list(pieces.batches_with(pl.Series(["77777", "telephone order 77778"]))) == []
    assert "transactions" not in asked
    batches = list(pieces.batches_with(pl.Series(["20000", "49999"])))
    assert [(number, batch.places[0]) for number, batch in batches] == [
        (0, 2**14),
        (1, batches[1][1].places[0]),
    ]


def test_a_long_chain_of_appends_equals_the_whole(service, client):
    lines = order_lines(4000)
    cuts = pairwise([0, *range(1003, len(lines), 170), len(lines)])
    first, *later = (as_file(lines[start:end]) for start, end in cuts)
    chain = [client.upload(first, **NAMED)]
    for part in *later, later[3]:
        chain.append(client.upload(part, append_to=chain[-1]))
    assert len(chain) > 18  # past a piece that sums up those before it
    whole = client.upload(as_file(lines), **NAMED)
    assert figures(client, chain[-1]) == figures(client, whole)
    assert_same(*map(partial(load_transactions, service.database), (chain[-1], whole)))


@pytest.mark.parametrize(
    ("options", "first", "second", "whole"),
    [
        (
            {},
            "order,item\n1,a\n1,b\n2,a\n",
            "order,item\n2,c\n3,a\n",
            "order,item\n1,a\n1,b\n2,a\n2,c\n3,a\n",
        ),
        ({"layout": "baskets"}, "a,b\na\n", "c,a\n", "a,b\na\nc,a\n"),
    ],
)
def test_a_piece_as_release_0_1_stored_it_is_appended_to(
    embedded, embedded_client, options, first, second, whole
):
    client = embedded_client
    dataset_id = client.upload(first, **options)
    keep_sections_of_0_1(embedded, dataset_id)
    for part in second, first, second:
        dataset_id = client.upload(part, append_to=dataset_id)
    assert figures(client, dataset_id) == figures(client, client.upload(whole, **options))


def test_a_dummy_coded_table_that_release_0_1_stored_is_loaded_as_a_table(embedded, embedded_client):
    rows = [f"sex_{'fm'[n % 2]},size_{n % 3}" for n in range(60)]
    baskets = embedded_client.upload("\n".join(rows[:2]), layout="baskets")
    new, old = (embedded_client.upload("\n".join(rows), like=baskets) for _ in range(2))
    keep_sections_of_0_1(embedded, old)
    assert load_transactions(embedded.database, new).catalogue.attributes is None
    assert set(load_transactions(embedded.database, old).catalogue.attributes) == {"sex_", "size_"}


def keep_sections_of_0_1(service, dataset_id):
    with service.database.write() as session:
        later_sections = DatasetBlock.section.not_in(["items", "transactions"])
        session.execute(delete(DatasetBlock).filter_by(dataset_id=dataset_id).where(later_sections))


def figures(client, dataset_id):
    dataset = client.get(f"/v1/datasets/{dataset_id}").json()
    shown = [dataset[name] for name in ("transaction_count", "item_count", "context")]
    shown += [dataset["report"][name] for name in ("lengths", "top_items")]
    return shown, client.all_of(f"/v1/datasets/{dataset_id}/items")
