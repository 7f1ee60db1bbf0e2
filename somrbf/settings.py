"""Each setting, declared once. The command line, the Prefect form and the reference page come from here."""

from inspect import get_annotations
from itertools import product
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, ValidationError, model_validator

from somrbf.errors import InputError, suggestion


def _listed(value: Any) -> Any:
    return [str(each) for each in value] if isinstance(value, list | tuple) else [str(value)]


def _split(value: Any) -> Any:
    return list(
        dict.fromkeys(part.strip() for each in _listed(value) for part in each.split(",") if part.strip())
    )


Texts = Annotated[list[str], BeforeValidator(_listed)]
Names = Annotated[list[str], BeforeValidator(_split), Field(min_length=1)]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=0, le=1)]
Auto = Literal["auto"]
# Marks a setting that names a file or a folder, so that it can be made independent of the working directory.
PATH: Any = {"x-path": True}


def setting(default: Any, help: str, **constraints: Any) -> Any:
    return Field(default, description=help, **constraints)


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, defer_build=True, coerce_numbers_to_str=True
    )

    # The settings that the command line takes without a name.
    positional: ClassVar[tuple[str, ...]] = ()
    # The title of the settings that a class adds. Those of a class without one come first.
    heading: ClassVar[str]

    @classmethod
    def sections(cls) -> dict[str, list[str]]:
        sections: dict[str, list[str]] = {
            title: [] for title in ("main", "columns", "reading", "running", "map", "networks")
        }
        for name in cls.model_fields:
            owner = next(base for base in cls.__mro__ if name in get_annotations(base))
            sections["main" if name in cls.positional else vars(owner).get("heading", "main")].append(name)
        return {title: names for title, names in sections.items() if names}

    def anchored(self, folder: Path) -> Self:
        """With relative paths and users' modules taken from a folder, so that they mean the same anywhere."""
        changes: dict[str, Any] = {}
        for name, field in type(self).model_fields.items():
            if (value := getattr(self, name)) and field.json_schema_extra == PATH:
                changes[name] = value if "://" in value else str(folder / Path(value).expanduser())
            elif value and name in ("manifold", "functions", "models"):
                files = [_in_folder(each, folder) for each in _listed(value)]
                changes[name] = files if isinstance(value, list) else files[0]
        return self.model_copy(update=changes)

    @classmethod
    def checked(cls, values: dict[str, Any], spell: Any = str) -> Self:
        """The settings, or one line that names the first wrong one as `spell` writes it."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise InputError(explain(error, list(cls.model_fields), spell)) from None


def _in_folder(name: str, folder: Path) -> str:
    module, colon, attribute = name.rpartition(":")
    file = folder / f"{module.removesuffix('.py')}.py"
    return f"{file}:{attribute}" if colon and file.is_file() else name


def explain(error: ValidationError, known: list[str], spell: Any = str) -> str:
    first = error.errors()[0]
    if not first["loc"]:
        return str(first["ctx"]["error"])
    name = str(first["loc"][0])
    if first["type"] == "extra_forbidden":
        return f"{spell(name)} is not a setting. {suggestion(name, known)}"
    if first["type"] == "missing":
        return f"{spell(name)} is required."
    # A setting that takes one of several types fails once for each.
    reasons = [each["msg"].removeprefix("Input ") for each in error.errors() if each["loc"][0] == name]
    return f"{spell(name)} is {first['input']!r}, but {', or '.join(dict.fromkeys(reasons))}."


class RunSettings(Settings):
    heading = "running"

    out: str | None = setting(
        None,
        "The folder for the results; by default a new one in the workspace's runs/.",
        json_schema_extra=PATH,
    )
    seed: int = setting(0, "Seeds every random choice.", ge=0)
    workers: Count | None = setting(
        None, "Tasks to run at once; by default one per core. Results do not depend on it."
    )
    cache: str | None = setting(
        None,
        "A folder or s3:// URL for the cache; by default the workspace's cache/.",
        json_schema_extra=PATH,
    )
    dask: str | None = setting(
        None, "The address of a Dask scheduler to run the tasks on. Its workers must reach the cache."
    )


class MapSettings(Settings):
    heading = "map"

    projection: Literal["som", "pca", "mds", "isomap", "lle"] = setting("som", "What projects the rows.")
    dimensions: Count | Auto | None = setting(
        None, "Dimensions to project to; by default auto, the intrinsic dimension, and 2 for map."
    )
    nodes: Count | None = setting(None, "The SOM's nodes; by default ten to a row, up to 10,000.")
    epochs: Count | None = setting(
        None, "The SOM's passes over the rows; by default 12 to 60, fewer for a larger table."
    )
    learning_rate: Share = setting(0.1, "γ of the SOM's online rule.")
    radius: Positive | None = setting(
        None, "The first neighbourhood radius in lattice steps; by default a tenth of the diagonal."
    )
    radius_decay: Share | None = setting(
        None, "The factor on the radius after each epoch; by default to suit the epochs."
    )
    neighbourhood: Literal["bubble", "gaussian"] = setting(
        "bubble", "How strongly a winner's neighbours follow it."
    )
    algorithm: Literal["online", "batch"] = setting("online", "The SOM's training rule.")
    init: Literal["random", "pca", "mds", "isomap", "lle"] | None = setting(
        None, "The SOM's start: random rows, or an embedding; by default isomap."
    )
    interpolate: bool | None = setting(
        None, "Give rows a continuous position between the nodes, as by default, or the winner's."
    )
    float32: bool = setting(False, "Train the SOM in single precision.")
    max_rows: Count | None = setting(None, "Train the SOM on a uniform subsample of this many rows.")
    standardize: bool | None = setting(None, "Give each input column unit variance; the default for tables.")


class ModelSettings(MapSettings):
    heading = "networks"

    fade: Positive | None = setting(
        None, "The input noise σ. Projected models then fade to zero beyond 2σ from the manifold."
    )
    kernel: Literal[
        "gaussian", "multiquadric", "inverse_multiquadric", "thin_plate", "linear", "cubic", "quintic",
        "l1_exponential", "exponential", "matern32", "matern52",
    ] | None = setting(
        None, "The basis function; by default gaussian, and thin_plate for som-rbf-full."
    )  # fmt: skip
    order: int | None = setting(None, "The order of a spline kernel.", ge=0)
    degree: int | None = setting(
        None, "The polynomial's degree, −1 for none; by default the protocol's.", ge=-1
    )
    centres: Literal["random", "kmeans", "svm", "bsom"] = setting(
        "random", "How rbf, som-rbf and oracle-rbf choose centres."
    )
    n_centres: Count | Auto = setting(20, "Neurons in a network; auto finds the smallest sufficient count.")
    tolerance: Positive | None = setting(
        None, "The held-out mean squared error that is sufficient, for an auto count."
    )
    width: Positive | Literal["auto", "heuristic"] | None = setting(
        None, "The neurons' width; by default the protocol's."
    )
    smoothing: NotNegative | Auto | None = setting(None, "The penalty λ; by default the protocol's.")
    output: Literal["sum", "average"] = setting(
        "sum", "The plain sum of the neurons, or the weight-averaging form."
    )
    solver: Literal["direct", "gradient"] = setting(
        "direct", "Solve for the weights, or descend to them and plot the errors."
    )
    steps: Count = setting(1000, "Steps of gradient descent.")
    descent_rate: Positive | None = setting(
        None, "η of gradient descent; by default half the largest that converges."
    )
    effort: int | None = setting(
        None, "How hard the auto model works; by default 1 in a comparison and 2 in a fit.", ge=1, le=3
    )


PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "manifold": "double_swiss_roll",
        "functions": ["paper"],
        "rows": 1000,
        "test_rows": 200,
        "noise": 0.0,
        "models": ["rbf", "som-rbf", "svm-rbf", "bsom-rbf", "oracle-rbf"],
        "protocols": ["paper", "tuned"],
        "dimensions": 2,
        "nodes": 10_000,
        "epochs": 1000,
        "radius_decay": 0.99,
        "init": "random",
        "interpolate": False,
        "standardize": False,
    },
    "few-labels": {
        "manifold": "long_roll",
        "functions": ["roll_wave"],
        "rows": 4000,
        "labels": 40,
        "test_rows": 1000,
        "columns": 20,
        "noise": 0.05,
        "models": ["rbf-full", "som-rbf-full"],
        "protocols": ["tuned"],
    },
}


class StudySettings(RunSettings, ModelSettings):
    """Run the paper's experiment, or a variation of it, on generated data."""

    preset: Literal["paper", "few-labels"] = setting(
        "paper", "The ready-made study that fills in every setting left unset."
    )
    repetitions: int = setting(20, "Independent samples, each with its own map and centres.", ge=2, le=10_000)
    models: Names | None = setting(None, "The models to compare, besides the baselines zero and mean.")
    protocols: Names | None = setting(None, "paper (no constant term, fixed widths), tuned, or both.")
    functions: Names | None = setting(
        None, "Target functions by name, paper for its ten, or your own as module:name."
    )
    manifold: str | None = setting(
        None,
        "double_swiss_roll, swiss_roll, long_roll, s_curve, sphere, torus, curved, or your own as "
        "module:name.",
    )
    manifold_dimensions: int = setting(2, "The dimensions of the curved manifold.", ge=1, le=50)
    columns: Count | None = setting(None, "Turn the manifold into this many columns.")
    rows: Count | None = setting(None, "Training rows, labelled or not.")
    labels: Count | None = setting(None, "How many training rows have a target; by default all.")
    test_rows: Count | None = setting(None, "Test rows.")
    noise: NotNegative | None = setting(None, "The standard deviation of noise on the inputs.")
    target_noise: NotNegative = setting(0.0, "The standard deviation of noise on the training targets.")

    def resolved(self) -> Self:
        unset = {name: value for name, value in PRESETS[self.preset].items() if getattr(self, name) is None}
        full = self.model_copy(update=unset)
        if full.labels and full.rows and full.labels > full.rows:
            raise InputError(f"labels is {full.labels}, but there are only {full.rows} training rows.")
        return full


_MOST_POINTS = 200


class SweepSettings(StudySettings):
    """Repeat the study along one or more settings, and plot the curves."""

    vary: Texts = setting(
        ..., "A setting and its values, as n_centres=10,20,40. Repeat it for a grid.", min_length=1
    )

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        self.points()
        return self

    def points(self) -> list[tuple[dict[str, Any], StudySettings]]:
        """The varied values at each point of the grid, and the study there."""
        fixed = {*RunSettings.model_fields, "preset", "models", "protocols", "functions", "repetitions"}
        known = [name for name in StudySettings.model_fields if name not in fixed]
        axes = {}
        for text in self.vary:
            name, _, values = text.partition("=")
            name = name.strip().replace("-", "_")
            if name not in known:
                raise InputError(f'"{name}" cannot be varied. {suggestion(name, known)}')
            if name in axes or len(_split(values)) < 2:
                raise InputError(f"Vary {name} once, over two values or more, as {name}=A,B.")
            axes[name] = _split(values)
        grid = [
            dict(zip(axes, values, strict=True))
            for _, values in zip(range(_MOST_POINTS + 1), product(*axes.values()), strict=False)
        ]
        if len(grid) > _MOST_POINTS:
            raise InputError(f"A sweep has at most {_MOST_POINTS} points. Vary fewer values.")
        studies = [
            StudySettings.checked(self.model_dump(exclude={"vary"}) | point).resolved() for point in grid
        ]
        return [({name: getattr(study, name) for name in axes}, study) for study in studies]


class ReadSettings(Settings):
    heading = "reading"

    sheet: str | None = setting(None, "A workbook's sheet, by name or position.")
    missing: Texts = setting([], "A word or number that marks a gap, such as -200. Repeatable.")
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
        ..., "A Parquet, CSV, text or Excel file, or a folder or pattern of them.", json_schema_extra=PATH
    )
    target: Texts = setting([], "A column to predict. Repeatable.")
    features: Texts = setting([], "The input columns; by default all that are usable.")
    ignore: Texts = setting([], "Columns to leave out.")
    not_missing: Texts = setting([], "A value that looks like a code for a gap, but was measured.")
    group: str | None = setting(
        None, "A column of subjects or batches, each of which stays on one side of a split."
    )
    time: str | None = setting(None, "A column that orders the rows. Tests are then on later rows only.")


class TableMapSettings(RunSettings, MapSettings, TableSettings):
    """Estimate a table's intrinsic dimension, map it, and draw the map."""


class ValidationSettings(RunSettings, ModelSettings, TableSettings):
    target: Texts = setting(..., "The column to predict. Repeat it for several.", min_length=1)
    folds: int = setting(5, "Folds of cross-validation.", ge=2, le=100)


class CompareSettings(ValidationSettings):
    """Find which model is really better on a table."""

    models: Names | None = setting(
        None, "Models by name, or any scikit-learn regressor as module:Class. The mean is always among them."
    )
    repetitions: int | None = setting(
        None, "Repeats of the folds; by default 3, and fewer for a large table.", ge=1, le=100
    )


class FitSettings(ValidationSettings):
    """Fit a model to a table, measure its held-out error, and save it."""

    model: str = setting("auto", "The model to fit, by name.")

    @model_validator(mode="after")
    def _work_harder_than_a_comparison(self) -> Self:
        self.effort = self.effort or 2
        return self


class ScoringSettings(ReadSettings):
    model: str = setting(
        ..., "A model's folder, the folder of the fit that holds it, or the name of a retrain job."
    )
    gradient: bool = setting(False, "Add the prediction's slope along each numeric input, in its own units.")


class PredictSettings(ScoringSettings):
    """Add a model's predictions, 90% intervals and warnings to a table."""

    positional = ("model", "table")

    table: str = setting(..., "The rows to score, in any format that fit reads.")
    out: str | None = setting(None, "A .csv or .parquet file; by default CSV goes to standard output.")


class JobSettings(Settings):
    positional = ("job",)

    job: str = setting(..., "The name of a job in somrbf.toml.")


class RetrainSettings(JobSettings):
    """Challenge a job's model with its table's new rows, and promote a better one."""


class RollbackSettings(JobSettings):
    """Return a job to the model that it had before."""


class ScoreSettings(JobSettings):
    """Score the new and changed files in a job's folder."""


class RetrainJob(FitSettings):
    fresh_rows: int = setting(40, "The fewest new labelled rows that a challenge waits for.", ge=10)


class ScoreJob(ScoringSettings):
    folder: str = setting(..., "The folder, or pattern, of the files to score.", json_schema_extra=PATH)
    out: str = setting(..., "The folder for the scored files.", json_schema_extra=PATH)
    format: Literal["csv", "parquet"] = setting("csv", "The format of the scored files.")


class Timetable(Settings):
    flow: Literal["study", "sweep", "compare", "fit", "map", "retrain", "score"] = setting(
        ..., "What the job runs."
    )
    cron: str | None = setting(None, 'When to run, as a cron expression such as "0 2 * * *".')
    interval: float | None = setting(None, "Seconds between runs, in place of cron.", ge=10)
    timezone: str = setting("UTC", 'The time zone of the schedule, such as "Europe/London".')
    keep_runs: Count | None = setting(None, "How many of its folders in runs/ to keep; by default all.")
    notify: str | None = setting(
        None, 'A Prefect block to tell of failures and promotions, as "slack-webhook/alerts".'
    )


class ServeSettings(Settings):
    """Start a Prefect server with its UI, and run every flow and job as a deployment."""

    port: int = setting(4200, "The port on 127.0.0.1; 0 takes any free one.", ge=0, le=65_535)


class CacheSettings(Settings):
    """Show the cache's size by stage, or prune it."""

    positional = ("action",)

    action: Literal["list", "prune"] = setting(..., "What to do.")
    older_than: str | None = setting(
        None, "Prune results unused for this long, as 30d, 12h, 45m or 0s.", pattern=r"^\d+(\.\d+)?[dhms]?$"
    )
    max_size: ByteSize | None = setting(
        None, "Prune the longest unused results until the cache is this small, as 5GB."
    )
    cache: str | None = setting(None, "A folder or s3:// URL; by default the workspace's cache/.")


FLOW_SETTINGS: dict[str, type[Settings]] = {
    "study": StudySettings,
    "sweep": SweepSettings,
    "compare": CompareSettings,
    "fit": FitSettings,
    "map": TableMapSettings,
    "retrain": RetrainSettings,
    "score": ScoreSettings,
}
