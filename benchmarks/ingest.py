"""From upload to a stored dataset, against pandas reading the same file from disk into lists."""

import gzip
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks.datasets import FILES, is_available
from benchmarks.harness import best_of, duration, peak_megabytes, ratio, table
from tests.data import PUBLIC
from tests.service.harness import Client, Deployment

_OPTIONS = {"item_column": "StockCode", "quantity_column": "", "case": "keep"}  # what pandas does
_COPIES = 10
_PIECE_BYTES = 2**20


@contextmanager
def _api() -> Iterator[Deployment]:
    with Deployment("sqlite") as service:
        service.command("migrate")
        service.start_api()
        service.admin.upload("milk,tea\ntea\n")
        yield service


def _send(client: Client, path: Path, **options: str) -> dict[str, Any]:
    with path.open("rb") as file:
        body = iter(partial(file.read, _PIECE_BYTES), b"")
        dataset = client.post("/v1/datasets", content=body, params=options).raise_for_status().json()
    assert all(dataset["context"][role] for role in ("customer", "date", "amount", "segments"))
    return dataset


def _upload(client: Client, path: Path) -> tuple[int, int]:
    dataset = _send(client, path, **_OPTIONS)
    return dataset["transaction_count"], dataset["item_count"]


def _with_pandas(path: Path) -> "pd.Series":
    return pd.read_csv(path, dtype={"InvoiceNo": str}).groupby("InvoiceNo")["StockCode"].agg(list)


def _against_pandas(service: Deployment, name: str, path: Path) -> list[str]:
    ours, theirs = best_of(lambda: _upload(service.admin, path)), best_of(lambda: _with_pandas(path), 3, 3)
    assert ours.answer == (len(theirs.answer), theirs.answer.explode().nunique())
    speed = ratio(theirs.seconds / ours.seconds)
    return [name, duration(ours.seconds), duration(theirs.seconds), speed]


def _peak_and_idle(service: Deployment, path: Path) -> tuple[float, float]:
    """Megabytes, of the API and its parser together."""
    processes = [service.api, *service.api.children()]
    idle = sum(process.memory_info().rss for process in processes) / 1e6
    peaks = {}
    # The parser may be replaced as soon as it is done, so its peak is read as it goes.
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(_upload, service.admin, path)
        while not wait([upload], 0.01).done or not peaks:
            with suppress(OSError, IndexError):
                peaks |= {process.pid: peak_megabytes(process.pid) for process in processes}
        upload.result()
    return sum(peaks.values()), idle


def _repeat_orders(source: Path, target: Path) -> None:
    """The same lines again and again, each time under new invoice numbers."""
    header, _, lines = source.read_bytes().removesuffix(b"\n").partition(b"\n")
    with target.open("wb") as file:
        file.write(header)
        for copy in range(_COPIES):
            file.write((b"\n" + lines).replace(b"\n", b"\n%d" % copy))


def main() -> None:
    if not is_available("Online Retail"):
        print("Skipped: Online Retail is absent. Set PUBLIC_DATA to a folder that holds it.")
        return
    packed = PUBLIC / FILES["Online Retail"][0]
    with TemporaryDirectory() as folder, _api() as service:
        plain, large = Path(folder, "retail.csv"), Path(folder, "large.csv")
        plain.write_bytes(gzip.decompress(packed.read_bytes()))
        _repeat_orders(plain, large)
        peak, idle = _peak_and_idle(service, plain)
        large_peak, _ = _peak_and_idle(service, large)
        table(
            "Online Retail, from upload to ready, with its context",
            ["File", "Itemsmith, over HTTP", "pandas", "Speed"],
            (_against_pandas(service, *file) for file in (("CSV", plain), ("CSV, gzip", packed))),
        )
        once, tenfold = (best_of(partial(_upload, service.admin, path), 3, 6) for path in (plain, large))
        assert tenfold.answer == (_COPIES * once.answer[0], once.answer[1])
        growth = ratio(tenfold.seconds / once.seconds)
        table(
            f"{_COPIES} times the lines",
            ["Once", f"{_COPIES} times", "Ratio"],
            [[duration(once.seconds), duration(tenfold.seconds), growth]],
        )
        sizes = {path.stat().st_size / 1e6: top for path, top in ((plain, peak), (large, large_peak))}
        table(
            f"Peak memory of the API and its parser, which idle at {idle:.0f} MB",
            ["File", "Peak", "Above idle", "Above idle / file"],
            (
                [
                    *(f"{megabytes:.0f} MB" for megabytes in (size, top, top - idle)),
                    ratio((top - idle) / size),
                ]
                for size, top in sizes.items()
            ),
        )


if __name__ == "__main__":
    main()
