"""Where the cache, the runs and the jobs' models live."""

import os
from pathlib import Path

CONFIG_NAME = "somrbf.toml"
PROJECT = "SOMRBF_PROJECT"


def project_folder() -> Path:
    """The working directory, or the one that a deployment's runs are to work in."""
    return Path(os.environ.get(PROJECT, "")).expanduser().absolute()


def config_file() -> Path | None:
    """The nearest somrbf.toml, in the project folder or above it."""
    candidates = (folder / CONFIG_NAME for folder in (project_folder(), *project_folder().parents))
    return next((file for file in candidates if file.is_file()), None)


def config_folder() -> Path:
    return file.parent if (file := config_file()) else project_folder()


def workspace() -> Path:
    if home := os.environ.get("SOMRBF_HOME"):
        return Path(home).expanduser().absolute()
    return config_folder() / "data" / "somrbf"


def running_folder() -> Path:
    """Where each live flow run holds a lease."""
    return workspace() / "running"
