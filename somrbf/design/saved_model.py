"""A saved model as a function of a space's designs.

Between the two stand *codes*: an input's number, or the position of its label among those of the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from somrbf.auto.model import AutoModel
from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.core.predictor import predict_with_std
from somrbf.design.space import Space, Variable
from somrbf.evaluation.calibration import COVERAGE, NORMAL_QUANTILE
from somrbf.model.encoding import Encoding
from somrbf.model.inputs import Input
from somrbf.model.table_model import TableModel
from somrbf.tables.names import listed, match_names, quoted

_MICROSECONDS = {"date": (86_400e6, pa.timestamp("us")), "time": (3600e6, pa.duration("us"))}


@dataclass(frozen=True)
class SavedModel:
    model: TableModel
    space: Space  # A variable for each of the model's inputs, in its order.
    declared: tuple[str, ...]  # Those that the user described. The others span their training range.

    @classmethod
    def of(cls, model: TableModel, space: Space | None, fixed: Sequence[str] = ()) -> Self:
        """`fixed` are texts such as "load = 1200"."""
        if model.encoding.classes:
            raise InputError(
                f"The model predicts the classes of {quoted(model.targets[0])}, and this command needs "
                "numbers. Fit a column of 0 and 1 for the class that you care about."
            )
        if model.encoding.lags:
            raise InputError(
                "The model depends on earlier readings, which no design sets. Fit one without --lags."
            )
        inputs = {each.name: each for each in model.encoding.inputs}
        known = [*inputs, *(each.name for each in model.encoding.constants)]
        given = [*(space.variables if space else ()), *map(_fixed, fixed)]
        names = match_names([each.name for each in given], known, "The model")
        declared = {name: replace(each, name=name) for name, each in zip(names, given, strict=True)}
        for each in model.encoding.constants:
            if (own := declared.get(each.name)) and (own.low < own.high or _differs(each, own)):
                raise InputError(
                    f"{quoted(each.name)} never varied in training, so the model cannot change it."
                )
        columns = _codes_of(model, model.known.scaling.undo(model.known.landmarks)).T
        variables = [
            _declared(each, declared[name]) if name in declared else _spanning(each, column)
            for (name, each), column in zip(inputs.items(), columns, strict=True)
        ]
        return cls(model, Space(tuple(variables)), tuple(name for name in inputs if name in declared))

    @property
    def units(self) -> dict[str, str]:
        """Of the inputs and the targets, by name."""
        encoding = self.model.encoding
        of_targets = dict(zip(self.model.targets, encoding.target_units, strict=False))
        return {each.name: each.unit for each in encoding.inputs} | of_targets

    @cached_property
    def training_codes(self) -> Floats:
        """Of the rows that outline the known region: a sample, if the table was large."""
        return _codes_of(self.model, self.model.known.scaling.undo(self.model.known.landmarks))

    @cached_property
    def _choices(self) -> dict[int, Floats]:
        pairs = enumerate(zip(self.model.encoding.inputs, self.space.variables, strict=True))
        return {at: _choice_codes(each, variable) for at, (each, variable) in pairs if variable.choices}

    def codes(self, values: Floats) -> Floats:
        codes = values.copy()
        for at, own in self._choices.items():
            codes[:, at] = own[values[:, at].astype(np.intp)]
        return codes

    def values(self, codes: Floats) -> Floats:
        """With the nearest choices."""
        values = codes.copy()
        for at, own in self._choices.items():
            values[:, at] = np.abs(codes[:, at, None] - own).argmin(axis=1)
        return values

    def rows(self, values: Floats) -> Floats:
        """As the predictor takes them."""
        pairs = zip(self.model.encoding.inputs, self.codes(values).T, strict=True)
        return np.column_stack(
            [each.indicators[own.astype(np.intp)] if each.labels else own for each, own in pairs]
        )

    def predict(self, rows: Floats) -> Floats:
        return np.maximum(self.model.predictor.predict(rows), self.model.floors)

    def stds(self, rows: Floats, noisy: bool = True) -> Floats:
        """Of a new measurement. Unless `noisy`, of the function, if the model can tell the two apart."""
        predictor = self.model.predictor
        factors = np.array([each.factor(COVERAGE) for each in self.model.calibrations]) / NORMAL_QUANTILE
        if isinstance(predictor, AutoModel):
            return factors * predictor.predict_with_std(rows, noisy)[1]
        return factors * predict_with_std(predictor, rows)[1]

    def named(self, values: Floats, outputs: Floats) -> dict[str, Floats]:
        return dict(zip([*self.space.names, *self.model.targets], [*values.T, *outputs.T], strict=True))

    def table(self, values: Floats) -> pa.Table:
        columns = self.space.columns(values)
        for each, codes in zip(self.model.encoding.inputs, self.codes(values).T, strict=True):
            if each.kind in _MICROSECONDS:
                factor, kind = _MICROSECONDS[each.kind]
                columns[each.name] = pa.array((codes * factor).round(-6).astype(np.int64)).cast(kind)
        return pa.table(columns)


def _fixed(text: str) -> Variable:
    name, _, value = (part.strip() for part in text.rpartition("="))
    if not (name and value):
        raise InputError(f'--fix takes an input and its value, as "load = 1200", not {quoted(text)}.')
    return Variable.among(name, [value.strip("\"'")])


def _codes_of(model: TableModel, rows: Floats) -> Floats:
    codes = []
    for each, span in zip(model.encoding.inputs, model.encoding.spans.values(), strict=True):
        if each.labels:
            codes.append((rows[:, span] @ each.indicators.T - each.indicators.sum(axis=1) / 2).argmax(axis=1))
        else:
            # Scaling and its inverse leave a whole number a little off.
            own = rows[:, span.start]
            codes.append(np.where(np.abs(own - own.round()) < 1e-12 * np.abs(own).max(), own.round(), own))
    return np.column_stack(codes).astype(float)


def _spanning(each: Input, codes: Floats) -> Variable:
    if each.labels:
        return Variable.among(each.name, each.labels)
    return Variable.spanning(each.name, np.append(codes.clip(each.low, each.high), [each.low, each.high]))


def _declared(each: Input, variable: Variable) -> Variable:
    if each.labels and not variable.choices:
        if variable.low < variable.high:
            raise InputError(f"{quoted(each.name)} is a category in the model. Give its choices, or a value.")
        return Variable.among(each.name, [variable.plain(variable.low)])
    codes = _choice_codes(each, variable) if variable.choices else np.zeros(0)
    return (
        Variable(each.name, 0, 0).fixed(float(codes[0])) if len(codes) == 1 and not each.labels else variable
    )


def _choice_codes(each: Input, variable: Variable) -> Floats:
    encoded = Encoding((each,), (each.name,)).encode(pa.table({each.name: variable.labels}))
    if len(unknown := np.flatnonzero(encoded.unseen | (encoded.filled & (not each.labels)))):
        advice = f" It knows {listed(each.labels, 30)}." if each.labels else ""
        raise InputError(
            f"The model cannot take {quoted(variable.labels[unknown[0]])} for {quoted(each.name)}.{advice}"
        )
    if not each.labels:
        return encoded.values[:, 0]
    return np.abs(encoded.values[:, None] - each.indicators).sum(axis=2).argmin(axis=1).astype(float)


def _differs(constant: Input, variable: Variable) -> bool:
    own = _declared(constant, variable)
    code = _choice_codes(constant, own)[0] if own.choices else own.low
    return not np.isclose(code, 0 if constant.labels else constant.low, rtol=1e-6, atol=0)
