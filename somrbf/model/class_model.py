"""What `somrbf fit` saves for a target that holds classes."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.evaluation.calibration import COVERAGE
from somrbf.model.encoding import Encoded
from somrbf.model.extrapolation import with_stand_ins
from somrbf.model.table_model import DISTANCE, FLAG, PREDICTION, TableModel

PROBABILITY = "probability"


@dataclass(frozen=True, repr=False)
class ClassModel(TableModel):
    """A `TableModel` whose predictor gives the probability of each class."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The target's labels, in the order of `predict_proba`."""
        return self.encoding.classes

    def predict(self, table: Any) -> np.ndarray:
        """Choose each row's likeliest class.

        Parameters
        ----------
        table : table-like of shape (rows, columns)

        Returns
        -------
        labels : ndarray of str, of shape (rows,)
        """
        return np.array(self.classes, object)[self.predict_proba(table).argmax(axis=1)]

    def predict_proba(self, table: Any) -> Floats:
        """Estimate the probability of each class.

        Parameters
        ----------
        table : table-like of shape (rows, columns)

        Returns
        -------
        probabilities : ndarray of shape (rows, classes)
        """
        return self.chances(self.encode(table))

    def chances(self, encoded: Encoded) -> Floats:
        """The probabilities for encoded rows. An input that is unknown takes training rows' values in turn.

        Parameters
        ----------
        encoded : Encoded

        Returns
        -------
        probabilities : ndarray of shape (rows, classes)
        """
        if not len(encoded.values):
            return np.empty((0, len(self.classes)))
        chances = self.predictor.predict(encoded.values)
        rows, versions = with_stand_ins(self.encoding, encoded, self.known)
        if len(rows):
            chances[rows] = np.mean([self.predictor.predict(each) for each in versions], axis=0)
        return chances

    def columns(self, table: Any, gradient: bool = False, coverage: float = COVERAGE) -> dict[str, Any]:
        """The columns that `somrbf predict` adds.

        Parameters
        ----------
        table : table-like of shape (rows, columns)
        gradient : bool, default=False
            Whether to add each probability's slope along each numeric input.
        coverage : float
            Of no effect, since classes have no intervals.

        Returns
        -------
        columns : dict of str to array of shape (rows,)
        """
        encoded = self.encode(table)
        chances, distance = self.chances(encoded), self.known.distance(encoded.values)
        columns: dict[str, Any] = {PREDICTION: pa.array(self.classes).take(chances.argmax(axis=1))}
        columns |= {f"{PROBABILITY}_{name}": chances[:, at] for at, name in enumerate(self.classes)}
        columns[FLAG] = encoded.flags(distance > 1)
        if gradient:
            columns |= self._slopes(encoded.values, [f"_({name})" for name in self.classes])
        return columns | {DISTANCE: distance}

    def with_margins(self, encoded: Encoded, coverage: float) -> NoReturn:
        """Refuse, as `predict_interval` then does."""
        raise InputError(f"{self.targets[0]} holds classes, which have no intervals. Use predict_proba.")
