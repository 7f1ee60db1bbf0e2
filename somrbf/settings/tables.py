"""The settings of the commands that work on a user's table."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from somrbf.settings.base import PATH, Count, Names, RunSettings, Settings, Texts, setting, split
from somrbf.settings.models import MapSettings, ModelSettings

_QUERY = "The SQL that selects the rows, if the table is a database's URL."


class ReadSettings(Settings):
    heading = "reading"

    sheet: str | None = setting(None, "A workbook's sheet, by name or position.")
    missing: Texts = setting(
        [], "A word or number that marks a gap: -200, or HGT=99 for one column. Repeatable."
    )
    categories: Texts = setting([], "Columns that hold labels, although they look like numbers.")
    numbers: Texts = setting([], "Columns that hold numbers, although they look like labels.")
    decimal_mark: Literal["point", "comma"] | None = setting(
        None, "For numbers that could be read either way."
    )
    date_order: Literal["day-first", "month-first"] | None = setting(
        None, "For dates that could be read either way."
    )
    separator: str | None = setting(
        None, "A character, or tab, semicolon, pipe, comma or space; by default detected."
    )
    encoding: str | None = setting(None, "The text encoding; by default detected.")
    header: bool | None = setting(None, "Whether the first row holds names; by default detected.")
    skip_rows: int | None = setting(None, "Rows to skip above the table; by default detected.", ge=0)

    def read_options(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in ReadSettings.model_fields}
        return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}


class TableSettings(ReadSettings):
    """Show how a table is read: its columns, their kinds, and what would be set aside."""

    heading = "columns"
    positional = ("table",)

    table: str = setting(
        ...,
        "A table's file, such as CSV, Excel or Parquet; a folder or pattern; or a database's URL.",
        json_schema_extra=PATH,
    )
    query: str | None = setting(None, _QUERY)
    target: Texts = setting([], "A column to predict. Repeatable.")
    features: Texts = setting([], "The input columns; by default all that are usable.")
    ignore: Texts = setting([], "Columns to leave out.")
    not_missing: Texts = setting(
        [], "A value, or COLUMN=VALUE, that looks like a code for a gap but was measured."
    )
    group: str | None = setting(
        None, "A column of subjects or batches, each of which stays on one side of a split."
    )
    time: str | None = setting(None, "A column that orders the rows. Tests are then on later rows only.")
    ordered: bool | None = setting(
        None,
        "Whether the rows follow each other in time, so that tests are on later rows; by default detected.",
    )
    lags: Annotated[list[str], BeforeValidator(split)] = setting(
        [], "Earlier readings to add as inputs, in steps of the log: auto, or a list like 1,2,5-8,flow=12."
    )


class TableMapSettings(RunSettings, MapSettings, TableSettings):
    """Estimate a table's intrinsic dimension, map it, and draw the map."""

    shape: list[Count] = setting(
        [], "The SOM's sides, such as 20x15; by default to suit the table.", max_length=12
    )
    topology: Literal["rectangular", "hexagonal"] = setting("rectangular", "The shape of the SOM's cells.")
    toroidal: bool = setting(False, "Join the SOM's opposite edges.")
    clusters: int | None = setting(
        None, "How many clusters to cut the map into; by default chosen.", ge=1, le=100
    )
    neighbourhood: Literal["bubble", "gaussian"] = setting(
        "gaussian", "How strongly a winner's neighbours follow it."
    )

    algorithm: Literal["online", "batch", "sampled"] | None = setting(  # type: ignore[assignment]
        None, "The SOM's training rule; by default online, and sampled beyond 20,000 rows."
    )

    @field_validator("shape", mode="before")
    @classmethod
    def _split_sides(cls, value: Any) -> Any:
        parts = value if isinstance(value, list | tuple) else [value]
        return [side for part in parts for side in re.split("[x×,]", str(part).lower())]


class ValidationSettings(RunSettings, ModelSettings, TableSettings):
    target: Texts = setting(
        ..., 'The column to predict. Repeat it for several, or give a pattern: "stress_*".', min_length=1
    )
    folds: int = setting(5, "Folds of cross-validation.", ge=2, le=100)


class CompareSettings(ValidationSettings):
    """Find which model is really better on a table."""

    models: Names | None = setting(
        None, "Models by name, or any scikit-learn estimator as module:Class. The mean is always among them."
    )
    repetitions: int | None = setting(
        None, "Repeats of the folds; by default 3, and fewer for a large table.", ge=1, le=100
    )


class FitSettings(ValidationSettings):
    """Fit a model to a table, measure its held-out error, and save it."""

    model: str = setting("auto", "The model to fit, by name.")
    folds: int | None = setting(  # type: ignore[assignment]
        None, "Folds of cross-validation; by default 5, or 10 for up to 200 rows.", ge=2, le=100
    )

    @model_validator(mode="after")
    def _work_harder_than_a_comparison(self) -> Self:
        self.effort = self.effort or 2
        return self


class ScoringSettings(ReadSettings):
    model: str = setting(
        ..., "A model's folder, the folder of the fit that holds it, or the name of a retrain job."
    )
    gradient: bool = setting(False, "Add the prediction's slope along each numeric input, in its own units.")
    coverage: float = setting(0.9, "The share of new rows that the intervals hold.", gt=0, le=0.9999)


class PredictSettings(ScoringSettings):
    """Add a model's predictions, intervals and warnings to a table."""

    positional = ("model", "table")

    table: str = setting(..., "The rows to score, in any format that fit reads; - for standard input.")
    query: str | None = setting(None, _QUERY)
    out: str | None = setting(None, "A .csv, .tsv or .parquet file; by default CSV goes to standard output.")
