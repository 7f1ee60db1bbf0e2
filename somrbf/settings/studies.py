"""The settings of studies on generated data."""

from itertools import product
from math import prod
from typing import Any, Literal, Self

from pydantic import model_validator

from somrbf.core.errors import InputError, suggestion
from somrbf.settings.base import Count, Names, NotNegative, RunSettings, Texts, setting, split
from somrbf.settings.models import ModelSettings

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
            if name in axes or len(split(values)) < 2:
                raise InputError(f"Vary {name} once, over two values or more, as {name}=A,B.")
            axes[name] = split(values)
        if prod(map(len, axes.values())) > _MOST_POINTS:
            raise InputError(f"A sweep has at most {_MOST_POINTS} points. Vary fewer values.")
        grid = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
        studies = [
            StudySettings.validated(self.model_dump(exclude={"vary"}) | point).resolved() for point in grid
        ]
        return [({name: getattr(study, name) for name in axes}, study) for study in studies]
