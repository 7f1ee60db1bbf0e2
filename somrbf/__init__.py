"""Learn smooth functions from tables with self-organising maps and RBF networks."""

from importlib import import_module
from typing import Any

# Exports are lazy: scikit-learn alone takes a second to import, and `--help` must not wait for it.
_EXPORTS = {
    "AutoRBFRegressor": "somrbf.auto.regressor",
    "BayesianSOM": "somrbf.projection.bayesian_som",
    "InputError": "somrbf.core.errors",
    "RBFClassifier": "somrbf.network.classifier",
    "RBFRegressor": "somrbf.network.regressor",
    "SOM": "somrbf.projection.som",
    "SOMRBFRegressor": "somrbf.network.two_step",
    "intrinsic_dimension": "somrbf.projection.dimension",
    "load": "somrbf.storage.model_files",
    "paired_test": "somrbf.evaluation.significance",
    "read_table": "somrbf.tables.reading",
    "save": "somrbf.storage.model_files",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return __all__
