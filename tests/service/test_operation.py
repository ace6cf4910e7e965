"""A first start, stopping, and backups, as an operator meets them."""

import json
import re
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from sqlalchemy import update

from app.store.models import Part, Worker
from tests.service.conftest import require
from tests.service.harness import SETUPS, Client, Deployment, until
from tests.service.harness.deployment import family, is_alive
from tests.service.harness.servers import find_program
from tests.service.harness.workloads import ENDLESS, NOISE, QUICK, assert_right


def test_serve_makes_a_key_stops_on_ctrl_c_and_starts_again_where_it_was():
    with Deployment("sqlite", api_key=None) as site:
        site.start()
        output = until(lambda: "Ready." in (text := (site.folder / "output").read_text()) and text)
        key_file = site.settings["data_dir"] / "api-key"
        [key] = re.findall(r"ism_\w+", output)
        assert key_file.read_text() == f"{key}\n"
        assert (key_file.stat().st_mode & 0o777, key_file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
        curl = re.search(r"curl .*", output)[0]
        sample = json.loads(subprocess.run(curl, shell=True, capture_output=True, check=True).stdout)
        assert sample["transaction_count"] > 1000
        assert "--port" in site.command("serve", "--port", site.port, check=False).stderr

        with Client(site.url, key) as client:
            job_id = client.submit(client.upload(NOISE), **ENDLESS)
            until(lambda: client.job(job_id)["status"] == "running")
            processes = family(site.api)
            site.api.send_signal(signal.SIGINT)
            assert site.api.wait() == 0
            until(lambda: not any(map(is_alive, processes)))
            assert "Traceback" not in site.log()

            site.start()
            until(lambda: client.job(job_id)["status"] == "running")
            assert client.job(job_id)["attempts"] == 1
            assert (site.folder / "output").read_text().count(key) == 1

        processes = family(site.api)
        site.api.kill()
        until(lambda: not any(map(is_alive, processes)))


def test_an_open_data_folder_keeps_its_files_private():
    with Deployment("sqlite", api_key=None) as site:
        folder = site.settings["data_dir"]
        folder.mkdir()
        folder.chmod(0o755)
        for name in "itemsmith.db", "api-key":  # as `cp` restores them
            (folder / name).touch()
            (folder / name).chmod(0o644)
        site.start()
        modes = {path.name: path.stat().st_mode & 0o077 for path in folder.iterdir()}
        assert modes.keys() >= {"itemsmith.db", "itemsmith.db-wal", "api-key"}
        assert not any(modes.values())


def test_a_command_that_cannot_start_says_why():
    with Deployment("sqlite") as site:
        for command, settings, said in (
            ("worker", {}, "itemsmith migrate"),
            ("migrate", {"lease_seconds": "soon"}, "ITEMSMITH_LEASE_SECONDS"),
            ("migrate", {"database_url": "localhost"}, "ITEMSMITH_DATABASE_URL"),
            ("migrate", {"database_url": f"postgresql://u:secret@127.0.0.1:{site.port}/x"}, "unavailable"),
        ):
            done = site.command(command, check=False, **settings)
            assert (done.returncode, done.stderr[:6]) == (1, "Error:")
            assert said in done.stderr
            assert "secret" not in done.stderr


@pytest.mark.parametrize("setup", SETUPS)
def test_a_live_backup_restores_keys_data_results_and_running_jobs(deployments, setup, tmp_path):
    live = deployments(setup)
    client = live.client()
    dataset = client.upload(NOISE)
    done, running = client.run(dataset, **QUICK), client.submit(dataset, **ENDLESS)
    until(lambda: client.job(running)["status"] == "running")

    with Deployment(require(setup)) as restored:
        if setup == "sqlite":
            restored.settings["data_dir"] = tmp_path
            with closing(sqlite3.connect(live.settings["data_dir"] / "itemsmith.db")) as connection:
                connection.execute("VACUUM INTO ?", [str(tmp_path / "itemsmith.db")])
        else:
            dump = tmp_path / "itemsmith.dump"
            subprocess.run([find_program("pg_dump"), "-Fc", "-f", dump, live.postgres.url()], check=True)
            subprocess.run(
                [find_program("pg_restore"), "-O", "-d", restored.postgres.url(), dump], check=True
            )
        client.post(f"/v1/jobs/{running}/cancel")
        with restored.database.write() as session:  # as if the restore came a lease later
            session.execute(update(Part).values(lease_ends=0))
            session.execute(update(Worker).values(lease_ends=0))

        with Client(restored.start().url, client.key) as again:
            assert again.job(done["id"]) == done
            assert_right(again, done, QUICK)
            assert_right(again, again.run(dataset, **QUICK), QUICK)
            until(lambda: again.job(running)["attempts"] == 2)
