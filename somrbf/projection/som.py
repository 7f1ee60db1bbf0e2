"""The self-organising map, as a scikit-learn transformer."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from somrbf.arrays import Floats, Integers
from somrbf.errors import InputError, check_choice, check_number
from somrbf.kernels.threads import single_thread
from somrbf.memory import require_memory
from somrbf.projection.neighbourhood import NEIGHBOURHOODS, Neighbourhood, lattice_positions, neighbourhood_of
from somrbf.projection.online import train_online
from somrbf.projection.tiles import find_winners, tile_nodes, to_tiles

NODES_PER_ROW = 10
RADIUS_PER_DIAGONAL = 0.1


class SOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A self-organising map on a lattice of any dimension."""

    def __init__(
        self,
        shape: Sequence[int] | None = None,
        *,
        epochs: int | None = None,
        learning_rate: float = 0.1,
        radius: float | None = None,
        radius_decay: float | None = None,
        neighbourhood: str = "bubble",
        algorithm: str = "online",
        init: str | ArrayLike = "pca",
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        self.shape = shape
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.radius = radius
        self.radius_decay = radius_decay
        self.neighbourhood = neighbourhood
        self.algorithm = algorithm
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        rows = validate_data(self, X, dtype=[np.float64, np.float32], order="C")
        check_choice("neighbourhood", self.neighbourhood, NEIGHBOURHOODS)
        check_number("learning_rate", self.learning_rate, above=0, at_most=1)
        random = check_random_state(self.random_state)
        side = math.ceil(math.sqrt(min(NODES_PER_ROW * len(rows), 10_000)))
        self.shape_ = tuple(self.shape or (side, side))
        require_memory(4 * math.prod(self.shape_) * rows[0].nbytes, "This map", "Use a smaller shape.")
        self.epochs_ = 50 if self.epochs is None else self.epochs
        self.radius_ = self.radius or RADIUS_PER_DIAGONAL * math.hypot(*(n - 1 for n in self.shape_))
        self.radius_decay_ = self.radius_decay or max(self.radius_, 1) ** (-1.2 / max(1, self.epochs_))
        start = self._start(rows, random)
        self.prototypes_ = train_online(
            rows, start, self.shape_, self._epochs(len(rows), random), self.learning_rate
        )
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=self.prototypes_.dtype, order="C", reset=False)
        return lattice_positions(self.shape_)[
            find_winners(rows, to_tiles(self.prototypes_, tile_nodes(self.shape_)))
        ]

    def _start(self, rows: Floats, random: np.random.RandomState) -> Floats:
        nodes = math.prod(self.shape_)
        if not isinstance(self.init, str):
            start = check_array(self.init, dtype=rows.dtype)
            if start.shape != (nodes, rows.shape[1]):
                raise InputError(f"init has shape {start.shape}, but the map needs {(nodes, rows.shape[1])}.")
            return start
        if self.init == "random":
            return rows[random.randint(len(rows), size=nodes)]
        with single_thread():
            pca = PCA(min(len(self.shape_), *rows.shape), random_state=0).fit(rows)
        unit = lattice_positions(self.shape_) / np.maximum(np.array(self.shape_) - 1, 1) * 2 - 1
        spread = math.sqrt(3) * np.sqrt(pca.explained_variance_)
        return pca.inverse_transform(unit[:, : len(spread)] * spread).astype(rows.dtype)

    def _epochs(self, rows: int, random: np.random.RandomState) -> Iterator[tuple[Integers, Neighbourhood]]:
        radius = self.radius_
        for _ in range(self.epochs_):
            order = random.permutation(rows) if self.shuffle else np.arange(rows)
            yield order, neighbourhood_of(self.neighbourhood, radius, self.shape_)
            radius *= self.radius_decay_
