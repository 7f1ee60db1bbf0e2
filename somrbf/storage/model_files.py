"""Models as folders of Parquet and JSON."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from somrbf.core.errors import InputError
from somrbf.storage.bundle import (
    FILE_NAME,
    DamagedError,
    open_bundle,
    read_manifest,
)
from somrbf.storage.folder import Folder
from somrbf.storage.versioned import Format

FORMAT_VERSION = 2
MANIFEST = "model.json"
_FORMAT = Format("somrbf-model", FORMAT_VERSION, MANIFEST, "model", "Restore it, or fit it again.")
# Where a run's folder keeps its model.
MODEL = "model"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to a folder of Parquet and JSON files, which later releases can open.

    A model that is already there stays whole until the new one is, and other files are left alone.

    Parameters
    ----------
    model : fitted estimator of somrbf, or TableModel
    path : str or path
        A folder, or an s3:// URL.

    Raises
    ------
    InputError
        If the model holds another library's object, or the folder holds another program's model.json.

    Examples
    --------
    >>> import os
    >>> from somrbf import RBFRegressor, save
    >>> save(RBFRegressor().fit([[0], [1], [2]], [0, 1, 4]), "square")
    >>> os.path.exists("square/model.json")
    True
    """
    if hasattr(model, "get_params"):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(model)
    folder = Folder.at(path)
    if folder.is_local and Path(folder.path).is_file():
        raise InputError(f"{folder} is a file, but a model needs a folder.")
    if (folder / MODEL).has(MANIFEST) and not folder.has(MANIFEST):
        raise InputError(f"{folder} holds a fit's model, which this one would hide. Choose another folder.")
    check_replaceable(folder)
    _FORMAT.write(folder, model)


def check_replaceable(folder: Folder) -> None:
    """Refuse a folder whose `model.json` is not ours."""
    with suppress(DamagedError):
        if not folder.has(MANIFEST) or read_manifest(folder, MANIFEST).get("format") == _FORMAT.name:
            return
    raise InputError(
        f"{folder / MANIFEST} is not a readable somrbf model. Remove it, or choose another folder."
    )


def remove_model(folder: Folder) -> None:
    with suppress(DamagedError):
        for leaf in open_bundle(folder, read_manifest(folder, MANIFEST)).leaves():
            if FILE_NAME.fullmatch(leaf["file"]):
                folder.remove(leaf["file"])
        folder.remove(MANIFEST)


def load(path: str | os.PathLike[str]) -> Any:
    """The model in a folder, or in a run's folder."""
    folder = Folder(Folder.at(path).url.removesuffix(f"/{MANIFEST}"))
    if not folder.has(MANIFEST) and (folder / MODEL).has(MANIFEST):
        folder /= MODEL
    if not folder.has(MANIFEST):
        raise InputError(f"{os.fspath(path)} is not a model: it has no {MANIFEST}.")
    return _FORMAT.read(folder)
