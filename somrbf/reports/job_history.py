"""How a job's models have fared, run by run."""

from typing import Any

import numpy as np
import pyarrow as pa

from somrbf.evaluation.calibration import COVERAGE
from somrbf.reports.document import Figure, Section, Table, number
from somrbf.reports.drawing import BLUE, GREY, ORANGE, RED, label, panels, with_unit

_MOST_RUNS, _MOST_LISTED = 500, 20
# For each measure, its panel's title and the label of its axis.
_PANELS = {
    "rmse": ("Error on new rows", "RMSE"),
    "bias": ("Bias", "measured − predicted"),
    "coverage": ("Coverage of the 90% intervals", "share of new rows"),
    "accuracy": ("Accuracy", "share of new rows"),
    "input_drift": ("Rows unlike those it learned from", "share of new rows"),
}
_SHARES = ("coverage", "accuracy", "stated_accuracy", "input_drift")


def _measures(records: list[dict[str, Any]]) -> list[str]:
    if any(each["accuracy"] is not None for each in records):
        return ["accuracy", "stated_accuracy", "input_drift"]
    return ["rmse", "stated_rmse", "bias", "coverage", "input_drift"]


def history_sections(history: pa.Table, units: dict[str, str]) -> list[Section]:
    records = history.to_pylist()
    if not any(each["rows"] or each["input_drift"] is not None for each in records):
        return []
    targets = dict.fromkeys(each["target"] for each in records if each["time"] == records[-1]["time"])
    plots = [
        _plot([each for each in records if each["target"] == name][-_MOST_RUNS:], units.get(name, ""))
        for name in targets
    ]
    return [Section("History", [*plots, _table(records[::-1][:_MOST_LISTED])])]


def _plot(records: list[dict[str, Any]], unit: str) -> Figure:
    from matplotlib import dates, ticker

    times = dates.date2num([each["time"] for each in records])

    def line(axes: Any, name: str, *style: str, **more: Any) -> None:
        values = np.array([each[name] for each in records], float)
        axes.plot(times[~np.isnan(values)], values[~np.isnan(values)], *style, **more)

    def draw(axes: Any, name: str) -> None:
        promotions = times[[bool(each["promoted"]) for each in records]]
        edge = axes.get_xaxis_transform()
        axes.plot(
            promotions, 0 * promotions, "^", color=ORANGE, transform=edge, clip_on=False, label="promotion"
        )
        for time in times[[bool(each["alarm"]) for each in records]]:
            axes.axvline(time, color=RED, alpha=0.35, linewidth=3, label="alarm")
        line(axes, name, ".-", color=BLUE, label="realised")
        if name in ("rmse", "accuracy"):
            line(axes, f"stated_{name}", "_--", color=GREY, label="stated")
            axes.set_ylim(bottom=0)
        elif name != "input_drift":
            axes.axhline(COVERAGE if name == "coverage" else 0, linestyle="--", color=GREY)
        if name in _SHARES:
            axes.set_ylim(-0.05, 1.05)
            axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        title, measure = _PANELS[name]
        measure = with_unit(measure, unit if name in ("rmse", "bias") else "")
        axes.set(title=title, ylabel=measure)
        axes.set_xlabel("run, in UTC", loc="left")

    caption = f"The predictions of {label(records[0]['target'], 80)} on the rows that were new at each run."
    return panels(
        caption,
        [name for name in _measures(records) if name in _PANELS],
        draw,
        size=(4.0, 2.2),
        main=True,
        sharex=True,
    )


def _table(records: list[dict[str, Any]]) -> Table:
    measures = _measures(records)

    def cells(record: dict[str, Any]) -> list[str]:
        figures = [
            "" if (value := record[name]) is None else f"{value:.0%}" if name in _SHARES else number(value)
            for name in measures
        ]
        counts = [str(record[name] or "") for name in ("set_aside", "promoted")]
        start = [
            f"{record['time']:%Y-%m-%d %H:%M}",
            record["target"],
            str(record["version"] or ""),
            f"{record['rows']:,}",
        ]
        return [*start, *figures, *counts, "alarm" if record["alarm"] else ""]

    header = [
        "run (UTC)",
        "target",
        "version",
        "new rows",
        *(name.replace("_", " ").replace("rmse", "RMSE") for name in measures),
        "set aside",
        "promoted",
        "",
    ]
    marks = [["bad" if each["alarm"] else ""] * len(header) for each in records]
    return Table("The latest runs.", header, list(map(cells, records)), marks, main=True)
