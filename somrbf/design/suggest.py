"""The next runs, for arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError, check_number
from somrbf.core.threads import single_thread
from somrbf.core.validation import draw_seed
from somrbf.design.domain import Domain
from somrbf.design.first_runs import exhausted
from somrbf.design.goal import Goal, Objective
from somrbf.design.next_runs import propose
from somrbf.design.runs import Runs
from somrbf.design.space import Space


def suggest(X: ArrayLike, y: ArrayLike, bounds: ArrayLike, n: int = 1, random_state: Any = 0) -> Floats:
    """Where to run next, to minimise y.

    Each run has the greatest expected improvement under `AutoRBFRegressor`, given the runs before it. Until
    five runs have finished, they fill the space instead.

    Parameters
    ----------
    X : array-like of shape (rows, columns)
        The runs so far. They may lie outside the bounds.
    y : array-like of shape (rows,)
        Their results, which may be noisy. NaN marks a run that is pending, and +inf one that failed.
    bounds : array-like of shape (columns, 2)
        The lowest and the highest value of each column.
    n : int, default=1
        How many runs to propose.
    random_state : int, RandomState or None, default=0
        Seeds the search.

    Returns
    -------
    runs : ndarray of shape (n, columns)

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (6, 2))
    >>> for _ in range(10):
    ...     y = ((X - [0.3, -0.5]) ** 2).sum(axis=1)
    ...     X = np.vstack([X, suggest(X, y, [(-1, 1), (-1, 1)])])
    >>> X[y.argmin()].round(1)
    array([ 0.3, -0.5])
    """
    check_number("n", n, at_least=1, at_most=1000, whole=True)
    space = Space.of_bounds(bounds)
    rows, results = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    rows = rows if rows.size else rows.reshape(0, len(space))
    if rows.shape[1:] != (len(space),) or results.shape not in ((len(rows),), (len(rows), 1)):
        raise InputError(
            f"X has the shape {rows.shape} and y {results.shape}, but these bounds need "
            f"(rows, {len(space)}) and (rows,)."
        )
    if not np.isfinite(rows).all() or (results == -np.inf).any():
        raise InputError("X must be finite. y may also be NaN for a pending run, or +inf for a failed one.")
    failed = np.isinf(results := results.ravel())
    runs = Runs(rows, {"y": np.where(failed, np.nan, results)}, failed)
    seed = draw_seed(random_state)
    with single_thread():
        chosen = propose(Domain(space), Goal((Objective("y"),), outputs=("y",)), runs, n, seed)
    if len(chosen) < n:
        raise exhausted()
    return chosen
