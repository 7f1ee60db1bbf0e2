"""Users' own samplers, functions and regressors, named as `module:name` or `file.py:name`."""

import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from somrbf.core.code_digests import code_digest, current_digest
from somrbf.core.errors import InputError


def is_plugin(name: str) -> bool:
    return ":" in name


def short_name(name: str) -> str:
    """A name without the folder of its file."""
    module, _, attribute = name.rpartition(":")
    return f"{Path(module).stem}:{attribute}" if module.endswith(".py") else name


@dataclass(frozen=True)
class Plugin:
    """A name with the digest of its code, so that an edit changes every cache key that holds it."""

    name: str
    digest: str = ""

    @classmethod
    def of(cls, name: str) -> "Plugin":
        if not is_plugin(name):
            return cls(name)
        cls(name).load()
        plugin = cls(name, current_digest(short_name(name).partition(":")[0]))
        plugin.load()
        return plugin

    def load(self) -> Any:
        place = Path(self.name.rpartition(":")[0])
        folder = str(place.absolute().parent if place.suffix == ".py" else Path.cwd())
        if folder not in sys.path:
            sys.path.append(folder)
        module_name, _, attribute = short_name(self.name).partition(":")
        try:
            module = import_module(module_name)
            found = getattr(module, attribute)
        except Exception as error:
            raise InputError(f"Cannot load {self.name}: {type(error).__name__}: {error}.") from error
        if not (file := getattr(module, "__file__", None)):
            raise InputError(f"The cache cannot tell when {self.name} changes. Move it to a file.")
        if place.suffix == ".py" and Path(file).resolve() != place.resolve():
            raise InputError(f"{place} has the name of another Python module. Rename the file.")
        if not callable(found):
            raise InputError(f"{self.name} is not a function or a class.")
        # Else a notebook or a Dask worker would store the old code's results under the new code's key.
        if self.digest and self.digest != code_digest(module_name):
            raise InputError(
                f"{self.name} or a library that it imports differs from what this process has loaded. "
                "Restart Python, or with --dask the workers."
            )
        return found

    def call(self, *arguments: Any) -> Any:
        function = self.load()
        try:
            return function(*arguments)
        except Exception as error:
            raise InputError(f"{self.name} raised {type(error).__name__}: {error}.") from error
