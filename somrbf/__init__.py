"""Learn smooth functions from tables with self-organising maps and RBF networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Exports are lazy: scikit-learn alone takes a second to import, and `--help` must not wait for it.
_EXPORTS = {
    "AutoRBFClassifier": "somrbf.auto.classifier",
    "AutoRBFRegressor": "somrbf.auto.regressor",
    "BayesianSOM": "somrbf.projection.bayesian_som",
    "InputError": "somrbf.core.errors",
    "RBFClassifier": "somrbf.network.classifier",
    "RBFRegressor": "somrbf.network.regressor",
    "SOM": "somrbf.projection.som",
    "SOMRBFRegressor": "somrbf.network.two_step",
    "export_onnx": "somrbf.export.files",
    "intrinsic_dimension": "somrbf.projection.dimension",
    "load": "somrbf.jobs.loading",
    "paired_test": "somrbf.evaluation.significance",
    "read_table": "somrbf.tables.reading",
    "save": "somrbf.storage.model_files",
    "sobol_indices": "somrbf.analysis.sobol",
    "suggest": "somrbf.design.suggest",
}

if TYPE_CHECKING:
    from somrbf.analysis.sobol import sobol_indices as sobol_indices
    from somrbf.auto.classifier import AutoRBFClassifier as AutoRBFClassifier
    from somrbf.auto.regressor import AutoRBFRegressor as AutoRBFRegressor
    from somrbf.core.errors import InputError as InputError
    from somrbf.design.suggest import suggest as suggest
    from somrbf.evaluation.significance import paired_test as paired_test
    from somrbf.export.files import export_onnx as export_onnx
    from somrbf.jobs.loading import load as load
    from somrbf.network.classifier import RBFClassifier as RBFClassifier
    from somrbf.network.regressor import RBFRegressor as RBFRegressor
    from somrbf.network.two_step import SOMRBFRegressor as SOMRBFRegressor
    from somrbf.projection.bayesian_som import BayesianSOM as BayesianSOM
    from somrbf.projection.dimension import intrinsic_dimension as intrinsic_dimension
    from somrbf.projection.som import SOM as SOM
    from somrbf.storage.model_files import save as save
    from somrbf.tables.reading import read_table as read_table
else:
    # Hidden from type checkers, which would take any misspelt name for an export.
    __all__ = list(_EXPORTS)

    def __getattr__(name: str) -> Any:
        if name not in _EXPORTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_EXPORTS[name]), name)

    def __dir__() -> list[str]:
        return __all__
