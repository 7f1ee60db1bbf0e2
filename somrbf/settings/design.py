"""The settings of the commands that choose runs and designs."""

import shlex
from os.path import isfile
from pathlib import Path
from typing import Any, Literal, Self

from somrbf.core.errors import InputError
from somrbf.settings.base import PATH, Positive, RunSettings, Settings, Texts, setting
from somrbf.settings.tables import ReadSettings, TableSettings

MOST_RUNS = 10_000
INPUTS, OUTPUTS = "inputs.json", "outputs.json"
_SPACE = "A TOML file that gives each input's range, choices, value or distribution."


def _optional_space(default: str) -> Any:
    return setting(None, f"{_SPACE} By default, {default}.", json_schema_extra=PATH)


def _constraints(example: str) -> Any:
    return setting([], f"A linear limit, as {example}. Repeatable.")


class GoalSettings(Settings):
    minimize: Texts = setting([], "A column to make small. Give two or three objectives to trade them off.")
    maximize: Texts = setting([], "A column to make large.")
    hit: Texts = setting([], 'A column and the value to bring it to, as "gap = 0.5".')
    constraint: Texts = _constraints('"cost <= 40" or "a + 2 * b <= 1"')

    def wishes(self) -> dict[str, list[str]]:
        return self.model_dump(include={*GoalSettings.model_fields, "target"})


class DesignSettings(RunSettings):
    """Write first runs that fill a space, or more runs between those of a table."""

    positional = ("space",)

    space: str = setting(..., _SPACE, json_schema_extra=PATH)
    runs: int | None = setting(
        None, "How many runs to add; by default 10 for each input.", ge=1, le=MOST_RUNS
    )
    out: str | None = setting(
        None,
        "A .csv, .tsv or .parquet file for the runs, besides design.csv in the run's folder.",
        json_schema_extra=PATH,
    )
    target: Texts = setting(
        [], 'An output to leave an empty column for; by default one named "result". Repeatable.'
    )
    constraint: Texts = _constraints('"a + b + c = 1"')
    extend: str | None = setting(
        None, "A table of earlier runs. Its rows come first.", json_schema_extra=PATH
    )


class SuggestSettings(RunSettings, ReadSettings, GoalSettings):
    """Propose the next runs, from a table of those so far."""

    positional = ("table",)

    table: str = setting(..., "The runs so far, in any format that fit reads.", json_schema_extra=PATH)
    query: str | None = setting(None, TableSettings.model_fields["query"].description or "")
    runs: int = setting(1, "How many runs to propose.", ge=1, le=100)
    space: str | None = _optional_space("the table's columns within their ranges")
    target: Texts = setting([], "Another output to predict. With no objective, the runs improve its model.")
    features: Texts = setting([], "Without --space, the input columns; by default all that are usable.")
    ignore: Texts = setting([], "Without --space, columns that are no inputs.")
    not_missing: Texts = setting([], "A value that looks like a code for a gap but was measured.")

    def of_table(self) -> TableSettings:
        return TableSettings(**self.model_dump(include=set(TableSettings.model_fields)))


class SavedModelSettings(Settings):
    positional = ("model",)

    model: str = setting(
        ..., "A model's folder, the folder of the run that holds it, or the name of a retrain job."
    )
    space: str | None = _optional_space("an input spans its training range")
    fix: Texts = setting([], 'An input and the value to hold it at, as "load = 1200". Repeatable.')

    def anchored(self, folder: Path) -> Self:
        """A job's name stays as it is."""
        place = folder / Path(self.model).expanduser()
        is_model = any((place / name).exists() for name in ("model", "model.json"))
        model = str(place) if is_model else self.model
        return super().anchored(folder).model_copy(update={"model": model})


class OptimizeSettings(RunSettings, GoalSettings, SavedModelSettings):
    """Find the best designs on a saved model, among those like its training rows."""

    positional = ("model",)

    designs: int | None = setting(None, "How many to give; by default 5, or 20 along a front.", ge=1, le=200)
    confidence: float = setting(
        0.5, "The least chance of keeping each constraint on an output.", ge=0.5, le=0.9999
    )
    anywhere: bool = setting(False, "Search all within the bounds, however unlike the training rows.")


class CampaignSettings(RunSettings, GoalSettings):
    """Design, simulate, fit and suggest in a loop, and save the runs and a model."""

    positional = ("space",)

    space: str = setting(..., _SPACE, json_schema_extra=PATH)
    simulator: str | None = setting(None, "A function, as file.py:name, from keywords to a dict of outputs.")
    command: str | None = setting(
        None,
        'A program in its place, as "solve --rate {rate}". It finds inputs.json, and writes outputs.json.',
    )
    budget: int = setting(..., "How many runs to make in all.", ge=1, le=MOST_RUNS)
    first_runs: int | None = setting(
        None, "The size of the first design; by default 2, and 2 for each input.", ge=1, le=MOST_RUNS
    )
    batch: int = setting(1, "Later runs to choose at once, so that they can go in parallel.", ge=1, le=100)
    target: Texts = setting([], "With no objective, an output whose model to improve; by default all.")
    timeout: Positive | None = setting(None, "Seconds after which a run is ended, and counts as failed.")
    watch: Texts = setting(
        [], "A file that the simulator reads, so that an edit to it counts too. Repeatable."
    )
    retry_failed: bool = setting(False, "Make the runs that failed earlier once more.")

    def anchored(self, folder: Path) -> Self:
        changes: dict[str, Any] = {"watch": [str(folder / name) for name in self.watch]}
        if self.command:
            changes["command"] = shlex.join(command_words(self.command, folder))
        return super().anchored(folder).model_copy(update=changes)


def command_words(command: str, folder: Path) -> list[str]:
    """With the folder's files as absolute paths, since a command runs in a folder of its own."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"--command cannot be split into words: {error}.") from None
    is_file = [isfile(folder / word) and word not in (INPUTS, OUTPUTS) for word in words]  # noqa: PTH113
    return [str(folder / word) if own else word for word, own in zip(words, is_file, strict=True)]


class SensitivitySettings(RunSettings, SavedModelSettings):
    """Find which inputs a saved model depends on, and what their scatter does."""

    constraint: Texts = _constraints('"stress <= 200", to give the probability of breaking')
    method: Literal["auto", "sobol", "shapley"] = setting(
        "auto", "auto takes Shapley effects if the inputs depend on each other, and else Sobol indices."
    )
