"""Install somrbf as a user would, outside the checkout, and run its commands.

It checks the wheel, and then an install from git. It uses the Python that runs it, and the newest
dependencies.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "data" / "examples"
SMALL_STUDY = ["--repetitions", "2", "--nodes", "400", "--epochs", "20", "--rows", "200"]
SPACE, COOLEST = EXAMPLES / "heat_sink.toml", ["--minimize", "temperature"]
SIMULATOR = ["--simulator", f"{EXAMPLES / 'heat_sink.py'}:simulate"]
# What each prints. They run in this order, after the fit.
LATER_COMMANDS: list[tuple[str, list[object]]] = [
    ("Wrote fit.onnx", ["export", "fit", "--out", "fit.onnx"]),
    ("holds no training row", ["export", "fit", "--compact", 20, "--out", "compact"]),
    ("Model:", ["map", EXAMPLES / "sensors.csv", "--ignore", "concentration", "--out", "map"]),
    ("anomaly", ["predict", "map", EXAMPLES / "new_sensors.csv"]),
    ("Spread 12 runs", ["design", SPACE, "--runs", 12, "--out", "first.csv"]),
    ("The best temperature", ["campaign", SPACE, *SIMULATOR, *COOLEST, "--budget", 14, "--out", "sink"]),
    ("Proposed 1 run", ["suggest", "sink/runs.csv", "--space", SPACE, *COOLEST]),
    ("is predicted to be", ["optimize", "sink", *COOLEST]),
    ("temperature depends most on", ["sensitivity", "sink"]),
]


def run(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True).stdout


def expect(phrase: str, printed: str) -> None:
    if phrase not in printed:
        sys.exit(f"Expected {phrase!r} in: {printed}")


def files_in(folder: Path) -> dict[Path, int]:
    return {
        file: file.lstat().st_mtime_ns
        for file in folder.rglob("*")
        if not file.is_dir() and file.suffix != ".pyc"
    }


def set_writable(folder: Path, writable: bool) -> None:
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(path.stat().st_mode | 0o200 if writable else path.stat().st_mode & ~0o222)


def use(environment: Path, programs: Path) -> None:
    """Run the commands on a read-only install. The comparison of files also catches a superuser's writes."""
    somrbf, before = programs / "somrbf", files_in(environment)
    if strays := [
        path for name in ("flows", "tasks", "tests") for path in environment.glob(f"**/site-packages/{name}")
    ]:
        sys.exit(f"The install added {strays}")
    os.chdir(tempfile.mkdtemp(dir=environment.parent))
    set_writable(environment, False)
    try:
        expect("som-rbf", run(somrbf, "study", *SMALL_STUDY))
        expect(
            "auto predicts",
            run(somrbf, "fit", EXAMPLES / "sensors.csv", "--target", "concentration", "--out", "fit"),
        )
        expect("prediction_upper", run(somrbf, "predict", "fit", EXAMPLES / "new_sensors.csv"))
        for phrase, words in LATER_COMMANDS:
            expect(phrase, run(somrbf, *words))
        with subprocess.Popen([somrbf, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
            try:
                expect(
                    "study/default", next(line for line in server.stdout or () if line.startswith("Serving"))
                )
                expect(" 0 computed", run(somrbf, "run", "study", *SMALL_STUDY))
            finally:
                server.terminate()
    finally:
        set_writable(environment, True)
    if changed := files_in(environment).items() ^ before.items():
        sys.exit(f"Running changed the install: {sorted(changed)[:5]}")


def main() -> None:
    for name in [name for name in os.environ if name.startswith(("PREFECT_", "SOMRBF_", "PYTHONPATH"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        environment = Path(scratch, "environment")
        programs = environment / ("Scripts" if sys.platform == "win32" else "bin")
        pip = [programs / "python", "-m", "pip", "--quiet"]
        os.environ |= {"PREFECT_HOME": f"{scratch}/prefect", "NUMBA_CACHE_DIR": f"{scratch}/numba"}
        venv.create(environment, with_pip=True)
        # From a clone, so that the wheel holds what is committed and nothing left by an earlier build.
        run("git", "clone", "--quiet", ROOT, clone := Path(scratch, "clone"))
        run(*pip, "wheel", "--no-deps", "--wheel-dir", scratch, clone)
        # The wheel's extra stays installed for the second source.
        for source in (f"{next(Path(scratch).glob('somrbf-*.whl'))}[onnx]", f"git+{ROOT.as_uri()}"):
            run(*pip, "install", source)
            use(environment, programs)
            run(*pip, "uninstall", "--yes", "somrbf")
            print(f"{source} works on Python {sys.version.split()[0]}.", flush=True)
        os.chdir(ROOT)


if __name__ == "__main__":
    main()
