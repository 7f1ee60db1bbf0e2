"""Calls a user's function in a process of its own: `python -m … NAME INPUTS OUTPUTS`."""

import json
import sys
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from somrbf.core.plugins import Plugin


def _plain(value: Any) -> Any:
    return value.item() if getattr(value, "size", None) == 1 else str(value)


if __name__ == "__main__":
    name, inputs, outputs = sys.argv[1:]
    result = Plugin(name).load()(**json.loads(Path(inputs).read_bytes()))
    if isinstance(result, Real):  # The run is paid for, so it is kept.
        result = {"result": result}
    if not isinstance(result, Mapping):
        sys.exit(f"{name} returned {type(result).__name__}, but must return a number or a dict of outputs.")
    Path(outputs).write_text(json.dumps({str(key): value for key, value in result.items()}, default=_plain))
