"""The real service on private servers, for tests and benchmarks."""

from tests.service.harness.client import Client, problem, until
from tests.service.harness.deployment import SETUPS, Deployment

__all__ = ["SETUPS", "Client", "Deployment", "problem", "until"]
