"""Importing large libraries without the garbage collector's searches."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For imports: what they create lasts until exit, and searching it would add a second to a start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
