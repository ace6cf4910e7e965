"""Keys that should no longer work, and data that should no longer be there."""

import secrets
from datetime import datetime, timedelta

import pytest
from sqlalchemy import update

from app.core.errors import InvalidRequestError
from app.core.settings import Settings
from app.store import keys
from app.store.models import Upload, now
from app.store.retention import delete_expired
from app.store.setup import set_up
from tests.service.harness import Deployment, problem, until


def test_the_configured_key_replaces_every_earlier_first_key_and_no_other():
    with Deployment("sqlite") as site:

        def start(key):
            made = set_up(Settings(data_dir=site.settings["data_dir"], api_key=key), site.database)
            with site.database.read() as session:
                return made, {key.digest for key in keys.all_keys(session)}

        generated, _ = start(None)
        colleague, stranger, reader = site.client("default"), site.client(), site.client("default", "read")
        others = {keys.digest_of(client.key) for client in (colleague, stranger, reader)}
        for key in generated, keys.new_secret(), keys.new_secret():
            assert start(key)[1] == {keys.digest_of(key), *others}
        for refused, why in ("...", "16 char"), (stranger.key, stranger.workspace), (reader.key, "read key"):
            with pytest.raises(InvalidRequestError, match=why):
                start(refused)
        assert start(None)[1] == {keys.digest_of(key), *others}


def test_a_first_start_into_a_log_names_the_keys_file_and_shows_no_secret():
    with Deployment("sqlite", api_key=None) as site:
        site.spawn("serve", "--port", site.port)
        output = until(lambda: "curl" in (text := (site.folder / "output").read_text()) and text)
        key_file = site.settings["data_dir"] / "api-key"
        assert f"kept in {key_file}" in output
        assert key_file.read_text().strip() not in output + site.log()
        assert "sign-in" not in output


def test_only_a_write_key_of_the_first_workspace_sees_the_workers_machines(embedded):
    assert embedded.admin.all_of("/v1/workers")[0]["host"]
    for client in embedded.client("default", "read"), embedded.client():
        [worker] = client.all_of("/v1/workers")
        assert (worker["host"], worker["pid"], worker["ready"]) == (None, None, True)


def stored(site):
    return b"".join(path.read_bytes() for path in site.settings["data_dir"].glob("itemsmith.db*"))


def test_a_deleted_dataset_takes_its_staged_file_and_leaves_no_bytes(embedded, embedded_client):
    client, name = embedded_client, secrets.token_hex(8)
    file = "".join(f"{secrets.token_hex(8)},{secrets.token_hex(8)}\n" for _ in range(20_000))
    upload = client.post("/v1/uploads", content=file, params={"name": name}).json()
    first, second = (client.upload(b"", upload_id=upload["id"], layout="baskets") for _ in range(2))
    with embedded.database.read() as session:
        blocks = session.connection().exec_driver_sql(
            "SELECT data FROM dataset_blocks WHERE dataset_id IN (?, ?) "
            "UNION ALL SELECT data FROM upload_blocks WHERE upload_id = ?",
            (first, second, upload["id"]),
        )
        traces = [
            name.encode(),
            *(block[len(block) // 2 :][:32] for block in blocks.scalars() if block[99_999:]),
        ]
    assert len(traces) > 2
    assert all(trace in stored(embedded) for trace in traces)

    client.delete(f"/v1/datasets/{first}")
    assert client.all_of("/v1/uploads") == [upload]
    client.delete(f"/v1/datasets/{second}")
    assert client.all_of("/v1/uploads") == []
    assert not any(trace in stored(embedded) for trace in traces)


def test_a_refused_file_stays_only_while_other_options_might_read_it(service, client):
    def refused(content):
        upload_id = client.post("/v1/uploads", content=content).json()["id"]
        problem(client.post("/v1/datasets/preview", params={"upload_id": upload_id}), 422, "unreadable_input")
        return upload_id

    refused("\n\n")
    mended, left = (refused(f"crème,thé,{number}".encode("cp1252")) for number in range(2))
    client.upload(b"", upload_id=mended, encoding="cp1252")
    lives = {
        row["id"]: datetime.fromisoformat(row["expires_at"]) - now() for row in client.all_of("/v1/uploads")
    }
    assert lives.keys() == {mended, left}
    assert lives[left] <= timedelta(minutes=10) < timedelta(hours=23) < lives[mended]
    with service.database.write() as session:
        session.execute(update(Upload).filter_by(id=left).values(refused_at=now() - timedelta(minutes=11)))
    delete_expired(service.database, None)
    assert [row["id"] for row in client.all_of("/v1/uploads")] == [mended]
