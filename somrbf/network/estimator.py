"""The settings that the RBF regressor and classifier share, and their translation into stages."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError, check_choice, check_flag, check_number
from somrbf.core.scaling import Scaling
from somrbf.core.training_set import TrainingSet
from somrbf.core.validation import draw_seed
from somrbf.network.basis import Basis
from somrbf.network.blueprint import Blueprint, Centres
from somrbf.network.centre_count import CountSearch, search_centres
from somrbf.network.centres import METHODS, Placement, given_centres, place_centres
from somrbf.network.least_squares import Descent


@dataclass(frozen=True)
class CentrePlan:
    """All that centre selection depends on, besides the rows."""

    standardize: bool
    how: Placement | CountSearch | Floats

    def select(self, training: TrainingSet, scaling: Scaling) -> list[Centres]:
        if isinstance(self.how, Placement):
            return place_centres(training, self.how)
        if isinstance(self.how, CountSearch):
            return search_centres(training, self.how)
        if self.how.shape[1] != (columns := training.rows.shape[1]):
            raise InputError(f"centres has {self.how.shape[1]} columns, but the inputs have {columns}.")
        return given_centres(training, scaling.apply(self.how))


class RBFEstimator(BaseEstimator):
    def __init__(
        self,
        kernel: str = "gaussian",
        *,
        order: int | None = None,
        degree: int | None = None,
        centres: str | ArrayLike = "all",
        n_centres: int | str = 20,
        tolerance: float | None = None,
        width: Any = "auto",
        smoothing: Any = "auto",
        standardize: bool = True,
        output: str = "sum",
        solver: str = "direct",
        learning_rate: float | None = None,
        steps: int = 1000,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.order = order
        self.degree = degree
        self.centres = centres
        self.n_centres = n_centres
        self.tolerance = tolerance
        self.width = width
        self.smoothing = smoothing
        self.standardize = standardize
        self.output = output
        self.solver = solver
        self.learning_rate = learning_rate
        self.steps = steps
        self.random_state = random_state

    def blueprint(self) -> Blueprint:
        """Validate the settings of the fitting stage.

        Returns
        -------
        Blueprint
        """
        basis = Basis.of(self.kernel, self.order)
        degree = max(basis.needed_degree, 0) if self.degree is None else self.degree
        check_number(
            f"degree (for the {self.kernel} kernel)", degree, at_least=basis.needed_degree, whole=True
        )
        if isinstance(self.width, str):
            check_choice("width", self.width, ("auto", "heuristic"))
        else:
            check_number("width", self.width, at_least=1e-100, at_most=1e100)
        if isinstance(self.smoothing, str):
            check_choice("smoothing", self.smoothing, ("auto",))
        else:
            check_number("smoothing", self.smoothing, at_least=0)
        check_choice("output", self.output, ("sum", "average"))
        if self.output == "average" and basis.needed_degree >= 0:
            raise InputError(f'output="average" needs a kernel that is positive; {self.kernel} is not.')
        check_choice("solver", self.solver, ("direct", "gradient"))
        check_number("steps", self.steps, at_least=1, whole=True)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, above=0)
        descent = Descent(int(self.steps), self.learning_rate) if self.solver == "gradient" else None
        return Blueprint(basis, int(degree), self.width, self.smoothing, self.output == "average", descent)

    def centre_plan(self) -> CentrePlan:
        """Validate the settings of the centre selection stage.

        Returns
        -------
        CentrePlan
        """
        check_flag("standardize", self.standardize)
        return CentrePlan(bool(self.standardize), self._how_to_place())

    def _how_to_place(self) -> Placement | CountSearch | Floats:
        if not isinstance(self.centres, str):
            return check_array(self.centres, dtype=np.float64, input_name="centres")
        check_choice("centres", self.centres, ("all", *METHODS))
        if self.centres == "all":
            return Placement("all")
        blueprint = self.blueprint()
        seed = draw_seed(self.random_state)
        constant_term = self.centres == "svm" and blueprint.degree >= 0
        if self.n_centres == "auto":
            if self.tolerance is not None:
                check_number("tolerance", self.tolerance, above=0)
            return CountSearch(Placement(self.centres, 0, seed, constant_term), blueprint, self.tolerance)
        check_number("n_centres", self.n_centres, at_least=1, whole=True)
        return Placement(self.centres, int(self.n_centres), seed, constant_term)
