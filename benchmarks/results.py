"""The benchmark's records as tables and as a plot."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from timing import CORES, OURS

from somrbf.evaluation.scores import grouped
from somrbf.reports.document import number
from somrbf.reports.drawing import BLUE, GREY, ORANGE, RED

Record = dict[str, Any]
INTERFACES = ("estimator", "flow", "command")


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def _peers(race: Record) -> dict[str, Any]:
    peers = {name: runs for name, runs in race["contenders"].items() if name != OURS}
    return dict(sorted(peers.items(), key=lambda peer: peer[1][0]))


def _ratios(race: Record) -> list[float]:
    """The fastest peer's time over ours, for each count of cores; none without a peer."""
    by_cores = zip(race["contenders"][OURS], *_peers(race).values(), strict=True)
    return [min(peers)[0] / ours[0] for ours, *peers in by_cores if peers]


def _worst_first(races: list[Record]) -> list[Record]:
    return sorted(races, key=lambda race: min(_ratios(race), default=float("inf")))


def race_table(races: list[Record]) -> str:
    def cost(runs: list[list[float]]) -> str:
        return f"{number(runs[0][0], 2)} ({runs[0][1]:,.0f})"

    rows = []
    for race in _worst_first(races):
        ours = race["contenders"][OURS]
        rows.append(
            [
                race["work"],
                cost(ours),
                "; ".join(f"{name} {cost(runs)}" for name, runs in _peers(race).items()),
                ", ".join(f"**{number(ratio, 2)}**" for ratio in _ratios(race)),
                number(race["target"], 2) if race["target"] else "",
                f"{ours[0][0] / ours[1][0]:.2f}",
                race["note"],
            ]
        )
    return _table(["work", "somrbf, s (MB)", "peers, s (MB)", "ratios", "target", "speed-up", "note"], rows)


def interface_table(records: list[Record]) -> str:
    def cost(runs: list[Record]) -> str:
        seconds = ", ".join(number(run["seconds"], 2) for run in runs)
        return f"{seconds} ({runs[-1]['megabytes']:,.0f})" if runs else ""

    def gap(own: list[Record]) -> float:
        last = {run["interface"]: run["seconds"] for run in own}
        return last.get("command", 0) - last.get("estimator", 0)

    used = [each for each in INTERFACES if each in grouped(records, "interface")]
    rows = [
        [work, *(cost(grouped(own, "interface").get(each, [])) for each in used), number(gap(own), 2)]
        for work, own in sorted(grouped(records, "work").items(), key=lambda item: -gap(item[1]))
    ]
    return _table(["work", *used, "gap"], rows)


def plot(races: list[Record], file: Path) -> None:
    races = [race for race in _worst_first(races) if _ratios(race)]
    names, (one, two) = [race["work"] for race in races], zip(*map(_ratios, races), strict=True)
    axes = (figure := Figure((9, 1 + 0.16 * len(races)), layout="constrained")).subplots()
    colours = [RED if ratio < (race["target"] or 1) else BLUE for race, ratio in zip(races, one, strict=True)]
    axes.barh(names, [ratio - 1 for ratio in one], left=1, color=colours)
    axes.plot(two, names, ".", color=ORANGE, label=f"on {CORES[1]} cores")
    axes.plot([race["target"] for race in races], names, "|", color="black", label="target")
    axes.axvline(1, color=GREY)
    axes.set(xscale="log", xlabel="the fastest peer's time over somrbf's", ylim=(-1, len(races)))
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.tick_params(axis="y", labelsize=8)
    axes.grid(axis="x", alpha=0.3)
    axes.legend(loc="lower right", title="bars: on one core")
    figure.savefig(file, dpi=100, metadata={"Software": None})
