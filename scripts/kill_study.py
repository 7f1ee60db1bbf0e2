"""Kill a study at seeded random moments, and check that it ends with the numbers of an unbroken run.

Other options go to `somrbf study`.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from somrbf.flows.server.launcher import ensure_server

TABLES = ("scores", "predictions", "comparisons")


def start(home: Path, options: list[str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "somrbf.flows.cli", "study", "--out", str(home / "out"), *options]
    return subprocess.Popen(command, env=os.environ | {"SOMRBF_HOME": str(home)}, stdout=subprocess.DEVNULL)


def stored(home: Path) -> int:
    return sum(1 for _ in home.glob("cache/*/*/manifest.json"))


def main(scratch: Path, seed: int, kills: int, options: list[str]) -> None:
    ensure_server()
    unbroken, broken, chance = scratch / "unbroken", scratch / "broken", random.Random(seed)
    if start(unbroken, options).wait():
        sys.exit("The unbroken run failed.")
    total = stored(unbroken)
    # Moments are drawn by progress, since by the clock most would fall after the work is done.
    for number, moment in enumerate(sorted(chance.choices(range(1, total + 1), k=kills)), 1):
        run, target = start(broken, options), min(total, max(moment, stored(broken) + 1))
        while run.poll() is None and stored(broken) < target:
            time.sleep(0.05)
        time.sleep(chance.uniform(0, 0.1))
        if run.poll():
            sys.exit("A resumed run failed.")
        result = "Killed" if run.returncode is None else "Missed"
        print(f"{result} run {number} at {stored(broken)} of {total} results", flush=True)
        run.kill()
        run.wait()
    if start(broken, options).wait():
        sys.exit("The last run failed.")
    for name in TABLES:
        if len({(home / "out" / f"{name}.parquet").read_bytes() for home in (broken, unbroken)}) > 1:
            sys.exit(f"The {name} differ from those of the unbroken run.")
    print(f"The {', '.join(TABLES)} equal those of the unbroken run, byte for byte.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--fault-seed", type=int, default=0)
    parser.add_argument("--kills", type=int, default=20)
    chosen, rest = parser.parse_known_args()
    with TemporaryDirectory(prefix="somrbf-") as folder:
        main(Path(folder), chosen.fault_seed, chosen.kills, rest)
