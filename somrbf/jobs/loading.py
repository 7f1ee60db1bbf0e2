"""Opening a model by its folder, or by the name of its job."""

import os
from pathlib import Path
from typing import Any

from somrbf.jobs.config import JOB_NAME
from somrbf.storage import model_files


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` or `somrbf fit` wrote. No code in the files is run.

    Parameters
    ----------
    path : str or path
        The model's folder or s3:// URL, or that of the run that holds it. Where there is no such
        model, the name of a retrain job gives its current one.

    Returns
    -------
    estimator or TableModel
        The estimator that was saved, or the `TableModel` of a fit.

    Raises
    ------
    InputError
        If there is no model, or it is damaged, or it has a later release's format.

    Examples
    --------
    >>> from somrbf import RBFRegressor, load, save
    >>> save(RBFRegressor("cubic").fit([[0], [1], [2]], [1, 3, 5]), "line")
    >>> load("line").predict([[3]]).round(6)
    array([7.])
    """
    places = (Path(path, *inner, model_files.MANIFEST) for inner in ([], [model_files.MODEL]))
    if isinstance(path, str) and JOB_NAME.fullmatch(path) and not any(map(Path.exists, places)):
        from somrbf.jobs.registry import JobStore, find_model

        if JobStore(path).state().lineage:
            return find_model(path)[0]
    return model_files.load(path)
