"""What any release has stored keeps opening, and answers as it did."""

import inspect
import json
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from commands import printed_by
from fixtures.make import answers
from numpy.testing import assert_allclose

from somrbf import InputError, load
from somrbf.jobs.registry import JobStore
from somrbf.storage.stored_classes import STORED_CLASSES
from somrbf.storage.tree import nodes_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = sorted(file.parent for file in FIXTURES.rglob("answers.json"))


def name_of(folder):
    return folder.relative_to(FIXTURES).as_posix()


@pytest.mark.parametrize("folder", MODELS, ids=name_of)
def test_a_stored_model_answers_as_it_did(folder):
    then = json.loads((folder / "answers.json").read_text())
    now = answers(load(folder), then.pop("rows"))
    for name, values in then.items():
        if np.asarray(values).dtype.kind == "U":
            assert now[name] == values
        else:
            assert_allclose(now[name], values, rtol=1e-4, atol=1e-4, err_msg=name)


@pytest.fixture(scope="module")
def stored_fields():
    """By permanent name, the fields in the latest format that has the class, but for learned attributes."""
    fields = {}
    for folder in sorted(FIXTURES.glob("format-*")):
        found = defaultdict(set)
        for file in [*folder.rglob("model.json"), *folder.rglob("state.json")]:
            for node in nodes_of(json.loads(file.read_text())["value"]):
                found[node.get("object")] |= {name for name in node.get("fields", ()) if name[-1] != "_"}
        fields |= found
    return fields


@pytest.mark.parametrize("name", STORED_CLASSES)
def test_a_stored_class_has_the_fields_of_its_latest_fixture(name, stored_fields):
    stored = STORED_CLASSES[name]
    today = set(inspect.signature(stored.load()).parameters)
    assert {stored.renamed.get(field, field) for field in stored_fields[name]} == today


@pytest.fixture(params=sorted(FIXTURES.glob("format-*/job")), ids=name_of)
def job(request, home):
    """A project in the working directory, whose job has promoted two versions."""
    shutil.copytree(request.param / "jobs", home / "jobs")
    for name in ("somrbf.toml", "kiln.csv"):
        shutil.copy(request.param / name, name)
    return JobStore("kiln")


def test_a_stored_job_keeps_its_versions_and_knows_its_table(job, server):
    state = job.state()
    assert state.lineage == job.versions() == [1, 2] and list(state.errors) == ["1", "2"]
    assert len(state.spent) == 100
    assert "unchanged, so version 2 stays" in printed_by("retrain", "kiln")
    assert "back at version 1" in printed_by("rollback", "kiln")
    assert "version 1 of the job" in printed_by("predict", "kiln", "kiln.csv")


def test_a_stored_job_recognises_the_rows_that_it_has_learned_from(job, server):
    with Path("kiln.csv").open("a") as table:
        table.write("0.6,0.8,1.0,x,4.77" + ",100" * (",t\n" in Path("kiln.csv").read_text()) + "\n")
    assert "On 1 new row of y, version 2" in printed_by("retrain", "kiln")


def test_a_job_from_a_newer_format_is_refused(job):
    state = json.loads((job.path / "state.json").read_text())
    (job.path / "state.json").write_text(json.dumps(state | {"format_version": 99}))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        job.state()
