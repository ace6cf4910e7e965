"""Stores a dataset of each layout and a job of each kind with this version, and keeps each database."""

import json
import lzma
import sqlite3
import subprocess
import sys
from contextlib import closing

from app import __version__
from app.sample import ORDERS
from app.specs import SPECS
from tests.service.harness import SETUPS, Deployment
from tests.service.harness.servers import find_program
from tests.service.released import KEY, answers, files_of

ORDER_LINES = b"".join(ORDERS.read_bytes().splitlines(keepends=True)[:800])
CODES = "order_id,sku,name\n" + "".join(f"o{n // 3},00{n % 7},Crème {n % 7} 茶\n" for n in range(60))
TABLE = "age,colour\n" + "".join(f"{20 + n}.5,{'red' if n < 20 else 'blue'}\n" for n in range(40))


def fill(client):
    orders = client.upload(ORDER_LINES, name="orders")
    later = client.upload(ORDER_LINES, like=orders, where="date>=2025-01-15")
    client.run(client.upload(CODES, item_column="sku", label_column="name"), "closed", min_count=2)
    client.run(client.upload(TABLE, layout="table"), "significance", min_count=5, samples=19, seed=1)
    client.run(client.upload("a,b\n1,0\n0,0\n1,1\n", layout="one_hot"), "frequent", min_count=3)
    client.run(client.upload([range(400), range(300, 600)]), "closed", min_count=1)  # wider item numbers
    client.run(client.upload([range(15), range(2)]), "frequent", min_count=1, min_length=7)  # several blocks
    jobs = {
        kind: client.run(orders, kind, min_count=5)["id"]
        for kind in SPECS
        if kind not in ("expand", "recount")
    }
    client.run(orders, "expand", source_job_id=jobs["maximal"])
    client.run(later, "recount", source_job_id=jobs["rules"])
    client.finished(client.submit(orders, "frequent", min_count=2, max_results=10))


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
        fill(service.start().admin)
        answers_file.write_bytes(lzma.compress(json.dumps(answers(service.admin)).encode()))
        service.stop(*service.processes)
        database_file.write_bytes(lzma.compress(dump(service)))
