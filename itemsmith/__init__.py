"""Starts the service.

Its packages `app`, `worker` and `migrations` have names that many projects use. So a wheel keeps them in a
private folder here, and only the service's own processes put that on their path.
"""

import sys
from pathlib import Path

_PRIVATE = Path(__file__).with_name("_service")


def put_service_first() -> None:
    sys.path.insert(0, str(_PRIVATE if _PRIVATE.is_dir() else Path(__file__).parents[1]))


def command_for(module: str) -> tuple[str, ...]:
    """Runs one of the service's modules in a new process, whatever the working folder holds."""
    return sys.executable, "-P", "-m", "itemsmith.child", module
