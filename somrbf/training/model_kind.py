"""What each entry of the catalogue provides, and the one stage that scores them all."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from somrbf.core.arrays import Floats, Integers
from somrbf.core.plans import Call, Plan
from somrbf.core.predictor import Predictor, predict_with_std
from somrbf.evaluation.calibration import Calibration
from somrbf.evaluation.sample import HeldOut, Split
from somrbf.settings import ModelSettings


@dataclass(frozen=True)
class Problem:
    """A sample to fit, and how."""

    sample: Any  # A `Sample`, or a reference to one.
    settings: ModelSettings
    protocol: str
    seed: int
    alone: bool = False  # With no other sample to keep the workers busy, a fit may spread over them.


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    tuned: Floats | None = None  # As in `HeldOut`.
    curves: Floats | None = None
    calibrations: tuple[Calibration, ...] = ()  # Of the predictor's deviations, if it has calibrated itself.
    usual_stds: Floats | None = None  # For each target, its deviation for a row that is held out.
    far_rows: tuple[Integers, ...] = ()  # For each target, the training rows that lie far beyond the rest.


class ModelKind(ABC):
    """A model that the flows can fit by name."""

    can_be_saved: ClassVar[bool] = True

    @abstractmethod
    def plan(self, problem: Problem) -> Plan[Call]:
        """The stages that lead up to the fit, and then the call that gives a `Fitted`.

        That call's first argument is the `Split` of rows that its predictor reads.
        """

    @property
    def fits_tables(self) -> bool:
        return True

    @property
    def projects(self) -> bool:
        return False

    @property
    def heeded(self) -> set[str]:
        """The fields of `ModelSettings` that have an effect on it."""
        return set()

    def check_size(self, rows: int) -> None:  # noqa: B027 - most kinds take any size
        """Refuse, before any work, a fit that will not go into memory."""


def fit_and_score(fit: Callable[..., Fitted], rows: Split, *more: Any) -> HeldOut:
    """Fit a model, and predict the test rows. The model is not stored, which would take longer."""
    fitted = fit(rows, *more)
    predictions, stds = predict_with_std(fitted.predictor, rows.test)
    return HeldOut(
        predictions, fitted.tuned, stds if fitted.calibrations else None, fitted.curves, fitted.usual_stds
    )
