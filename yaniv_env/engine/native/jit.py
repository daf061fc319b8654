"""How kernels are compiled and cached. With ``NUMBA_DISABLE_JIT=1`` they run as plain Python."""

import contextlib
import functools
import hashlib
import inspect
import multiprocessing
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_ENGINE = Path(__file__).parents[1]
_CONSTANTS = [
    _ENGINE.parent / name for name in ("actions.py", "cards.py", "layout.py", "rules/model.py")
]
_kernels: set[Any] = set()


def helper(function: F) -> F:
    """Compile a function that kernels call. It is cached as part of each of them."""
    return _for_kernels(function)


def inline(function: F) -> F:
    """A ``helper`` on the hot path, which must not cost a call."""
    return _for_kernels(function, forceinline=True)


def _for_kernels(function: F, **options: bool) -> F:
    """Python still gets the plain function, since an entry point for it is slow to compile."""
    if not numba.config.DISABLE_JIT:
        compiled = numba.njit(no_cpython_wrapper=True, **options, **_OPTIONS)(function)
        vars(function).update(compiled=compiled, _numba_type_=numba.typeof(compiled))
    return function


def kernel(function: F) -> F:
    """Compile a function that Python calls, cached on disk wherever a folder can be written.

    It may call helpers from its own folder and from the engine's, with their subfolders.
    """
    folder = _cache_folder(Path(inspect.getfile(function)).parent)
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder or ""
    try:
        compiled: F = numba.njit(cache=folder is not None, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    _kernels.add(compiled)
    return compiled


def sources(folder: Path) -> list[Path]:
    """Every file whose code or constants the kernels in ``folder`` may use."""
    return sorted({*folder.rglob("*.py"), *_ENGINE.rglob("*.py"), *_CONSTANTS})


@functools.cache
def _cache_folder(source: Path) -> str | None:
    """A writable folder named after every source that the kernels in ``source`` can reach.

    Numba looks only at a kernel's own file, so it would keep a caller whose callee has changed.
    """
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for path in sources(source):
        digest.update(path.read_bytes())
    # Numba's cache is pickled, so a shared temporary folder is no fallback.
    roots = [numba.config.CACHE_DIR, source / "__pycache__"]
    with contextlib.suppress(RuntimeError):  # The user has no home.
        roots.append(platformdirs.user_cache_dir("yaniv-env", appauthor=False))
    for root in roots:
        if not root or str(root).startswith("~"):
            continue
        folder = Path(root) / f"kernels-{digest.hexdigest()[:16]}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return str(folder)
    return None


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why the first use is slow."""

    said = False

    def on_start(self, compilation: Any) -> None:
        if self.said or compilation.data["dispatcher"] not in _kernels:
            return
        self.said = True
        if multiprocessing.parent_process() is None:
            later = "later starts reuse them" if _cache_folder(_ENGINE) else _NO_CACHE
            print(f"yaniv-env: compiling kernels for first use; {later}", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


_NO_CACHE = "set NUMBA_CACHE_DIR to a writable folder to keep them"
event.register("numba:compile", _Announcer())
