"""Fills a database with this version, and keeps it with its answers. Arguments name the set-ups."""

import json
import lzma
import sqlite3
import subprocess
import sys
from contextlib import closing

from app import __version__
from app.store.models import Job
from tests.service.harness import SETUPS, Deployment
from tests.service.harness.servers import find_program
from tests.service.released import KEY, answers, files_of
from tests.service.released.contents import fill, fill_in_parts, leave_queued
from tests.service.test_spreading import HASTY


def store(service):
    """Returns the answers."""
    client = service.start(separately=True).admin
    appends = fill(client)
    service.stop(service.worker)
    workers = [service.start_worker(program=HASTY) for _ in range(2)]
    for job_id in fill_in_parts(client):
        with service.database.read() as session:
            assert session.get(Job, job_id).part_count > 1
    service.stop(*workers)
    leave_queued(client)
    return answers(client) | {"appends": appends}


def dump(service):
    if service.setup == "postgres":
        options = ["--inserts", "--no-owner", "--no-privileges", "--exclude-table-data=workers"]
        lines = subprocess.check_output([find_program("pg_dump"), *options, service.postgres.url()])
        # Only psql knows the commands that start with a backslash, and only its newer versions these.
        return b"".join(line for line in lines.splitlines(keepends=True) if not line.startswith(b"\\"))
    with closing(sqlite3.connect(service.folder / "data" / "itemsmith.db")) as database:
        database.execute("DELETE FROM workers")  # they name the machine
        database.commit()
        database.execute("VACUUM INTO ?", [str(service.folder / "copy.db")])
    return (service.folder / "copy.db").read_bytes()


for setup in sys.argv[1:] or SETUPS:
    database_file, answers_file = files_of(__version__, setup)
    if database_file.exists():
        raise SystemExit(f"{database_file.name} exists, and a released database never changes.")
    with Deployment(setup) as service:
        service.key = service.settings["api_key"] = KEY
        answers_file.write_bytes(lzma.compress(json.dumps(store(service)).encode()))
        service.stop(*service.processes)
        database_file.write_bytes(lzma.compress(dump(service)))
