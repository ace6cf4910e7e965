"""Where compiled kernels are kept.

Numba's own cache misses edits to a callee in another file, and needs a writable folder beside the source.
Ours is one folder a module, named by a hash of that module and of all that it imports from `mining`,
directly or through others.
"""

import ast
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, Self

import numba
import platformdirs
from numba.core.caching import FunctionCache, _CacheLocator

_SOURCES = Path(__file__).parents[2]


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


def _files_of(module: str) -> list[Path]:
    """None for a name that is not one of our modules. A package's stub lists what it loads lazily."""
    base = _SOURCES.joinpath(*module.split("."))
    candidates = base.with_name(f"{base.name}.py"), base / "__init__.py", base / "__init__.pyi"
    return [path for path in candidates if path.is_file()]


def _imports(tree: ast.AST, package: str) -> Iterator[Path]:
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _files_of(alias.name)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield from _files_of(f"{module}.{alias.name}") or _files_of(module)
        elif not isinstance(node, ast.expr):  # most nodes are within expressions, which hold no import
            yield from _imports(node, package)


@cache
def _parsed(path: Path) -> tuple[bytes, set[Path]]:
    """A hash of the module, and the files of ours that it imports."""
    source, package = path.read_bytes(), ".".join(path.relative_to(_SOURCES).parts[:-1])
    imported = {
        file for file in _imports(ast.parse(source), package) if file.is_relative_to(_SOURCES / "mining")
    }
    return hashlib.sha256(source).digest(), imported


@cache
def _fingerprint(path: Path) -> str:
    reached, waiting = {path}, [path]
    while waiting:
        new = _parsed(waiting.pop())[1] - reached
        reached |= new
        waiting += new
    digests = (_parsed(file)[0] for file in sorted(reached))
    return hashlib.sha256(b"".join([numba.__version__.encode(), *digests])).hexdigest()[:16]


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


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Saves time, and never stops a kernel from running."""

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a power cut can leave a file empty or cut short, and unpickling raises anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # a full disk
            super().save_overload(signature, compiled)
