"""Where the cache, the runs and the jobs' models live."""

import os
from pathlib import Path

CONFIG_NAME = "somrbf.toml"


def config_file() -> Path | None:
    """The nearest somrbf.toml, in the working directory or above it."""
    candidates = (folder / CONFIG_NAME for folder in (Path.cwd(), *Path.cwd().parents))
    return next((file for file in candidates if file.is_file()), None)


def workspace() -> Path:
    if home := os.environ.get("SOMRBF_HOME"):
        return Path(home).expanduser().absolute()
    config = config_file()
    return (config.parent if config else Path.cwd()) / "data" / "somrbf"


def running_folder() -> Path:
    """Where each live flow run holds a lease."""
    return workspace() / "running"
