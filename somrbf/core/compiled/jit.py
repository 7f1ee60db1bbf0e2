"""Compile loops with numba, once per version of their code."""

import os
from collections.abc import Callable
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
    compiled = numba.njit(**_OPTIONS)(function)
    if folder := _cache_folder(function.__module__):
        settings: Any = numba.config
        usual, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
        try:
            compiled.enable_caching()
        finally:
            settings.CACHE_DIR = usual
    return compiled


@cache
def _cache_folder(module: str) -> Path | None:
    """A folder per code digest: numba alone would miss an edit to a helper in another file."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("somrbf"))
    folder = root / "compiled" / code_digest(module)[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
