"""Run the benchmarks, and write their tables and plot. `run.py` starts this in the peers' environment."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from interfaces import interface_timings
from matplotlib.figure import Figure
from networks import network_races
from som import lookup_races, som_races
from tables import dimension_races, reading_races
from threadpoolctl import threadpool_info
from timing import OURS, run

from somrbf.evaluation.scores import grouped
from somrbf.reports.document import number
from somrbf.reports.drawing import BLUE, GREY, RED

RACES = {
    "som": som_races,
    "lookup": lookup_races,
    "networks": network_races,
    "dimension": dimension_races,
    "reading": reading_races,
}


def summarise(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A row for each race on one core, the worst ratio first."""
    rows = []
    for work, own in grouped(records, "work").items():
        by_cores = {
            cores: {each["contender"]: each for each in timed}
            for cores, timed in grouped(own, "cores").items()
        }
        ours = by_cores[1][OURS]
        peers = {
            cores: [each for name, each in timed.items() if name != OURS] for cores, timed in by_cores.items()
        }
        ratios = {
            cores: min(each["seconds"] for each in timed) / by_cores[cores][OURS]["seconds"]
            for cores, timed in peers.items()
            if timed
        }
        scaling = ours["seconds"] / by_cores[2][OURS]["seconds"] if 2 in by_cores else None
        rows.append(
            ours
            | {
                "work": work,
                "peers": sorted(peers[1], key=lambda each: each["seconds"]),
                "ratios": ratios,
                "scaling": scaling,
            }
        )
    return sorted(rows, key=lambda row: row["ratios"].get(1, float("inf")))


def table_of(rows: list[dict[str, Any]]) -> str:
    lines = [
        "| work | somrbf, s (MB) | peers, s (MB) | ratio | target | two cores: ratio, speed-up | note |",
        "|---" * 7 + "|",
    ]
    for row in rows:
        ours, *peers = (
            f"{number(each['seconds'], 2)} ({each['megabytes']:,.0f})" for each in (row, *row["peers"])
        )
        named = "; ".join(
            f"{each['contender']} {text}" for each, text in zip(row["peers"], peers, strict=True)
        )
        ratio = f"**{number(row['ratios'][1], 2)}**" if peers else ""
        two = f"{number(row['ratios'][2], 2)}, {row['scaling']:.2f}" if row["scaling"] else ""
        lines.append(
            f"| {row['work']} | {ours} | {named} | {ratio} | "
            f"{number(row['target'], 2) if row['target'] else ''} | {two} | {row['note']} |"
        )
    return "\n".join(lines)


def plot(rows: list[dict[str, Any]], file: Path) -> None:
    rows = [row for row in rows if row["peers"]]
    axes = (figure := Figure((9, 1 + 0.2 * len(rows)), layout="constrained")).subplots()
    ratios = [row["ratios"][1] for row in rows]
    colours = [RED if ratio < (row["target"] or 1) else BLUE for row, ratio in zip(rows, ratios, strict=True)]
    axes.barh([row["work"] for row in rows], [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.plot([row["target"] for row in rows], range(len(rows)), "|", color="black", label="target")
    axes.axvline(1, color=GREY)
    axes.set(xscale="log", xlabel="the fastest peer's time over somrbf's, on one core", ylim=(-1, len(rows)))
    axes.set_xticks([0.5, 1, 2, 5, 10, 20, 50], ["0.5", "1", "2", "5", "10", "20", "50"])
    axes.tick_params(axis="y", labelsize=8)
    axes.legend(loc="lower right")
    figure.savefig(file, dpi=100, metadata={"Software": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(RACES)} and interfaces; by default all")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("build/benchmarks"),
        help="where each group's latest results are kept",
    )
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for group in arguments.groups or [*RACES, "interfaces"]:
        print(f"Running {group}", file=sys.stderr)
        results = (
            list(interface_timings())
            if group == "interfaces"
            else [each for race in RACES[group]() for each in run(race)]
        )
        (arguments.out / f"{group}.json").write_text(json.dumps(results))
    kept = {file.stem: json.loads(file.read_text()) for file in arguments.out.glob("*.json")}
    print(
        "BLAS:",
        ", ".join(sorted({pool["architecture"] for pool in threadpool_info() if "architecture" in pool})),
        end="\n\n",
    )
    if rows := summarise([record for group in RACES for record in kept.get(group, [])]):
        print(table_of(rows))
        plot(rows, arguments.out / "performance.png")
    print("\n| work | seconds | peak MB |\n|---|---|---|")
    for work, (seconds, megabytes) in kept.get("interfaces", []):
        print(f"| {work} | {number(seconds)} | {f'{megabytes:,.0f}' if megabytes else ''} |")


if __name__ == "__main__":
    main()
