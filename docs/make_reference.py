"""Write commands.md from the settings. A test fails while the page is out of date."""

from pathlib import Path
from typing import Any

from somrbf.flows.cli import COMMANDS, RUN_HELP
from somrbf.flows.cli.options import help_for, spelled
from somrbf.reports.glossary import MODELS
from somrbf.settings import PRESETS, RetrainJob, ScoreJob, Settings, Timetable

PAGE = Path(__file__).with_name("commands.md")
SHARED = {
    "columns": "Choosing columns",
    "reading": "Reading a file",
    "running": "Running",
    "map": "The map",
    "networks": "The networks",
}
MODEL_ROWS = "\n".join(f"| `{name}` | {text} |" for name, text in MODELS.items())
INTRODUCTION = f"""# Commands

`python docs/make_reference.py` writes this page from the settings. An option is also a parameter of its
flow, and a key of a job in `somrbf.toml`, with `_` for `-`. A list takes commas, or the option several
times; a column's name may hold a comma too. Any other option may be given once. The exit status is 0 for
success, 2 for bad input, 130 after Ctrl-C and 1 for any other failure.

| model | what it is |
|---|---|
{MODEL_ROWS}

`--n-centres` sets the size of the smaller networks. `som-rbf-full` is `SOMRBFRegressor()`, and
[auto](auto.md) has a page. `oracle-rbf` is for studies only. `extra-trees`, `boosting` and any `module:Class`
are compared, never saved.

By default `compare` runs `rbf`, `som-rbf`, `svm-rbf`, `bsom-rbf`, `rbf-full`, `auto` and `mean`. Under the
`paper` protocol a network has no constant term, no smoothing and fixed widths; under `tuned` it has a
constant term and chooses width and smoothing on its training rows. Networks with every row a centre always
choose their smoothing.

## run

`somrbf run FLOW [options]`, `somrbf run JOB`. {RUN_HELP} See [operating](operating.md).
"""


def _table(kind: type[Settings], names: list[str], spell: Any = spelled) -> list[str]:
    shown = [name.upper() if name in kind.positional and spell is spelled else spell(name) for name in names]
    rows = [
        f"| `{each}` | {help_for(kind.model_fields[name])} |" for each, name in zip(shown, names, strict=True)
    ]
    return ["", "| setting | meaning |", "|---|---|", *rows] if rows else []


def _shown(value: Any) -> str:
    return "" if value is None else f"`{','.join(value) if isinstance(value, list) else value}`"


def reference() -> str:
    lines, shared = [INTRODUCTION.rstrip()], {}
    for name, command in COMMANDS.items():
        kind, sections = command.settings, command.settings.sections()
        usage = " ".join(["somrbf", name, *map(str.upper, kind.positional)])
        links = [
            f"[{SHARED[title].lower()}](#{SHARED[title].lower().replace(' ', '-')})"
            for title in sections
            if title in SHARED
        ]
        also = f" It also takes the options for {', '.join(links)}." if links else ""
        lines += [
            "",
            f"## {name}",
            "",
            f"`{usage}`. {kind.__doc__}{also}",
            *_table(kind, sections.get("main", [])),
        ]
        shared |= {title: (kind, names) for title, names in sections.items() if title in SHARED}
    for title, heading in SHARED.items():
        lines += ["", f"## {heading}", *_table(*shared[title])]
    lines += [
        "",
        "## Study presets",
        "",
        f"| setting | {' | '.join(PRESETS)} |",
        "|---" * (1 + len(PRESETS)) + "|",
    ]
    for name in dict.fromkeys(name for preset in PRESETS.values() for name in preset):
        lines.append(
            f"| `{spelled(name)}` | {' | '.join(_shown(preset.get(name)) for preset in PRESETS.values())} |"
        )
    lines += [
        "",
        "## Jobs",
        "",
        "Every job takes these keys, and the options of its flow.",
        *_table(Timetable, list(Timetable.model_fields), str),
    ]
    lines += [
        "",
        "A `retrain` job takes the options of `fit`, and this.",
        *_table(RetrainJob, ["fresh_rows"], str),
    ]
    lines += [
        "",
        "A `score` job takes the options for reading a file, and these.",
        *_table(ScoreJob, ScoreJob.sections()["main"], str),
    ]
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
