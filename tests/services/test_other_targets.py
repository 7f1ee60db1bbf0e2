"""From an exported auto model to plain C and to an FMU, with the tools that the manual names."""

import ctypes
import json
import platform
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose

from somrbf import export_onnx, load

pytestmark = pytest.mark.usefixtures("home")
ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".venv" / "export-tools"
ROWS = {"a": [0.5, -0.25, 3.0], "b": [0.75, np.nan, 0.5], "c": [1.0, 2.0, 1.5], "kind": ["x", "y", "x"]}
CODES = ROWS | {"kind": [0, 1, 0]}
OUTPUTS = ["prediction", "prediction_lower", "prediction_upper", "prediction_distance"]


@pytest.fixture(scope="module")
def model():
    return load(ROOT / "tests/fixtures/format-2/table-auto")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_plain_c(model):
    export_onnx(model, "model.onnx", consumer="c")
    run(
        TOOLS / "export/bin/emx-onnx-cgen",
        "compile",
        "model.onnx",
        "model.c",
        "--large-weight-threshold",
        "0",
    )
    run("gcc", "-shared", "-fPIC", "model.c", "-lm", "-o", "model.so")
    function, expected = ctypes.CDLL(str(Path("model.so").resolve())).model, model.columns(ROWS)
    for at in range(3):
        results = [ctypes.c_double() for _ in OUTPUTS]
        function(*map(ctypes.byref, [*(ctypes.c_double(values[at]) for values in CODES.values()), *results]))
        assert_allclose([each.value for each in results], [expected[name][at] for name in OUTPUTS], atol=1e-6)


def _provide_onnx_runtime(project):
    """onnx2fmu would download it. The library of the wheel serves, with conda-forge's headers."""
    script = project / "CMakeLists.txt"
    text = script.read_text()
    assert '"/tmp/onnxruntime"' in text and '"1.21.0"' in text
    # The headers of other versions than its own have warnings.
    script.write_text(text.replace('"/tmp/onnxruntime"', f'"{Path.cwd()}"').replace("-Werror", ""))
    (library,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    name = f"onnxruntime-linux-{platform.machine().replace('x86_64', 'x64')}-1.21.0"
    with tarfile.open(f"{name}.tgz", "w:gz", compresslevel=0) as archive:
        archive.add(TOOLS / "onnxruntime/include/onnxruntime/core/session", f"{name}/include")
        for ending in ("so", "so.1"):
            archive.add(library, f"{name}/lib/libonnxruntime.{ending}")


def test_an_fmu_that_fmpy_simulates(model, monkeypatch):
    export_onnx(model, "model.onnx", consumer="fmu")
    ports = {"inputs": [{"name": name} for name in ROWS], "outputs": [{"name": name} for name in OUTPUTS]}
    Path("fmu.json").write_text(json.dumps({"name": "kiln", "description": "", "FMIVersion": "2.0", **ports}))
    monkeypatch.setenv("PATH", str(TOOLS / "export/bin"), prepend=":")
    run("onnx2fmu", "generate", "model.onnx", "fmu.json", "project")
    _provide_onnx_runtime(Path("project"))
    run("onnx2fmu", "compile", "project", "fmu.json")
    starts = [str(each) for name, values in CODES.items() for each in (f"{name}_0", values[0])]
    run(
        "fmpy",
        "simulate",
        "kiln.fmu",
        "--stop-time",
        "1",
        "--output-file",
        "out.csv",
        "--start-values",
        *starts,
    )
    last = np.genfromtxt("out.csv", delimiter=",", names=True)[-1]
    assert_allclose(
        [last[f"{name}_0"] for name in OUTPUTS], [model.columns(ROWS)[name][0] for name in OUTPUTS], atol=1e-5
    )
