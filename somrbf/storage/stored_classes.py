"""The permanent name of each class in a stored model or job.

A name never changes, so its class is free to move and to be renamed. Nothing else is saved, and nothing else
is built when a model loads. Classes are imported only when a file names them, which keeps `predict` quick.
"""

from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

from somrbf.core.errors import InputError


@dataclass(frozen=True)
class StoredClass:
    """Where a class is today, below `somrbf`, and today's name of each field that is stored under another."""

    path: str
    renamed: dict[str, str] = field(default_factory=dict)

    def load(self) -> Any:
        module, _, name = self.path.partition(":")
        return getattr(import_module(f"somrbf.{module}"), name)


STORED_CLASSES = {
    "somrbf.auto.atlas:Atlas": StoredClass("auto.atlas:Atlas"),
    "somrbf.auto.cells:Patchwork": StoredClass("auto.cells:LocalNetworks", {"similarities": "covariances"}),
    "somrbf.auto.class_model:ClassBlend": StoredClass("auto.class_model:ClassBlend"),
    "somrbf.auto.classifier:AutoRBFClassifier": StoredClass("auto.classifier:AutoRBFClassifier"),
    "somrbf.auto.components:Components": StoredClass("auto.components:Components"),
    "somrbf.auto.coordinates:Coordinates": StoredClass("auto.coordinates:Coordinates"),
    "somrbf.auto.gates:Gates": StoredClass("auto.gates:Gates"),
    "somrbf.auto.intervals:Intervals": StoredClass("auto.intervals:Intervals"),
    "somrbf.auto.intervals:Uncertainty": StoredClass(
        "auto.uncertainty:Uncertainty", {"similarity": "covariance"}
    ),
    "somrbf.auto.limits:Limited": StoredClass("auto.limits:Limited"),
    "somrbf.auto.linear:Plane": StoredClass("auto.linear:LinearModel"),
    "somrbf.auto.model:AutoModel": StoredClass("auto.model:AutoModel"),
    "somrbf.auto.model:Blend": StoredClass("auto.model:Blend"),
    "somrbf.auto.outliers:Peaks": StoredClass("auto.outliers:Peaks"),
    "somrbf.auto.powers:PowerTransform": StoredClass("auto.powers:PowerTransform"),
    "somrbf.auto.powers:Transformed": StoredClass("auto.powers:Transformed"),
    "somrbf.auto.regressor:AutoRBFRegressor": StoredClass("auto.regressor:AutoRBFRegressor"),
    "somrbf.auto.replicates:Correction": StoredClass("auto.replicates:Correction"),
    "somrbf.auto.similarity:Observations": StoredClass(
        "core.training_set:TrainingSet", {"counts": "weights"}
    ),
    "somrbf.auto.similarity:Similarity": StoredClass("auto.covariance:Covariance"),
    "somrbf.auto.support:Support": StoredClass("auto.support:Support"),
    "somrbf.core.overloads:Overloads": StoredClass("core.overloads:Overloads"),
    "somrbf.core.predictor:SideBySide": StoredClass("core.predictor:SideBySide"),
    "somrbf.evaluation.calibration:Calibration": StoredClass("evaluation.calibration:Calibration"),
    "somrbf.evaluation.novelty:KnownRegion": StoredClass("model.known_region:KnownRegion"),
    "somrbf.jobs.arrivals:Ledger": StoredClass("jobs.arrivals:Ledger"),
    "somrbf.model.corrected:Tracking": StoredClass("model.corrected:Tracking"),
    "somrbf.model.corrected:Corrected": StoredClass("model.corrected:Corrected"),
    "somrbf.jobs.registry:JobState": StoredClass("jobs.registry:JobState"),
    "somrbf.model.lags:Lags": StoredClass("model.lags:Lags"),
    "somrbf.model.lags:Window": StoredClass("model.lags:Window"),
    "somrbf.model.anomalies:Anomalies": StoredClass("model.anomalies:Anomalies"),
    "somrbf.model.map_model:MapModel": StoredClass("model.map_model:MapModel"),
    "somrbf.model.class_model:ClassModel": StoredClass("model.class_model:ClassModel"),
    "somrbf.model.compact_network:CompactNetwork": StoredClass("model.compact_network:CompactNetwork"),
    "somrbf.network.basis:Basis": StoredClass("network.basis:Basis"),
    "somrbf.network.classifier:RBFClassifier": StoredClass("network.classifier:RBFClassifier"),
    "somrbf.network.network:Layer": StoredClass("network.network:Layer"),
    "somrbf.network.network:Network": StoredClass("network.network:Network"),
    "somrbf.network.network:Networks": StoredClass("network.network:Networks"),
    "somrbf.network.neurons:Neurons": StoredClass("network.neurons:Neurons"),
    "somrbf.network.regressor:RBFRegressor": StoredClass("network.regressor:RBFRegressor"),
    "somrbf.network.scaling:Scaling": StoredClass("core.scaling:Scaling"),
    "somrbf.network.softmax:Softmax": StoredClass("network.softmax:Softmax"),
    "somrbf.network.two_step:SOMRBFRegressor": StoredClass("network.two_step:SOMRBFRegressor"),
    "somrbf.predictors:Constant": StoredClass("core.predictor:Constant"),
    "somrbf.predictors:TwoSteps": StoredClass("network.projected_network:TwoSteps"),
    "somrbf.projection.bayesian_som:BayesianSOM": StoredClass("projection.bayesian_som:BayesianSOM"),
    "somrbf.projection.embeddings:Isomap": StoredClass("projection.embeddings:Isomap"),
    "somrbf.projection.embeddings:LLE": StoredClass("projection.embeddings:LLE"),
    "somrbf.projection.embeddings:MDS": StoredClass("projection.embeddings:MDS"),
    "somrbf.projection.embeddings:PCA": StoredClass("projection.embeddings:PCA"),
    "somrbf.projection.nodes:Nodes": StoredClass("projection.nodes:Nodes"),
    "somrbf.projection.projector:Projector": StoredClass("projection.projector:Projector"),
    "somrbf.projection.som:SOM": StoredClass("projection.som:SOM"),
    "somrbf.projection.surface:Plane": StoredClass("projection.surface:Plane"),
    "somrbf.projection.surface:Surface": StoredClass("projection.surface:Surface"),
    "somrbf.table_model:TableModel": StoredClass("model.table_model:TableModel"),
    "somrbf.tables.encoding:Encoding": StoredClass("model.encoding:Encoding"),
    "somrbf.tables.encoding:Input": StoredClass("model.inputs:Input"),
}


class UnknownClassError(InputError):
    """A stored file names a class that this version does not store."""


@cache
def _names_by_path() -> dict[str, str]:
    return {f"somrbf.{stored.path}": name for name, stored in STORED_CLASSES.items()}


class PermanentNames:
    """Names objects for files that must open in every later release."""

    def describe(self, kind: type, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        if not (name := _names_by_path().get(f"{kind.__module__}:{kind.__name__}")):
            raise InputError(f"{kind.__name__} is no part of a model, so it cannot be saved.")
        stored_as = {now: then for then, now in STORED_CLASSES[name].renamed.items()}
        return name, {stored_as.get(each, each): value for each, value in fields.items()}

    def resolve(self, name: str, fields: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if not (stored := STORED_CLASSES.get(name)):
            raise UnknownClassError(name)
        return stored.load(), {stored.renamed.get(each, each): value for each, value in fields.items()}
