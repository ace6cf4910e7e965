"""The real service, started once for each set-up and shared. Each test gets a workspace of its own."""

import os
from contextlib import ExitStack
from functools import cache

import pytest

from tests.service.harness import SETUPS, Deployment
from tests.service.harness.servers import missing_servers


def require(setup, *programs):
    if setup == "postgres" and (missing := missing_servers(*programs)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"not installed: {', '.join(missing)}")
    return setup


@pytest.fixture(scope="session")
def deployments():
    with ExitStack() as stack:
        yield cache(lambda setup: stack.enter_context(Deployment(require(setup))).start())


@pytest.fixture(params=SETUPS)
def service(request, deployments):
    """Runs the test on both set-ups."""
    return deployments(request.param)


@pytest.fixture
def client(service):
    return service.client()


@pytest.fixture(scope="session")
def embedded(deployments):
    """The SQLite set-up alone, for tests that the database and broker cannot affect."""
    return deployments("sqlite")


@pytest.fixture
def embedded_client(embedded):
    return embedded.client()
