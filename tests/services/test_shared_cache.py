"""The cache, between commands that run at once and between versions of the code."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from commands import SOMRBF, options, record, result, somrbf
from pandas.testing import assert_frame_equal
from served import QUICK, QUICK_STUDY, alone, started

import somrbf as package
from somrbf import flows, tasks


def test_two_runs_with_temporary_servers_share_a_cache_that_is_being_pruned(tmp_path):
    place = {"cwd": tmp_path, "env": alone()}
    with ExitStack() as stack:
        command = [*SOMRBF, "study", *options(**QUICK_STUDY | {"repetitions": 8}), "--out"]
        runs = [stack.enter_context(started([*command, out], **place)) for out in "ab"]
        while any(run.poll() is None for run in runs):
            assert somrbf("cache", "prune", "--max-size", 0, **place).returncode == 0
        assert [run.returncode for run in runs] == [0, 0], [run.stderr.read() for run in runs]
    assert_frame_equal(result(tmp_path / "a"), result(tmp_path / "b"), check_exact=True)


def test_an_edit_to_a_jitted_helper_retrains_the_maps_and_one_to_a_report_does_not(server, home, tmp_path):
    copy = tmp_path / "code" / "somrbf"
    for module, place in [(package, copy), (flows, copy / "flows"), (tasks, copy / "tasks")]:
        shutil.copytree(Path(module.__file__).parent, place, dirs_exist_ok=True)
    env = os.environ | {"PYTHONPATH": str(copy.parent), "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}

    def study_after(file, old, new):
        source = (copy / file).read_text()
        assert old in source
        (copy / file).write_text(source.replace(old, new, 1))
        assert somrbf("study", *QUICK, "--out", "results", env=env).returncode == 0
        return {file.name for file in home.glob("cache/projection/*/prototypes-*")}

    first = study_after("reports/study.py", "", "")
    assert study_after("reports/study.py", "\n", "\n# An edit.\n") == first
    assert record("results")["tasks"]["computed"] == 1
    # Files are named by their content, so new names mean that the new code has run.
    weaker = study_after("projection/neighbourhood.py", "filled(squares, 1)", "filled(squares, 0.5)")
    assert len(weaker) == 2 * len(first) == 4
