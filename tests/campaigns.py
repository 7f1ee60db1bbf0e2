"""A simulator that notes each of its calls, and can be held."""

from pathlib import Path

import psutil
from served import eventually

SPACE = """[inputs]
x = { low = 0, high = 1 }
kind = { choices = ["<b>a</b>", "b"] }
"""
SIMULATOR = """
import os, time
from pathlib import Path

HERE = Path(__file__).parent


def run(x, kind):
    if x > 0.8 and (HERE / "closed").exists():
        (HERE / "held").write_text(str(os.getpid()))
        time.sleep(600)
    with (HERE / "calls").open("a") as calls:
        print(x, file=calls)
    if x < 0.17 and not (HERE / "licence").exists():
        raise RuntimeError("no licence")
    return {"y": (x - 0.6) ** 2 + (kind == "b"), "cost": 3 * x}
"""


def write_problem(module):
    """The settings of a campaign. A process can import a module only once, so each test names its own."""
    Path("space.toml").write_text(SPACE)
    Path(f"{module}.py").write_text(SIMULATOR)
    return {"space": "space.toml", "simulator": f"{Path(module).absolute()}.py:run", "minimize": "y"}


def calls():
    return Path("calls").read_text().split()


def held_process():
    return psutil.Process(int(eventually(lambda: Path("held").exists() and Path("held").read_text())))
