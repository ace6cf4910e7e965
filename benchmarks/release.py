"""The service as release 0.1.0 had it, to measure beside today's."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any, Self

from tests.service.harness import Deployment
from tests.service.harness.deployment import ROOT

_COMMIT = "f4ea15e"
_COMMAND = (sys.executable, "-P", "-m", "app")


def has_release() -> bool:
    """A shallow clone, or a copy without its history, has not."""
    return subprocess.run(["git", "cat-file", "-e", _COMMIT], cwd=ROOT, capture_output=True).returncode == 0


def unpack_release(folder: Path) -> None:
    archive = subprocess.run(["git", "archive", _COMMIT], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")


class Release(Deployment):
    """Its code comes from the repository's history, and its libraries are today's."""

    def start(self, separately: bool = False) -> Self:
        unpack_release(self.folder / "code")
        self.api = self.spawn("serve", "--port", self.port, program=_COMMAND)
        self.wait_until("/readyz")
        return self

    def environment(self, **settings: Any) -> dict[str, str]:
        return {**super().environment(**settings), "PYTHONPATH": str(self.folder / "code")}
