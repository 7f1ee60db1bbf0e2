"""The self-organising map, as a scikit-learn transformer."""

import math
from collections.abc import Sequence
from itertools import accumulate, islice, repeat
from operator import mul
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from somrbf.core.arrays import Floats, Integers
from somrbf.core.errors import InputError, check_choice, check_flag, check_number
from somrbf.core.memory import require_memory
from somrbf.projection.base import Projection
from somrbf.projection.batch import train_batch
from somrbf.projection.dimension import choose_dimensions
from somrbf.projection.embeddings import EMBEDDINGS
from somrbf.projection.lattice import TOPOLOGIES, Lattice
from somrbf.projection.neighbourhood import NEIGHBOURHOODS, neighbourhood_of
from somrbf.projection.nodes import Nodes
from somrbf.projection.online import train_online
from somrbf.projection.rows import has_gaps, subsample, validate_rows, with_means_in_gaps
from somrbf.projection.sampled import train_sampled
from somrbf.projection.som_plots import PlotsMixin
from somrbf.projection.start import extent, proportional_shape, prototypes_at, spread_lattice
from somrbf.projection.surface import Plane, Surface

ALGORITHMS = ("auto", "online", "batch", "sampled")
STARTS = ("random", *EMBEDDINGS)
NODES_PER_ROW = 10
RADIUS_PER_DIAGONAL = 0.1
MAX_DIMENSIONS = 12
_MAX_DEFAULT_NODES = 10_000
_MAX_DEFAULT_NUMBERS = 2_000_000  # nodes × columns
_DEFAULT_WORK = 2e10  # epochs × rows × nodes × columns
_DEFAULT_EPOCHS = (12, 60)
_MIN_DEFAULT_RADIUS = 3.0
_MIN_START_ROWS, _MAX_START_ROWS = 1000, 5000
_PLANE_NUMBERS = 500_000  # rows × columns
_OUTLINE_EPOCHS = 10
_OUTLINE_RADIUS = 2.5
_SHARE_WITH_NEIGHBOURS = 5 / 6
_LEARNING_RATE = 0.1
# The sampled rule's epochs, and its first and last radius for each node of a side. The last has a floor.
_SAMPLED_EPOCHS, _SAMPLED_RADII, _LEAST_SAMPLED_RADIUS = (14, 30), (0.6, 1 / 16), 0.4
_ROWS_PER_SAMPLED_EPOCH, _MOST_SAMPLED_NODES_PER_ROW = 600, 2


class SOM(PlotsMixin, Projection):
    """A self-organising map on a lattice of any dimension. Unless its size is given, it is over-complete.

    Parameters
    ----------
    shape : sequence of int or None
        The lattice's sides. None takes them from `n_dimensions` and `n_nodes`: equal sides for a random
        start, else in the proportions of the embedding.
    n_dimensions : int or None
        None takes the rows' intrinsic dimension, from 1 to 5.
    n_nodes : int or None
        Met as nearly as whole sides allow. None is ten to a row, up to 10,000; fewer beyond 200 columns.
    topology : {"rectangular", "hexagonal"}
        Hexagons need two dimensions. Every other row of them is half a step further on, in positions too.
    toroidal : bool
        Whether opposite edges are joined. Distances on the lattice are then chords of its circles.
    epochs : int or None
        Passes over the rows. None is 12 to 60, fewer for a larger job; 14 to 30 for the sampled rule.
    learning_rate : float
        γ of the online rule, above 0 and up to 1.
    radius : float or None
        The first ρ, in lattice steps. None is 0.1 × the lattice's diagonal, and 3 at least. A start that has
        unfolded the rows (any embedding but "pca") needs no ordering, so there it is 3. The sampled rule
        starts at 0.6 × a side.
    radius_decay : float or None
        Multiplies ρ after each epoch. None brings ρ to one step after five sixths of the epochs. The
        sampled rule ends at about a sixteenth of a side.
    neighbourhood : {"bubble", "gaussian"} or None
        All nodes nearer than ρ follow alike, or with a Gaussian weight of σ = ρ / 2, cut off at 3σ. None is
        "gaussian" for the sampled rule, and else "bubble".
    algorithm : {"auto", "online", "batch", "sampled"}
        Move the nodes after each row, or set them to their neighbourhoods' means after each epoch. "sampled"
        is the batch rule, on some of the rows and principal axes until its last epoch. "auto" takes it for a
        `shape` of two sides with at most two nodes to a row, unless another start, "bubble", a radius, its
        decay, a learning rate or `shuffle=False` is given. Otherwise it is "online".
    init : {"pca", "random", "isomap", "lle", "mds"} or array of shape (nodes, columns)
        The first prototypes: the lattice spread over an embedding, random rows, or as given, with `shape`.
    shuffle : bool
        Whether each online epoch takes the rows in a new order.
    interpolate : bool
        Whether `transform` gives a continuous position between the nodes, rather than the winner's.
    max_rows : int or None
        A larger table trains the map with a uniform subsample.
    random_state : int, RandomState or None
        Seeds the subsample, the start and the order of the rows.

    Attributes
    ----------
    prototypes_ : array of shape (nodes, columns)
        In the lattice's C order; float32 if X was.
    nodes_ : Nodes
        The lattice with its prototypes.
    shape_, n_dimensions_, algorithm_, epochs_, radius_, radius_decay_
        The settings that were used.

    References
    ----------
    P. Andras, "Function Approximation Using Combined Unsupervised and Supervised Learning", IEEE Trans.
    Neural Networks and Learning Systems 25(3), 2014.

    Examples
    --------
    >>> line = np.linspace(0, 1, 50)[:, None] * [1, 2]
    >>> som = SOM(shape=(20,), random_state=0).fit(line)
    >>> som.transform([[0, 0], [1, 2]]).tolist()
    [[0.0], [19.0]]
    """

    def __init__(
        self,
        shape: Sequence[int] | None = None,
        *,
        n_dimensions: int | None = None,
        n_nodes: int | None = None,
        topology: str = "rectangular",
        toroidal: bool = False,
        epochs: int | None = None,
        learning_rate: float = _LEARNING_RATE,
        radius: float | None = None,
        radius_decay: float | None = None,
        neighbourhood: str | None = None,
        algorithm: str = "auto",
        init: str | ArrayLike = "pca",
        shuffle: bool = True,
        interpolate: bool = False,
        max_rows: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.shape = shape
        self.n_dimensions = n_dimensions
        self.n_nodes = n_nodes
        self.topology = topology
        self.toroidal = toroidal
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.radius = radius
        self.radius_decay = radius_decay
        self.neighbourhood = neighbourhood
        self.algorithm = algorithm
        self.init = init
        self.shuffle = shuffle
        self.interpolate = interpolate
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train the map.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            float32 trains a float32 map. NaN is a gap, which is left out of the distance and of the update.
        y : ignored

        Returns
        -------
        self
        """
        self._check_settings()
        random = check_random_state(self.random_state)
        rows = validate_rows(X, self, dtype=[np.float64, np.float32], gaps=True)
        rows = subsample(rows, self.max_rows, random)
        self.algorithm_ = self._choose_algorithm(len(rows))
        shape, start = self._start(rows, random)
        self._choose_schedule(shape, rows)
        lattice = Lattice(shape, self.topology, bool(self.toroidal))
        prototypes = self._train(rows, start, lattice, random)
        self.nodes_, self.n_dimensions_ = (
            Nodes(shape, prototypes, self.topology, lattice.toroidal),
            len(shape),
        )
        return self

    @property
    def prototypes_(self) -> Floats:
        """The prototypes in the lattice's C order, of shape (nodes, columns)."""
        return self.nodes_.prototypes

    @property
    def surface_(self) -> Surface:
        """The surface through the prototypes, which gives continuous positions and distances."""
        return self.nodes_.surface

    @property
    def shape_(self) -> tuple[int, ...]:
        """The lattice's sides."""
        return self.nodes_.shape

    def transform(self, X: ArrayLike) -> Floats:
        """Give each row its winner's lattice position, or with `interpolate` a continuous one.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, n_dimensions_)
        """
        if self.interpolate:
            return super().transform(X)
        winners = self.winners(X)
        return self.nodes_.positions[winners]

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Find the points of the data space at lattice positions.

        Parameters
        ----------
        X : array-like of shape (rows, n_dimensions_)
            Positions, which may lie between the nodes or beyond the edges.

        Returns
        -------
        ndarray of shape (rows, columns)
        """
        check_is_fitted(self)
        positions = validate_rows(X)
        if positions.shape[1] != self.n_dimensions_:
            raise InputError(f"Positions need {self.n_dimensions_} columns, but have {positions.shape[1]}.")
        return self.nodes_.points_at(positions)

    def winners(self, X: ArrayLike) -> Integers:
        """Find each row's nearest node; of equally near nodes, the first.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
            Indices into `prototypes_`.
        """
        if not hasattr(self, "nodes_"):
            check_is_fitted(self, "nodes_")
        return self.nodes_.winners(self._new_rows(X, self.prototypes_.dtype, gaps=True))

    def fill_gaps(self, X: ArrayLike) -> Floats:
        """Replace each NaN by the value of the row's winner, which the row's other columns choose.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, columns)
        """
        return self._whole_rows(X).copy()

    def _whole_rows(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X, gaps=True)
        return self.nodes_.completed(rows) if has_gaps(rows) else rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def hit_counts(self, X: ArrayLike) -> Integers:
        """Count the rows that each node wins.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape `shape_`
        """
        return np.bincount(self.winners(X), minlength=len(self.prototypes_)).reshape(self.shape_)

    def u_matrix(self) -> Floats:
        """Measure each prototype's mean distance from its neighbours on the lattice.

        Returns
        -------
        ndarray of shape `shape_`
        """
        check_is_fitted(self)
        return self.nodes_.u_matrix()

    def _check_settings(self) -> None:
        if self.neighbourhood is not None:
            check_choice("neighbourhood", self.neighbourhood, NEIGHBOURHOODS)
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_number("learning_rate", self.learning_rate, above=0, at_most=1)
        optional: dict[str, dict[str, Any]] = {
            "n_dimensions": {"at_least": 1, "at_most": MAX_DIMENSIONS, "whole": True},
            "n_nodes": {"at_least": 1, "whole": True},
            "epochs": {"at_least": 0, "whole": True},
            "max_rows": {"at_least": 1, "whole": True},
            "radius": {"above": 0},
            "radius_decay": {"above": 0, "at_most": 1},
        }
        for name, bounds in optional.items():
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), **bounds)
        check_choice("topology", self.topology, TOPOLOGIES)
        check_flag("toroidal", self.toroidal)
        if self.toroidal and self.interpolate:
            raise InputError("Positions on a torus jump at its edges, so they cannot be interpolated.")
        check_flag("shuffle", self.shuffle)
        check_flag("interpolate", self.interpolate)
        if isinstance(self.init, str) or self.init is None:
            check_choice("init", self.init, STARTS)
        elif self.shape is None:
            raise InputError("init is an array of prototypes, so shape must say which lattice they lie on.")
        if self.shape is not None:
            self._check_shape(self.shape)

    def _check_shape(self, shape: Any) -> None:
        if not isinstance(shape, tuple | list | np.ndarray) or not 1 <= len(shape) <= MAX_DIMENSIONS:
            raise InputError(f"shape is {shape!r}, but must list 1 to {MAX_DIMENSIONS} sides, like (30, 20).")
        for side in shape:
            check_number("A side of shape", side, at_least=1, whole=True)
        if self.n_dimensions not in (None, len(shape)) or self.n_nodes not in (None, math.prod(shape)):
            raise InputError(f"shape is {shape!r}, which contradicts n_dimensions or n_nodes. Leave one out.")

    def _choose_algorithm(self, rows: int) -> str:
        if self.algorithm != "auto":
            return self.algorithm
        shape = () if self.shape is None else self.shape
        is_compact = len(shape) == 2 and math.prod(shape) <= _MOST_SAMPLED_NODES_PER_ROW * rows
        schedule = self.learning_rate, self.radius, self.radius_decay, self.shuffle
        is_free = schedule == (_LEARNING_RATE, None, None, True) and self.neighbourhood != "bubble"
        return "sampled" if is_compact and is_free and self._starts_on_plane else "online"

    @property
    def _starts_on_plane(self) -> bool:
        return isinstance(self.init, str) and self.init == "pca"

    def _train(
        self, rows: Floats, start: Floats | None, lattice: Lattice, random: np.random.RandomState
    ) -> Floats:
        radii = list(islice(accumulate(repeat(self.radius_decay_), mul, initial=self.radius_), self.epochs_))
        if start is None or (self.algorithm_ == "sampled" and radii):
            return train_sampled(rows, start, lattice, radii, self.neighbourhood or "gaussian", random)
        reaches = [neighbourhood_of(self.neighbourhood or "bubble", each, lattice) for each in radii]
        if self.algorithm_ == "batch":
            return train_batch(start, lattice, zip(repeat(rows), reaches), has_gaps(rows))
        order = random.permutation if self.shuffle else np.arange
        epochs = ((order(len(rows)), reach) for reach in reaches)
        return train_online(rows, start, lattice, epochs, self.learning_rate)

    def _start(self, rows: Floats, random: np.random.RandomState) -> tuple[tuple[int, ...], Floats | None]:
        """The lattice's shape and its first prototypes, unless the rule finds those sooner itself."""
        shape = () if self.shape is None else tuple(map(int, self.shape))
        is_hexagonal = self.topology == "hexagonal"
        is_left = bool(shape) and self.algorithm_ == "sampled" and self._starts_on_plane and self.epochs != 0
        rows = rows if is_left else with_means_in_gaps(rows)
        dimensions = len(shape) or choose_dimensions(rows, self.n_dimensions or (2 if is_hexagonal else None))
        if is_hexagonal and dimensions != 2:
            raise InputError(f"A hexagonal lattice has 2 dimensions, not {dimensions}.")
        if shape and self._closed(shape) != shape:
            raise InputError(
                f"shape is {shape}, but a torus needs sides of 3 or more, and hexagons an even second one."
            )
        usual = min(
            NODES_PER_ROW * len(rows), _MAX_DEFAULT_NODES, _MAX_DEFAULT_NUMBERS // rows.shape[1] + 100
        )
        nodes = math.prod(shape) if shape else int(self.n_nodes or usual)
        require_memory(8 * 8 * nodes * (rows.shape[1] + dimensions), "This map", "Use fewer nodes.")
        if is_left:
            return shape, None
        if not isinstance(self.init, str):
            return shape, self._given_start((nodes, rows.shape[1]), rows.dtype)
        if self.init == "random":
            shape = shape or self._closed(proportional_shape(np.ones(dimensions), nodes))
            return shape, rows[random.randint(len(rows), size=math.prod(shape))]
        # A plane needs fewer rows than an embedding that unfolds them.
        few = np.clip(_PLANE_NUMBERS // rows.shape[1], _MIN_START_ROWS, _MAX_START_ROWS)
        rows = subsample(rows, int(few) if self.init == "pca" else _MAX_START_ROWS, random)
        surface = EMBEDDINGS[self.init](dimensions, random_state=random).fit(rows).surface_
        embedded = surface.place(rows) if isinstance(surface, Plane) else surface.positions
        shape = shape or self._closed(proportional_shape(np.ptp(extent(embedded), axis=0), nodes))
        places = spread_lattice(shape, embedded)
        if isinstance(surface, Plane):
            return shape, surface.points_at(places).astype(rows.dtype)
        # The lattice takes the embedding's outline there, where a wide radius cannot pull folds together.
        decay = (_OUTLINE_RADIUS / _ordering_radius(shape)) ** (1 / (_OUTLINE_EPOCHS - 1))
        outline = SOM(shape, epochs=_OUTLINE_EPOCHS, radius_decay=decay, init=places, random_state=random)
        places = outline.fit(embedded).prototypes_
        return shape, prototypes_at(places, embedded, surface.points).astype(rows.dtype)

    def _closed(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The nearest shape whose edges can be joined, if they are to be."""
        if not self.toroidal:
            return shape
        sides = [max(side, 3) for side in shape]
        sides[-1] += sides[-1] % 2 * (self.topology == "hexagonal")
        return tuple(sides)

    def _given_start(self, needed: tuple[int, int], dtype: Any) -> Floats:
        try:
            start = validate_rows(self.init, dtype=dtype)
        except InputError as error:
            raise InputError(f"init is not an array of prototypes. {error}") from error
        if start.shape != needed:
            raise InputError(f"init has shape {start.shape}, but the map needs {needed}.")
        return start.copy()

    def _choose_schedule(self, shape: tuple[int, ...], rows: Floats) -> None:
        nodes, is_sampled = math.prod(shape), self.algorithm_ == "sampled"
        if is_sampled:
            epochs = np.clip(len(rows) / _ROWS_PER_SAMPLED_EPOCH, *_SAMPLED_EPOCHS)
            first, last = (share * nodes ** (1 / len(shape)) for share in _SAMPLED_RADII)
            last = math.hypot(last, _LEAST_SAMPLED_RADIUS)
        else:
            epochs = np.clip(_DEFAULT_WORK / (rows.size * nodes), *_DEFAULT_EPOCHS)
            first, last = _ordering_radius(shape), 1
        unfolded = isinstance(self.init, str) and self.init not in ("random", "pca")
        self.epochs_ = int(epochs if self.epochs is None else self.epochs)
        self.radius_ = float(self.radius or (_MIN_DEFAULT_RADIUS if unfolded else first))
        steps = self.epochs_ - 1 if is_sampled else _SHARE_WITH_NEIGHBOURS * self.epochs_
        self.radius_decay_ = float(self.radius_decay or max(self.radius_ / last, 1) ** (-1 / max(1, steps)))


def _ordering_radius(shape: tuple[int, ...]) -> float:
    return max(RADIUS_PER_DIAGONAL * math.hypot(*(side - 1 for side in shape)), _MIN_DEFAULT_RADIUS)
