"""Time somrbf beside its peers, which are first installed into an environment of their own.

python3 benchmarks/run.py [GROUP ...] [--out FOLDER]
"""

import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENVIRONMENT = HERE.parent / ".venv-benchmarks"
PYTHON = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin") / "python"

if __name__ == "__main__":
    if not (installed := ENVIRONMENT / "installed").exists():
        venv.create(ENVIRONMENT, with_pip=True)
        pins = [
            "--constraint",
            HERE.parent / "requirements-dev.txt",
            "--requirement",
            HERE / "requirements.txt",
        ]
        subprocess.run(
            [PYTHON, "-m", "pip", "install", "--quiet", *pins, "--editable", f"{HERE.parent}[onnx]"],
            check=True,
        )
        installed.touch()
    sys.exit(subprocess.run([PYTHON, HERE / "suite.py", *sys.argv[1:]], check=False).returncode)
