"""Writing a model as an ONNX file, once it has been seen to agree with Python."""

import os
from importlib.util import find_spec
from typing import Any, Literal

from somrbf.core.errors import InputError, check_choice
from somrbf.evaluation.calibration import COVERAGE, check_coverage
from somrbf.model.table_model import TableModel
from somrbf.storage.folder import Folder

_PRODUCER = b"\x12\x06somrbf"  # How an ONNX file of ours names its producer, in its first bytes.


def export_onnx(
    model: Any,
    path: str | os.PathLike[str],
    *,
    coverage: float = COVERAGE,
    consumer: Literal["runtime", "c", "fmu"] = "runtime",
) -> float:
    """Write a model as one ONNX file, which computes in float64 and needs no Python.

    The file holds the model's centres, which are often training rows. It needs the `onnx` extra.

    Parameters
    ----------
    model : fitted regressor or classifier of somrbf, or TableModel
        An estimator's input is "X", and its output "prediction". A `TableModel` has an input for each column.
        For classes, "prediction" is the likeliest one's place, and "probability" has a column for each.
    path : str or path
        A file, or an s3:// URL. Only an earlier export is replaced.
    coverage : float, default=0.9
        The share of new rows between "prediction_lower" and "prediction_upper", for a model with intervals.
    consumer : {"runtime", "c", "fmu"}, default="runtime"
        "c" takes one row, with labels as numbers and no loop, as emx-onnx-cgen needs. "fmu" is the same with
        float32 inputs and outputs, as onnx2fmu needs.

    Returns
    -------
    float
        The largest difference from Python on sample rows, in deviations of the target.

    Raises
    ------
    InputError
        If the model has no export, or its export differs from it. Nothing is then written.

    Examples
    --------
    >>> from somrbf import RBFRegressor, export_onnx
    >>> export_onnx(RBFRegressor().fit([[0], [1], [2]], [0, 1, 4]), "square.onnx") < 1e-6
    True
    """
    if not all(map(find_spec, ("onnx", "onnxruntime", "spox"))):
        raise InputError('Exporting needs more libraries. Install them with: pip install ".[onnx]"')
    from somrbf.export.agreement import measure
    from somrbf.export.graph import PORTS, build

    check_choice("consumer", consumer, PORTS)
    check_coverage(coverage)
    if not isinstance(model, TableModel):
        _check_predicts(model)
    file, ports = Folder.at(path), PORTS[consumer]
    if file.parent.has(file.name) and not _is_ours(file):
        raise InputError(f"{file} exists, and is no earlier export. Move it, or write elsewhere.")
    content = build(model, ports, coverage).SerializeToString()
    difference, allowed = measure(model, content, ports, coverage)
    if not difference <= allowed:
        raise InputError(
            f"The exported model differs from Python by {difference:.1e} of the target's deviation, "
            "so nothing was written."
        )
    with file.parent.replacing(file.name) as draft:
        draft.write(content)
    return difference


def _check_predicts(model: Any) -> None:
    from sklearn.base import is_classifier, is_regressor
    from sklearn.utils.validation import check_is_fitted

    if not (hasattr(model, "fit") and (is_regressor(model) or is_classifier(model))):
        raise InputError(f"{type(model).__name__} cannot be exported, since it predicts no target.")
    check_is_fitted(model)


def _is_ours(file: Folder) -> bool:
    with file.system.open_input_stream(file.path) as stream:
        return _PRODUCER in stream.read(32)
