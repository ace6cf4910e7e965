"""What goes into a release's database: every layout and kind of job, in each form that is stored."""

from app.sample import ORDERS
from app.specs import SPECS
from tests.service.released import LEFT_QUEUED, appended

HEADER, *LINES = ORDERS.read_text(encoding="utf-8").splitlines(keepends=True)
LINES = [line for line in LINES if line.split(",")[0].endswith(("0", "5"))]  # a fifth, from every month
TABLE = "age,colour\n" + "".join(f"{20 + n}.5,{'red' if n < 20 else 'blue'}\n" for n in range(40))
DUMMIES = "sex_f,sex_m,class_a,class_b,class_c\n" + "1,0,1,0,0\n0,1,0,1,0\n1,0,0,0,1\n0,1,1,0,0\n" * 10
PRODUCTS = "sku,name,aisle\n" + "".join(f"00{n},Crème {n} 茶,{'AB'[n % 2]}\n" for n in range(6))  # lacks 006
MANY_ROWS = {"min_count": 1, "min_length": 7}  # of `DENSE`, they fill several blocks
DENSE = [range(15), range(2), range(3, 12), range(1, 15, 2)]

_PIECES = 18  # every sixteenth also stores the sums so far


def fill(client):
    """Returns the appends that a later release must be able to repeat."""
    orders = client.upload(HEADER + "".join(LINES), name="orders")
    _layouts(client)
    _kinds(client, orders)
    history = _history(client)
    client.run(history, "closed", min_count=2, with_context=True)
    client.run(history, "rules", min_count=2, level="aisle", where=["store=North"])
    client.patch(f"/v1/datasets/{history}", json={"name": "renamed ✓"}).raise_for_status()
    files = {orders: HEADER + "".join(LINES[-9:]) + "99999" + LINES[-1][5:], history: _days(_PIECES, 2)}
    return [{"to": to, "file": file, "gives": appended(client, to, file)} for to, file in files.items()]


def fill_in_parts(client):
    """For workers that divide every search. Returns the jobs' ids."""
    dense = client.upload(DENSE, name="in parts")
    orders = client.all_of("/v1/datasets", name="orders")[0]["id"]
    jobs = (
        client.run(dense, "frequent", **MANY_ROWS),
        client.run(orders, "rules", min_count=12, with_context=True),
    )
    return [job["id"] for job in jobs]


def leave_queued(client):
    """For when no worker runs."""
    orders = client.all_of("/v1/datasets", name="orders")[0]["id"]
    client.submit(orders, "closed", min_count=12, where=["date=2025"], name=LEFT_QUEUED)


def _layouts(client):
    client.run(client.upload(TABLE, layout="table"), "significance", min_count=5, samples=19, seed=1)
    client.run(client.upload(DUMMIES, layout="one_hot"), "contrast", target="sex_f")
    client.run(client.upload("a,b\n1,0\n0,0\n1,1\n", layout="one_hot"), "frequent", min_count=3)  # no rows
    client.run(client.upload([range(400), range(300, 600)]), "closed", min_count=1)  # wider item numbers
    client.run(client.upload([range(300)] * 900), "closed", min_count=1)  # a large block has its own form
    client.run(client.upload(DENSE), "frequent", **MANY_ROWS)


def _kinds(client, orders):
    later = client.upload(HEADER + "".join(LINES), like=orders, where="date>=2026-01-01")
    past = {"min_count": 12, "where": ["date=2025"]}
    rules = client.run(orders, "rules", **past, name="rules of 2025")["id"]
    closed = client.run(orders, "closed", min_count=12)["id"]
    special = {
        "bundles": {"seed": 1},
        "contrast": {"group": ["date=2026"], "against": ["date=2025"], "min_count": 12},
        "expand": {"source_job_id": closed},
        "recommend": {"source_job_id": rules, "where": ["date=2026-06"], "evaluate": True, "seed": 1},
        "recount": {"source_job_id": rules, "where": ["date=2026"]},
        "significance": {"min_count": 12, "samples": 19, "seed": 1},
    }
    jobs = {kind: client.run(orders, kind, **special.get(kind, {"min_count": 12}))["id"] for kind in SPECS}
    client.run(orders, "expand", source_job_id=jobs["maximal"])  # null counts
    client.run(orders, "summarize", method="compression", max_patterns=5)
    client.run(orders, "frequent", min_count=30, level="category", with_context=True)
    client.run(orders, "closed", **past, distinct="category", min_customers=12, with_context=True)
    client.run(later, "significance", source_job_id=rules, samples=19, seed=1)  # a row for each rule
    client.run(later, "recount", source_job_id=client.run(orders, "closed", **past)["id"])
    client.patch(f"/v1/jobs/{closed}", json={"name": "renamed ✓"}).raise_for_status()
    client.finished(client.submit(orders, "frequent", min_count=2, max_results=10))


def _history(client):
    """A product list, and pieces that outlive the datasets which brought them. The first is still shared."""
    products = client.post("/v1/uploads", content=PRODUCTS).raise_for_status().json()["id"]
    datasets = [client.upload(_days(0, 2), item_column="sku", item_table=products, name="history")]
    for day in range(1, _PIECES):
        datasets.append(client.upload(_days(day, 2), append_to=datasets[-1]))
    for path in f"uploads/{products}", *(f"datasets/{each}" for each in datasets[1:-1]):
        client.delete(f"/v1/{path}").raise_for_status()
    return datasets[-1]


def _days(first, count):
    """Two orders a day. The last day's second order lacks a line, so the next file continues it."""
    lines = [
        f"o{order},2026-01-{order // 2 + 1:02},{('North', 'South')[order % 2]},"
        f"c{order % 5},00{(order + n) % 7},{n + 1}.25\n"
        for order in range(2 * first, 2 * (first + count))
        for n in range(3)
    ]
    return "order_id,date,store,customer,sku,amount\n" + "".join(lines[:-1])
