"""Compile loops with numba, once per version of their code.

numba has no documented way to set the options below, or a cache folder for one function. They are used in
this file only, and pyproject.toml bounds numba's version.
"""

import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

from somrbf.core.code_digests import code_digest

# Loops work in arrays that their callers allocate, so they do without reference counts (`_nrt`).
# There is no fast-math: a loop rounds as its plain twin does, and so picks the same winners.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper into the loops that call it."""
    options: dict[str, Any] = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


def compiled_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a serial function that Python calls. It releases the GIL, so threads can share the work."""
    folder = _cache_folder(function.__module__)
    if folder is None:
        return numba.njit(**_OPTIONS)(function)
    # numba reads the setting as it decorates, and users' own functions must keep their usual folder.
    settings: Any = numba.config
    usual, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        settings.CACHE_DIR = usual


@cache
def _cache_folder(module: str) -> Path | None:
    """A folder per code digest: numba alone would miss an edit to a helper in another file."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("somrbf"))
    folder = root / "compiled" / code_digest(module)[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    if not os.access(folder, os.W_OK):
        return None
    for file in folder.glob("*/*.nb[ci]"):
        with suppress(OSError):
            if not _is_whole(file):
                file.unlink()
    return folder


def _is_whole(file: Path) -> bool:
    """A power cut can leave one of numba's pickles empty, short or zeroed, and numba would raise on it."""
    with file.open("rb") as content:
        size = content.seek(0, os.SEEK_END)
        content.seek(max(size - 1, 0))
        return content.read() == pickle.STOP
