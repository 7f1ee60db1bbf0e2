"""A fitted function, brought up to date by another that was fitted to its latest misses."""

from dataclasses import dataclass, replace

from somrbf.core.arrays import Floats
from somrbf.core.predictor import Predictor, predict_with_std
from somrbf.evaluation.calibration import Calibration
from somrbf.model.table_model import TableModel


@dataclass(frozen=True)
class Corrected:
    inner: Predictor
    correction: Predictor

    def predict(self, X: Floats) -> Floats:
        return self.inner.predict(X) + self.correction.predict(X)

    def gradient(self, X: Floats) -> Floats:
        return self.inner.gradient(X) + self.correction.gradient(X)

    def predict_with_std(self, X: Floats) -> tuple[Floats, Floats]:
        values, stds = predict_with_std(self.inner, X)
        return values + self.correction.predict(X), stds


def uncorrected(model: TableModel) -> TableModel:
    return (
        replace(model, predictor=model.predictor.inner) if isinstance(model.predictor, Corrected) else model
    )


@dataclass(frozen=True)
class Tracking:
    """What a job changes about a model without refitting it."""

    correction: Predictor | None
    calibrations: tuple[Calibration, ...]

    def applied_to(self, model: TableModel) -> TableModel:
        inner = uncorrected(model).predictor
        predictor = Corrected(inner, self.correction) if self.correction else inner
        return replace(model, predictor=predictor, calibrations=self.calibrations)
