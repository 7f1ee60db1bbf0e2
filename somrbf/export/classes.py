"""Classifiers as graphs."""

from somrbf.auto.class_model import ClassBlend
from somrbf.auto.classifier import AutoRBFClassifier
from somrbf.export.blends import scaled_rows
from somrbf.export.formulas import apply
from somrbf.export.tensor import Tensor, concatenate
from somrbf.network.classifier import RBFClassifier
from somrbf.network.softmax import Softmax


def _softmax(logits: Tensor) -> Tensor:
    odds = (logits - logits.max(1, keepdims=True)).exp()
    return odds / odds.sum(1, keepdims=True)


@apply.register
def _(part: Softmax, rows: Tensor) -> Tensor:
    return _softmax(concatenate([apply(each, rows) for each in part.members], 1) @ part.mixing + part.offsets)


@apply.register
def _(part: ClassBlend, X: Tensor) -> Tensor:
    chances = apply(part.chances, rows := scaled_rows(X, part.scaling, part.overloads))
    if not part.replicates:
        return chances
    seen = apply(part.replicates, rows)
    return chances * (1 - seen.sum(1, keepdims=True)) + seen


@apply.register
def _(part: AutoRBFClassifier, rows: Tensor) -> Tensor:
    return apply(part.model_, rows)


@apply.register
def _(part: RBFClassifier, rows: Tensor) -> Tensor:
    return _softmax(apply(part.networks_, rows) * part.sharpness_)
