"""A fit's model as a graph: from the user's columns to predictions, intervals and distances."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import spox.opset.ai.onnx.ml.v3 as ml
import spox.opset.ai.onnx.v19 as op

from somrbf.auto.model import AutoModel
from somrbf.core.arrays import Floats
from somrbf.core.predictor import Predictor
from somrbf.evaluation.calibration import normal_quantile
from somrbf.export.blends import with_stds
from somrbf.export.formulas import apply
from somrbf.export.tensor import Tensor, concatenate, gaps, hypot, tensor, where
from somrbf.model.class_model import PROBABILITY
from somrbf.model.corrected import Corrected
from somrbf.model.extrapolation import STAND_INS, stand_ins
from somrbf.model.inputs import Input
from somrbf.model.table_model import DISTANCE, PREDICTION, TableModel
from somrbf.tables.missing_codes import codes_by_column, numbers_among


class _Encoded(NamedTuple):
    """Each is (rows, encoded columns)."""

    values: Tensor
    tried: Tensor  # With each input held to its range, or moved to its nearest level.
    unknown: Tensor  # 1 where the input is missing or unseen, and else 0.


def label_codes(each: Input, labels: Tensor) -> Tensor:
    """Each label's place among the input's, or −1. As in Python, the usual changes of case are allowed."""
    spellings = (str.casefold, str.upper, str.title, str.capitalize, str)
    codes = {spell(label): at for spell in spellings for at, label in reversed([*enumerate(each.labels)])}
    found = ml.label_encoder(
        labels.var, keys_strings=[*codes], values_int64s=[*codes.values()], default_int64=-1
    )
    return Tensor(found).astype(np.float64)


def _encode_category(each: Input, codes: Tensor) -> _Encoded:
    places = np.arange(len(each.labels))
    codes = where(codes.is_nan(), each.labels.index("") if "" in each.labels else -1, codes)
    matches = where(abs(codes - places) < 0.5, 1, 0)
    unseen = 1 - matches.sum(1, keepdims=True)
    values = matches @ each.indicators + unseen * each.fill
    unknown = unseen + (matches * [float(not label) for label in each.labels]).sum(1, keepdims=True)
    return _Encoded(values, values, unknown * np.ones(len(each.fill)))


def _encode_number(each: Input, numbers: Tensor, codes: list[float]) -> _Encoded:
    gap = numbers.is_nan() | (numbers < each.fences[0]) | (numbers > each.fences[1])
    for code in codes:
        gap = gap | Tensor(op.equal(numbers.var, tensor(code).var))
    values = where(gap, each.fill[0], numbers)
    tried = values.clip(each.low, each.high)
    if len(each.levels) > 1:
        nearest = tensor(each.levels).take(abs(values - each.levels).argmin(), 0).expand(1)
        tried = where(gap, values, where(abs(values - nearest) > each.tolerance, nearest, tried))
    return _Encoded(values, tried, where(gap, 1, 0))


@apply.register
def _(part: Corrected, rows: Tensor) -> Tensor:
    return apply(part.inner, rows) + apply(part.correction, rows)


def _with_stds(part: Predictor, rows: Tensor) -> tuple[Tensor, Tensor]:
    if isinstance(part, Corrected):
        means, stds = _with_stds(part.inner, rows)
        return means + apply(part.correction, rows), stds
    return with_stds(part, rows) if isinstance(part, AutoModel) else (apply(part, rows), tensor(1))


def with_interval(predictions: Tensor, margins: Tensor, floors: Floats) -> dict[str, Tensor]:
    return {
        PREDICTION: predictions,
        f"{PREDICTION}_lower": (predictions - margins).at_least(floors),
        f"{PREDICTION}_upper": predictions + margins,
    }


def with_class(chances: Tensor) -> dict[str, Tensor]:
    """The prediction is the likeliest class's place, from 0."""
    return {PREDICTION: (-chances).argmin(), PROBABILITY: chances}


def outputs(model: TableModel, columns: Tensor, coverage: float, branches: bool) -> dict[str, Tensor]:
    """`columns` is (rows, inputs), with codes for labels. `branches` skip work that no row needs."""
    each_encoded, gap_codes = (
        [],
        codes_by_column(model.missing, [*model.encoding.layout, *model.encoding.spans]),
    )
    for at, each in enumerate(model.encoding.inputs):
        column = columns.take([at], 1)
        if each.kind == "category":
            each_encoded.append(_encode_category(each, column))
        else:
            each_encoded.append(_encode_number(each, column, numbers_among(gap_codes[each.name])))
    X, tried, unknown = (concatenate(parts, 1) for parts in zip(*each_encoded, strict=True))

    def predict(rows: Tensor) -> Tensor:
        return apply(model.predictor, rows).at_least(model.floors)

    def if_any(signs: Tensor, find: Callable[[], Tensor]) -> Tensor:
        if not branches:
            return find()
        wanted = (signs.max(1).max(0) > 0).var
        return Tensor(
            op.if_(wanted, then_branch=lambda: [find().var], else_branch=lambda: [(0 * predictions).var])[0]
        )

    def shifts() -> Tensor:
        return _shifts_for_unknown(
            predict, stand_ins(model.known), X, unknown, predictions, len(model.floors)
        )

    known = model.known
    squares = gaps(apply(known.scaling, X), known.landmarks).sum_of_squares(1).min(1)
    distance = {DISTANCE: squares.sqrt() / known.unit}
    if model.encoding.classes:
        predictions = predict(X)
        return with_class(predictions + if_any(unknown, lambda: shifts().sum(1) / STAND_INS)) | distance
    factors = np.array([each.factor(coverage) for each in model.calibrations])
    means, stds = _with_stds(model.predictor, X)
    predictions, margins = means.at_least(model.floors), stds * factors
    untested = if_any(unknown, lambda: (shifts().sum_of_squares(1) / STAND_INS).sqrt())
    if not model.covers_untried:
        untested = hypot(untested, if_any(abs(tried - X), lambda: predict(tried) - predictions))
    margins = hypot(margins, untested * normal_quantile(coverage))
    found = with_interval(predictions, margins, model.floors)
    found = {name: each.take(0, 1) for name, each in found.items()} if len(factors) == 1 else found
    return found | distance


def _shifts_for_unknown(
    predict: Callable[[Tensor], Tensor],
    lenders: Floats,
    X: Tensor,
    unknown: Tensor,
    predictions: Tensor,
    targets: int,
) -> Tensor:
    columns, count, _ = lenders.shape
    # The first of the least is the first gap.
    lent = tensor(lenders).take((-unknown).argmin(), 0)
    moved = where(unknown.expand(1) > 0, lent, X.expand(1)).reshape(columns)
    return predict(moved).reshape(count, targets) - predictions.expand(1)
