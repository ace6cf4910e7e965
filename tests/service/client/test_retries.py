"""The client on a bad line to the real server."""

import httpx
import pytest
from itemsmith_client import Client, ItemsmithError, connection

from app.sample import ORDERS


def lose_the_answer(send, request):
    response = send(request)
    response.read()
    response.close()
    raise httpx.ReadError("reset")


def cut_the_answer(send, request):
    response = send(request)

    def half():
        yield response.read()[:100]
        raise httpx.RemoteProtocolError("closed early")

    return httpx.Response(response.status_code, headers=response.headers, content=half())


def refuse(send, request):
    raise httpx.ConnectError("refused")


def answer(status, **headers):
    return lambda send, request: httpx.Response(status, headers=headers, html="<h1>A proxy</h1>")


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Time passes only in the client's pauses."""
    taken = []

    class Clock:
        sleep = taken.append

        def monotonic():
            return sum(taken)

    monkeypatch.setattr(connection, "time", Clock)
    return taken


def test_lost_answers_make_nothing_twice(smith, line):
    def twice_lost(step):
        line.faults = [lose_the_answer, lose_the_answer]
        return step()

    upload = twice_lost(lambda: smith.stage(ORDERS))
    dataset = twice_lost(lambda: smith.upload(ORDERS))
    job = twice_lost(lambda: smith.run(dataset, "closed", top_k=3))
    listed = smith.uploads(), smith.datasets(), smith.jobs()
    assert [[each.id for each in kind] for kind in listed] == [[upload.id], [dataset.id], [job.id]]
    twice_lost(job.delete)
    with pytest.raises(ItemsmithError, match="not_found"):
        job.delete()


def test_a_rerun_of_a_script_with_its_own_keys_makes_nothing_twice(smith):
    def script():
        dataset = smith.upload(ORDERS, idempotency_key="monday")
        return dataset.id, smith.run(dataset, "closed", top_k=3, idempotency_key="monday").id

    assert script() == script()


def test_a_download_that_breaks_starts_again(smith, line, tmp_path):
    job = smith.run(smith.upload(ORDERS), "closed", top_k=30)
    whole = job.export(tmp_path / "whole.csv").read_bytes()
    line.faults = [cut_the_answer]
    assert job.export(tmp_path / "cut.csv").read_bytes() == whole
    assert not line.faults


def test_it_waits_as_long_as_a_busy_server_asks(smith, line, pauses):
    line.faults = [answer(429, **{"retry-after": "7"}), answer(502), refuse]
    assert smith.workspace()["role"] == "write"
    assert pauses[0] == 7
    assert 0 < pauses[1] <= pauses[2] <= 1


def test_an_outage_ends_in_an_error_sooner_if_the_server_never_answered(smith, line, pauses):
    for longest in 2, 300:
        line.faults, _ = [refuse] * 100, pauses.clear()
        with pytest.raises(ItemsmithError, match=r"No answer from http://127.*unreachable"):
            smith.workspace()
        assert longest / 3 < sum(pauses) <= longest
        line.faults = []
        smith.workspace()


@pytest.mark.parametrize("status", [200, 301, 404, 500])
def test_another_server_is_told_apart_and_not_asked_again(smith, line, status):
    line.faults = [answer(status)]
    with pytest.raises(ItemsmithError) as raised:
        smith.workspace()
    assert (raised.value.code, raised.value.status, len(line.requests)) == ("unexpected_answer", status, 1)


def test_settings_come_from_the_environment_and_bad_ones_are_named(embedded, embedded_client, monkeypatch):
    monkeypatch.setenv("ITEMSMITH_URL", f"{embedded.url}/v1/")
    monkeypatch.setenv("ITEMSMITH_API_KEY", f"{embedded_client.key}\n")
    with Client(trust_env=False) as smith:
        assert smith.workspace()["name"] == embedded_client.workspace
    with pytest.raises(ValueError, match="must start with http"):
        Client("127.0.0.1:8000")
    monkeypatch.delenv("ITEMSMITH_API_KEY")
    with pytest.raises(ValueError, match="ITEMSMITH_API_KEY"):
        Client()
