import httpx
import pytest
from itemsmith_client import Client


class Line(httpx.HTTPTransport):
    """The way to the real server. Each request takes the next of the `faults`, if there is one."""

    def __init__(self):
        super().__init__(verify=False)  # no TLS here, and loading the certificates takes longer than a test
        self.requests, self.faults = [], []

    def handle_request(self, request):
        self.requests.append(request)
        send = super().handle_request
        return self.faults.pop(0)(send, request) if self.faults else send(request)


@pytest.fixture
def line():
    return Line()


@pytest.fixture
def smith(embedded, embedded_client, line):
    with Client(embedded.url, embedded_client.key, transport=line, trust_env=False) as client:
        yield client
