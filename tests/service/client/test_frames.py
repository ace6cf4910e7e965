"""Frames and files in, and frames out."""

import io
import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from itemsmith_client import Client, ItemsmithError, JobError, connection, progress
from pandas.testing import assert_frame_equal
from polars.testing import assert_frame_equal as assert_polars_equal

from app.sample import ORDERS
from mining import mine_rules
from mining.formats import read

LINES = pd.DataFrame({"order_id": [1, 1, 2, 2, 3], "product": ["7", "tea", "7", "tea", "jam"]})
ONE_HOT = pd.crosstab(LINES["order_id"], LINES["product"]).astype(bool)
CSV = LINES.to_csv(index=False)
SOURCES = {
    "pandas": lambda: LINES,
    "filtered": lambda: LINES.set_axis([9, 4, 2, 70, 8]),
    "indexed": lambda: LINES.set_index("order_id"),
    "categories": lambda: LINES.astype({"product": "category"}),
    "mixed codes": lambda: LINES.assign(product=[7, "tea", 7, "tea", "jam"]),
    "one-hot": lambda: ONE_HOT,
    "sparse": lambda: ONE_HOT.astype(pd.SparseDtype(bool, False)),
    "lists": lambda: LINES.groupby("order_id").agg(list),
    "sets": lambda: LINES.groupby("order_id").agg(frozenset),
    "series": lambda: LINES.groupby("order_id")["product"].agg(list),
    "padded rows": lambda: [[7, "tea"], ("7", "tea"), ["jam", None, np.nan]],
    "named rows": lambda: ONE_HOT.set_axis(["first", "second", "third"]),
    "polars": lambda: pl.from_pandas(LINES),
    "lazy": lambda: pl.from_pandas(LINES).lazy(),
    "arrow": lambda: pl.from_pandas(LINES).to_arrow(),
    "bytes": CSV.encode,
    "binary file": lambda: io.BytesIO(CSV.encode()),
    "text file": lambda: io.StringIO(CSV),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_form_of_data_gives_the_same_dataset(smith, source):
    dataset = smith.upload(SOURCES[source]())
    assert [(row["item"], row["count"]) for row in dataset.items()] == [("7", 2), ("tea", 2), ("jam", 1)]
    assert dataset.look_up([7, "tea"])["support"] == 2 / 3


def test_a_result_comes_as_the_frames_of_the_library(smith, tmp_path, monkeypatch):
    dataset = smith.upload(ORDERS)
    job = smith.run(
        dataset, "rules", min_support=np.float64(0.02), exclude_items={"milk"}, max_length=np.int8(3)
    )
    ours = mine_rules(read(ORDERS).transactions, min_support=0.02, exclude_items=["milk"], max_length=3)
    assert (dataset.name, job.summary["result_count"]) == ("orders.csv", len(ours))
    assert_polars_equal(job.to_polars(), ours.to_polars(), check_dtypes=False)
    assert_frame_equal(job.to_pandas(), ours.to_pandas(), check_dtype=False)
    assert type(job.to_pandas()["antecedent"][0]) is list

    monkeypatch.setattr(connection, "_PAGE_ROWS", 3)
    filters = {"contains": ["spaghetti", "parmesan"], "sort": "-lift", "offset": 1, "limit": 7}
    rows = list(job.rows(**filters))
    assert len(rows) == 7
    assert rows == job.to_polars(**filters).to_dicts()
    assert rows == pl.read_ndjson(job.export(tmp_path / "best.jsonl", **filters)).to_dicts()
    with pytest.raises(ItemsmithError, match="no parameter 'taste'"):
        job.export(tmp_path / "best.jsonl", taste=1)
    assert [len(file.read_text().splitlines()) for file in tmp_path.iterdir()] == [7]


def test_a_product_list_may_be_a_frame_and_leaves_no_upload_behind(smith):
    names = pd.DataFrame({"product": ["7", "tea", "jam"], "description": ["Scone", "Assam", "Plum jam"]})
    dataset = smith.upload(LINES, item_table=names)
    assert {row["key"]: row["item"] for row in dataset.items()} == dict(names.to_numpy())
    assert list(smith.uploads()) == []


def test_a_history_keeps_its_name_when_a_file_is_appended(smith, tmp_path):
    """Or `latest_dataset` would give yesterday's, and the next append would lose a day."""
    history = smith.upload(b"order_id,item\n1,tea\n1,jam\n2,tea\n2,bun\n", layout="long", name="history")
    (day := tmp_path / "tuesday.csv").write_text("order_id,item\n3,tea\n3,jam\n")
    smith.upload(day, append_to=history)
    assert smith.latest_dataset("history").transaction_count == 3


def test_one_condition_needs_no_list(smith):
    dataset = smith.upload([["tea", "jam"], ["tea"]])
    assert dataset.look_up(["tea"], where="length>=2")["count"] == 1
    assert smith.run(dataset, "frequent", min_count=1, where="length<2").summary["result_count"] == 1


def test_an_ambiguous_file_raises_its_questions(smith):
    lines = pd.DataFrame({"order_id": [1, 1, 2], "product": list("aba"), "quantity": [1, -1, 2]})
    with pytest.raises(ItemsmithError) as raised:
        smith.upload(lines)
    error = pickle.loads(pickle.dumps(raised.value))  # as a scheduler passes it on
    assert (error.code, error.status) == ("ambiguous_input", 422)
    (question,) = error.questions
    answer = question["choices"][0]
    assert f"{question['parameter']}={answer!r}  # " in str(error)
    assert str(error).count(question["detail"]) == 1
    assert (error.reason, error.parameters) == ("ambiguous_input", [question["parameter"]])
    assert smith.upload(lines, **{question["parameter"]: answer}).transaction_count == 2


def test_a_failed_job_raises_its_error_and_is_not_the_latest(smith):
    dataset = smith.upload(ORDERS)
    assert smith.latest_job("nightly") is None
    good = [smith.run(dataset, "closed", top_k=count, name="nightly") for count in (1, 2)]
    with pytest.raises(JobError) as raised:
        smith.run(dataset, "frequent", min_count=10, max_results=5, name="nightly")
    assert raised.value.code == "result_limit"
    assert raised.value.problem["suggested_min_count"] > 10
    assert smith.job(raised.value.problem["job_id"]).status == "failed"
    assert smith.latest_job("nightly").id == good[1].id


def test_a_wait_can_time_out_and_an_interrupt_cancels_a_run(smith, line):
    dataset, endless = smith.upload(ORDERS), {"min_count": 2, "samples": 9999}
    job = smith.submit(dataset, "significance", **endless)
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.05)
    with pytest.raises(JobError, match="cancelled"):
        job.cancel().wait()

    def interrupt(send, request):
        raise KeyboardInterrupt

    line.faults = [lambda send, request: send(request), interrupt]
    with pytest.raises(KeyboardInterrupt):
        smith.run(dataset, "significance", **endless)
    assert [job.status for job in smith.jobs()] == ["cancelled"] * 2


@pytest.mark.parametrize("shown", [True, None])
def test_progress_is_shown_when_asked_for_and_kept_out_of_logs(
    embedded, embedded_client, capsys, monkeypatch, shown
):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    with Client(embedded.url, embedded_client.key, progress=shown, trust_env=False) as smith:
        smith.run(smith.upload(LINES), "closed", min_count=1, name=date(2025, 1, 31)).to_polars()
        assert smith.latest_job("2025-01-31")
    bars = capsys.readouterr().err
    assert [word in bars for word in ("Sending", "closed", "Fetching")] == [bool(shown)] * 3
