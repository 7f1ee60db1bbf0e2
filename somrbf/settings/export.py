"""The settings of `somrbf export`."""

from typing import Literal

from somrbf.settings.base import Settings, setting


class ExportSettings(Settings):
    """Write a model as an ONNX file, which needs no Python, or as a compact one without training rows."""

    positional = ("model",)

    model: str = setting(
        ..., "A model's folder, the folder of the fit that holds it, or the name of a retrain job."
    )
    out: str = setting(..., "A .onnx file or, with --compact, a model's folder.")
    compact: int | None = setting(
        None, "Imitate the model with this many new centres, and keep no training row.", ge=1, le=3000
    )
    coverage: float = setting(0.9, "The share of new rows that the file's intervals hold.", gt=0, le=0.9999)
    consumer: Literal["runtime", "c", "fmu"] = setting(
        "runtime", "What reads the file: ONNX Runtime, a tool that writes C, or one that builds an FMU."
    )
