"""All that the package exports or the manual shows has a numpydoc docstring, whose examples run."""

import dataclasses
import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpydoc.docscrape import NumpyDocString

import somrbf
from somrbf.analysis.sobol import SobolIndices
from somrbf.evaluation.significance import PairedTest
from somrbf.flows.runtime.run import Outcome
from somrbf.model.table_model import TableModel
from somrbf.projection.embeddings import EMBEDDINGS, make_projection
from somrbf.projection.quality import MapQuality
from somrbf.settings import FLOW_SETTINGS


def imported_in_the_manual():
    for page in (Path(__file__).parents[1] / "docs").glob("*.md"):
        for module, names in re.findall(r"^from (somrbf[\w.]*) import (.+)", page.read_text("utf-8"), re.M):
            yield from (getattr(import_module(module), name) for name in names.split(", "))


FLOWS = [getattr(import_module(f"somrbf.flows.{name}"), name) for name in FLOW_SETTINGS]
RESULTS = [MapQuality, Outcome, PairedTest, SobolIndices, TableModel]
EXPORTS = [getattr(somrbf, name) for name in somrbf.__all__]
SHOWN = [*EMBEDDINGS.values(), make_projection, *imported_in_the_manual()]
PUBLIC = {each.__name__: each for each in (*EXPORTS, *SHOWN, *RESULTS)}
# A flow may share its name with a function.
PUBLIC |= {f"flows.{each.__name__}": each for each in FLOWS}


def with_members(name):
    """A class comes with the public methods and properties that this package gives it."""
    yield pytest.param(PUBLIC[name], id=name)
    for attribute, member in inspect.getmembers(PUBLIC[name]) if inspect.isclass(PUBLIC[name]) else ():
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        if attribute[0] != "_" and inspect.isroutine(function) and is_ours(function):
            yield pytest.param(member, id=f"{name}.{attribute}")


def is_ours(function):
    return (getattr(function, "__module__", None) or "").startswith("somrbf.")


def names_in(entries):
    return [name.strip(" *") for entry in entries for name in entry.name.split(",")]


@pytest.mark.parametrize("public", [each for name in PUBLIC for each in with_members(name)])
def test_a_docstring_gives_parameters_returns_and_shapes(public):
    is_class = inspect.isclass(public)
    # `getdoc` lets a method inherit its docstring, which a class may not.
    text = inspect.cleandoc(public.__doc__ or "") if is_class else inspect.getdoc(public) or ""
    doc = NumpyDocString(text)
    assert "".join(doc["Summary"])
    if not callable(public) or (is_class and issubclass(public, Exception)):
        return
    signature = inspect.signature(public)
    entries = doc["Attributes" if dataclasses.is_dataclass(public) else "Parameters"]
    assert sorted(names_in(entries)) == sorted(set(signature.parameters) - {"self"})
    assert bool(doc["Returns"]) == (not is_class and signature.return_annotation is not None)
    for entry in (*doc["Parameters"], *doc["Attributes"], *doc["Returns"]):
        assert entry.type or entry.desc, f"{entry.name} has neither a type nor a description"
        assert "array" not in entry.type or "shape" in entry.type, f"{entry.name} has no shape"


@pytest.mark.parametrize("name", [name for name, each in PUBLIC.items() if each not in FLOWS + RESULTS])
def test_a_class_or_function_has_an_example_that_holds(name, home):
    public, runner = PUBLIC[name], doctest.DocTestRunner()
    for examples in doctest.DocTestFinder().find(public, extraglobs={"np": np}):
        runner.run(examples)
    assert not runner.failures
    assert runner.tries
