"""Run the benchmarks, and write their tables and plot. `run.py` starts this in the peers' environment."""

import argparse
import json
import sys
from pathlib import Path

from interfaces import interface_timings
from networks import fit_races, prediction_races
from projections import dimension_races, projection_races
from reading import reading_races
from regressors import regressor_races
from results import interface_table, plot, race_table
from som import lookup_races, som_races
from threadpoolctl import threadpool_info
from timing import run

RACES = {
    "som": som_races,
    "lookup": lookup_races,
    "dimension": dimension_races,
    "projections": projection_races,
    "fit": fit_races,
    "prediction": prediction_races,
    "regressors": regressor_races,
    "reading": reading_races,
}
GROUPS = (*RACES, "interfaces")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--out", type=Path, default="build/benchmarks", help="keeps each group's results")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    files = {group: arguments.out / f"{group}.json" for group in GROUPS}
    for group in arguments.groups or GROUPS:
        print(f"Running {group}", file=sys.stderr)
        records = map(run, RACES[group]()) if group in RACES else interface_timings()
        files[group].write_text(json.dumps(list(records)))

    kept = {group: json.loads(file.read_text()) for group, file in files.items() if file.exists()}
    print("BLAS:", *{pool["architecture"] for pool in threadpool_info() if "architecture" in pool})
    for group, records in kept.items():
        print(f"\n## {group}\n\n{race_table(records) if group in RACES else interface_table(records)}")
    if races := [race for group in RACES for race in kept.get(group, [])]:
        plot(races, arguments.out / "performance.png")


if __name__ == "__main__":
    main()
