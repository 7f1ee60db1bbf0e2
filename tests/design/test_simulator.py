"""One run of a simulator, and the file that keeps the runs."""

import math
import shlex
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from served import eventually, have_ended

from somrbf import InputError
from somrbf.core.cancellation import StoppedError
from somrbf.design.ledger import Ledger
from somrbf.design.simulator import Result, Simulator
from somrbf.design.space import Space, Variable
from somrbf.storage.folder import Folder

pytestmark = pytest.mark.usefixtures("home")
PYTHON = shlex.quote(sys.executable)
WITH_A_CHILD = """
import pathlib, subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
pathlib.Path("pid").write_text(str(child.pid))
child.wait()
"""


def command(script, words="", timeout=None, watch=()):
    Path("solve.py").write_text(script)
    return Simulator.of(None, f"{PYTHON} solve.py {words}", ["x", "kind"], watch, timeout)


def run(simulator, is_wanted=lambda: True, **inputs):
    return simulator.run({"x": 1.5, "kind": "a"} | inputs, Path("folder").absolute(), is_wanted)


def test_values_reach_a_command_as_arguments_and_as_a_file_and_no_shell_sees_them():
    script = """
import json, sys
inputs = json.load(open("inputs.json"))
same = sys.argv[1:] == ["--x=1.5", inputs["kind"]]
outputs = {"same": same, "y": 2 * inputs["x"], "note": "text", "bad": float("inf")}
json.dump(outputs, open("outputs.json", "w"))
"""
    outputs = run(command(script, "--x={x} {kind}"), kind="a b; touch made $(touch made) {x}").outputs
    assert math.isnan(outputs.pop("bad")) and outputs == {"same": 1, "y": 3}
    assert not list(Path().rglob("made"))


@pytest.mark.parametrize(
    ("script", "outputs", "failure"),
    [
        ("print('step 1'); print('{\"y\": 4}'); print('bye')", {"y": 4}, ""),
        ("print('step 1'); raise ValueError('no mesh')", {}, "Exit status 1. ValueError: no mesh"),
        ("import os; print('step 1', flush=True); os.abort()", {}, "Exit status 134"),
        ("print('step 1')", {}, "No JSON object"),
    ],
)
def test_a_run_ends_with_outputs_or_a_cause_and_keeps_what_it_printed(script, outputs, failure):
    result = run(command(script))
    assert result.outputs == outputs and "step 1" in result.log
    assert result.failure.startswith(failure) and bool(result.failure) == bool(failure)


def test_a_run_that_hangs_is_timed_out():
    assert run(command("import time; time.sleep(600)", timeout=0.3)).failure == "Timed out after 0.3 s."


def test_stopping_a_run_ends_its_children():
    children, pid = [], Path("folder/pid")

    def is_wanted():
        written = pid.read_text().split() if pid.exists() else []
        children.extend(psutil.Process(int(each)) for each in written)
        return not children

    with pytest.raises(StoppedError):
        run(command(WITH_A_CHILD), is_wanted)
    eventually(lambda: have_ended(children))


def test_an_edit_to_a_script_or_a_watched_file_changes_the_digest_and_a_time_limit_does_not():
    Path("mesh").write_text("coarse")
    first = command("1", watch=["mesh"])
    assert (
        command("1", timeout=5, watch=["mesh"]).digest == first.digest != command("2", watch=["mesh"]).digest
    )
    with pytest.raises(InputError, match="has changed since"):
        run(first)
    Path("mesh").write_text("fine")
    assert command("1", watch=["mesh"]).digest != first.digest


@pytest.mark.parametrize(
    ("words", "cause"),
    [("{knd}", 'Did you mean "kind"'), ("> log", "not run by a shell"), ("'open", "cannot be split")],
)
def test_a_wrong_command_is_refused_before_any_run(words, cause):
    with pytest.raises(InputError, match=cause):
        command("", words)


def test_the_ledger_reads_back_exactly_and_never_overwrites_other_runs():
    space, folder = Space((Variable("x", 0, 1), Variable.among("kind", ["=1+1", "b, c"]))), Folder.at("out")
    ledger = Ledger.open(folder, space, "first", ("y",))
    ledger.add(2, np.array([1 / 3, 0]), Result({"y": 1e-7 / 3, "-z": 2.0}))
    ledger.add(1, np.array([0.7, 1]), Result({"y": math.nan}))
    ledger.add(3, np.array([0.1, 1]), Result(failure='=said "no"'))
    written, again = Path("out/runs.csv").read_text(), Ledger.open(folder, space, "first", ("y",))
    assert again.runs().values.tolist() == [[0.7, 1], [1 / 3, 0], [0.1, 1]] and not again.notes
    assert again.runs().failed.tolist() == [True, False, True] and again.runs().outputs["y"][1] == 1e-7 / 3
    assert again.runs().outputs["-z"][1] == 2
    assert "'=1+1" in written and "'=said" in written

    assert Ledger.open(folder, space, "first", ("-z", "w")).runs().failed.all()

    other = Ledger.open(folder, space, "second", ())
    other.add(1, np.zeros(2), Result({"y": 1.0}))
    assert len(other.runs()) == 1
    assert [file.read_text() for file in Path("out").glob("runs-*.csv")] == [written]
    Path("out/runs.csv").write_text("mine\n1\n")
    with pytest.raises(InputError, match="not as a campaign writes it"):
        Ledger.open(folder, space, "second", ())


def test_a_function_may_return_a_bare_number():
    Path("bare.py").write_text("import numpy\ndef run(x, kind): return numpy.float32(2 * x)")
    assert run(Simulator.of("bare.py:run", None, ["x", "kind"], (), None)).outputs == {"result": 3}
