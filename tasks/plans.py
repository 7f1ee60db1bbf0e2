"""The calls that models' plans ask for, as cached tasks."""

from collections.abc import Callable
from functools import cache
from typing import Any

from somrbf.core.code_digests import code_digest
from somrbf.tasks.caching import Stage, stage
from somrbf.training import catalogue

# Now, while the files are those that were loaded. Each task is made only when it is first needed.
code_digest(catalogue.__name__)


@cache
def task_for(name: str, function: Callable[..., Any]) -> Stage:
    return stage(name)(function)
