"""Rules about the source as a whole."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import somrbf
from somrbf.network.basis import FAMILIES
from somrbf.network.centres import METHODS
from somrbf.projection.embeddings import PROJECTIONS
from somrbf.projection.som import STARTS
from somrbf.settings import FLOW_SETTINGS, ModelSettings, Timetable

ROOT = Path(__file__).parents[1]


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [
        file.parent.relative_to(ROOT)
        for top in ("somrbf", "flows", "tasks")
        for file in (ROOT / top).rglob("__init__.py")
    ]
    assert set(listed) == {
        ".".join(("somrbf", *folder.parts)).replace("somrbf.somrbf", "somrbf") for folder in folders
    }


def test_type_checkers_are_shown_every_export():
    (branch,) = (node for node in ast.parse(Path(somrbf.__file__).read_bytes()).body if type(node) is ast.If)
    shown = {alias.asname: node.module for node in branch.body for alias in node.names}
    assert shown == {name: getattr(somrbf, name).__module__ for name in somrbf.__all__}


def test_the_settings_offer_every_choice_that_the_library_has():
    def choices(name, kind=ModelSettings):
        arguments = get_args(kind.model_fields[name].annotation)
        return set(get_args(arguments[0]) or arguments)

    assert choices("kernel") == set(FAMILIES)
    assert choices("centres") == set(METHODS)
    assert choices("projection") == set(PROJECTIONS)
    assert choices("init") == set(STARTS)
    assert choices("flow", Timetable) == set(FLOW_SETTINGS)


def test_a_code_digest_does_not_depend_on_what_has_been_imported():
    ask = "from somrbf.core.code_digests import code_digest; print(code_digest('somrbf.flows.study'))"
    digests = {
        subprocess.check_output([sys.executable, "-P", "-c", f"import {first}; {ask}"])
        for first in ("somrbf", "somrbf.flows, somrbf.tasks")
    }
    assert len(digests) == 1
