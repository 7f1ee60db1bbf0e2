"""somrbf export"""

import numpy as np

from somrbf.core.errors import InputError
from somrbf.export.compaction import Compacted, compact
from somrbf.export.files import export_onnx
from somrbf.jobs.loading import load
from somrbf.model.table_model import TableModel
from somrbf.reports.document import number
from somrbf.settings import ExportSettings
from somrbf.storage.folder import Folder
from somrbf.storage.model_files import MANIFEST, MODEL, save
from somrbf.tables.names import listed

_MOST_LINES, _MOST_CLASSES = 5, 20


def main(settings: ExportSettings) -> None:
    model = load(settings.model)
    is_onnx, lines = settings.out.lower().endswith(".onnx"), []
    if not is_onnx and not settings.compact:
        raise InputError("--out must end in .onnx, or with --compact it may be a folder.")
    folder = Folder.at(settings.out)
    is_taken = not is_onnx and (folder.has(MANIFEST) or (folder / MODEL).has(MANIFEST))
    if is_taken and getattr(load(folder.url), "name", "") != "compact":
        raise InputError(f"{settings.out} holds a full model, which would be lost. Choose another folder.")
    if settings.compact:
        if not isinstance(model, TableModel):
            raise InputError("--compact needs a model from `somrbf fit`, which knows where its rows lie.")
        if model.encoding.classes:
            raise InputError("--compact needs a model of numbers, and this one predicts classes.")
        compacted = compact(model, settings.compact)
        model, lines = compacted.model, _added_error(compacted)
        lines.append(
            "It holds no training row or hash. It does show each input's range and labels, and the function."
        )
    elif hasattr(model, "predict_proba"):
        labels = model.classes_ if hasattr(model, "fit") else model.classes
        lines += [
            f"Its prediction counts the classes from 0: {listed([*map(str, labels)], _MOST_CLASSES)}.",
            "It holds training rows.",
        ]
    elif getattr(model, "name", "") != "compact":
        lines.append("It holds training rows. To share it without them, add --compact 300.")
    if is_onnx:
        difference = export_onnx(model, settings.out, coverage=settings.coverage, consumer=settings.consumer)
        unit = "" if hasattr(model, "predict_proba") else " target deviations"
        lines.insert(
            0,
            f"On sample rows it is within {max(difference, 1e-15):.0e}{unit} of Python.",
        )
    else:
        save(model, settings.out)
    print(f"Wrote {settings.out}.", *lines, sep="\n")


def _added_error(compacted: Compacted) -> list[str]:
    names, added, before = list(compacted.model.targets), compacted.added, compacted.before
    if len(names) > _MOST_LINES:
        names, added, before = (
            ["the targets"],
            *(np.sqrt(np.mean(each**2, keepdims=True)) for each in (added, before)),
        )
    return [
        f"Around held-out rows, it differs from the full model by RMSE {number(extra)} in {name}. "
        f"So expect RMSE {number(float(np.hypot(extra, error)))}, where the full model has {number(error)}."
        for name, extra, error in zip(names, added, before, strict=True)
    ]
