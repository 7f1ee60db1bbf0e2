"""What any release has stored keeps opening, and answers as it did."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import somrbf
from fixtures.make import answers
from numpy.testing import assert_allclose

from somrbf import load
from somrbf.jobs.registry import JobStore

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
    assert "unchanged, so version 2 stays" in somrbf("retrain", "kiln").stdout
    assert "back at version 1" in somrbf("rollback", "kiln").stdout
    assert "version 1 of the job" in somrbf("predict", "kiln", "kiln.csv").stderr


def test_a_stored_job_recognises_the_rows_that_it_has_learned_from(job, server):
    with Path("kiln.csv").open("a") as table:
        table.write("0.6,0.8,1.0,x,4.77\n")
    assert "Waiting: 1 fresh row" in somrbf("retrain", "kiln").stdout
