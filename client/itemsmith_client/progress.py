"""Progress bars, which appear only for a wait that is long enough to notice."""

import sys
from typing import Any

from tqdm import tqdm

_DELAY_SECONDS = 0.5


class Bars:
    def __init__(self, shown: bool | None) -> None:
        """By default they are shown on a terminal or in a notebook, and kept out of logs."""
        self.shown = bool(sys.stderr and sys.stderr.isatty()) or "ipykernel" in sys.modules
        if shown is not None:
            self.shown = shown

    def of_bytes(self, label: str, total: int | None = None) -> Any:
        return self._bar(label, total=total, unit="B", unit_scale=True)

    def of_fraction(self, label: str) -> Any:
        return self._bar(label, total=1, miniters=0, bar_format="{l_bar}{bar}| {elapsed}")

    def _bar(self, label: str, **style: Any) -> Any:
        return tqdm(desc=label, disable=not self.shown, delay=_DELAY_SECONDS, leave=False, **style)
