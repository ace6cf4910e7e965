"""Where compiled kernels are kept.

Numba's own cache misses edits to a callee in another file, and needs a writable folder beside the source.
Ours is one folder a module, named by a hash of that module and of all that it imports from `mining`.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Self

import numba
import platformdirs
from numba.core.caching import _CacheLocator

_SOURCES = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (mining[\w.]*) import", re.MULTILINE)


@cache
def cache_folder() -> Path:
    """`ITEMSMITH_KERNEL_CACHE` or the user's cache folder; a private temporary one if that is read-only."""
    folder = Path(
        os.environ.get("ITEMSMITH_KERNEL_CACHE") or platformdirs.user_cache_path("itemsmith") / "kernels"
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return Path(tempfile.mkdtemp(prefix="itemsmith-kernels-"))
    return folder


@cache
def _fingerprint(path: Path) -> str:
    source = path.read_text(encoding="utf-8")
    imported = (_SOURCES / f"{module.replace('.', '/')}.py" for module in _IMPORT.findall(source))
    parts = [numba.__version__, source, *(_fingerprint(file) for file in imported if file.exists())]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


class Locator(_CacheLocator):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._py_file = file
        self._line = function.__code__.co_firstlineno
        self._stamp = _fingerprint(Path(file))

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Self:
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str(cache_folder() / f"{Path(self._py_file).stem}-{self._stamp}")

    def get_source_stamp(self) -> str:
        return self._stamp

    def get_disambiguator(self) -> str:
        return str(self._line)
