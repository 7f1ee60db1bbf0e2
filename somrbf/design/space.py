"""The inputs that a design may set, and the file that declares them.

A design is a row of *values*, with a category as the position of its choice. Searches work in the unit cube.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError, check_flag, check_number, suggestion
from somrbf.tables.limits import MAX_MAGNITUDE
from somrbf.tables.names import name_key, quoted

MOST_INPUTS = 200
_FORMS = (
    {"low", "high"},
    {"low", "high", "log"},
    {"low", "high", "step"},
    {"low", "high", "log", "step"},
    {"choices"},
    {"value"},
    {"mean", "sd"},
    {"mean", "sd", "low", "high"},
)
_TAIL, _ROUNDING = 1e-9, 1e-12


@dataclass(frozen=True)
class Variable:
    """One input. It is fixed if its ends meet. With `sd` it is normal, and cut off at its ends."""

    name: str
    low: float
    high: float
    log: bool = False
    step: float = 0.0
    choices: tuple[Any, ...] = ()
    mean: float = 0.0
    sd: float = 0.0

    @classmethod
    def among(cls, name: str, choices: Sequence[Any]) -> Self:
        return cls(name, 0.0, len(choices) - 1.0, step=1.0, choices=tuple(choices))

    @classmethod
    def spanning(cls, name: str, values: Floats) -> Self:
        """Whole numbers may be a count, so they stay whole."""
        is_whole = np.array_equal(values, values.round()) and np.abs(values).max() < 2**53
        return cls(name, float(values.min()), float(values.max()), step=float(is_whole))

    @property
    def labels(self) -> list[str]:
        return [str(choice) for choice in self.choices]

    @property
    def is_whole(self) -> bool:
        whole = float(self.low).is_integer() and float(self.step).is_integer()
        return whole and self.step >= 1 and max(-self.low, self.high) < 2**53

    def fixed(self, value: float) -> Self:
        step = self.step if float(value).is_integer() else 0.0
        return replace(self, low=value, high=value, log=self.log and value > 0, step=step, sd=0.0)

    def nominal(self) -> Self:
        """As a search takes it: what scatters without bounds is nobody's to set."""
        return replace(self, sd=0.0) if np.isfinite(self.low) else self.fixed(self.mean)

    def _scaled(self, values: Any) -> Any:
        return np.log(np.maximum(values, 1e-300)) if self.log else values

    @property
    def _ends(self) -> tuple[float, float]:
        """On its own scale, with room for the first and last step to be as likely as the others."""
        low = max(self.low - self.step / 2, self.low / 2) if self.log else self.low - self.step / 2
        return self._scaled(low), self._scaled(self.high + self.step / 2)

    def from_unit(self, shares: Floats) -> Floats:
        if self.sd:
            first, last = ndtr((np.array([self.low, self.high]) - self.mean) / self.sd)
            values = self.mean + self.sd * ndtri((first + shares * (last - first)).clip(_TAIL, 1 - _TAIL))
        else:
            first, last = self._ends
            values = (1 - shares) * first + shares * last
            values = np.exp(values) if self.log else values
            values = np.where(
                shares < _ROUNDING, self.low, np.where(shares > 1 - _ROUNDING, self.high, values)
            )
        return self.snapped(values)

    def snapped(self, values: Floats) -> Floats:
        """The nearest values that it can take."""
        if self.step:
            steps = ((values - self.low) / self.step).round()
            values = (self.low + self.step * steps).round(max(_decimals(self.low), _decimals(self.step)))
        return values.clip(self.low, self.high)

    def to_unit(self, values: Floats) -> Floats:
        """The inverse of `from_unit`, but that it is linear for a distribution, and goes on past the ends."""
        if self.sd:
            return 0.5 + (values - self.mean) / (6 * self.sd)
        first, last = self._ends
        return (self._scaled(values) - first) / (last - first or abs(first) or 1.0)

    def plain(self, value: float) -> Any:
        """As a simulator is given it."""
        return self.choices[int(value)] if self.choices else int(value) if self.is_whole else float(value)

    def column(self, values: Floats) -> pa.Array:
        if self.choices:
            return pa.array(self.labels).take(values.astype(np.int64))
        return pa.array(values.astype(np.int64) if self.is_whole else values)


def _decimals(number: float) -> int:
    return max(0, -int(Decimal(repr(float(number))).as_tuple().exponent))


@dataclass(frozen=True)
class Space:
    variables: tuple[Variable, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self) <= MOST_INPUTS:
            raise InputError(f"There are {len(self):,} inputs, but a design needs from 1 to {MOST_INPUTS}.")

    def __len__(self) -> int:
        return len(self.variables)

    @classmethod
    def of_bounds(cls, bounds: ArrayLike) -> Self:
        ends = np.asarray(bounds, dtype=float)
        if ends.ndim != 2 or ends.shape[1] != 2:
            raise InputError(f"bounds has the shape {ends.shape}, but needs (columns, 2): a low and a high.")
        if not np.isfinite(ends).all() or (ends[:, 0] > ends[:, 1]).any():
            raise InputError("Each row of bounds must be two finite numbers, the lower one first.")
        return cls(tuple(Variable(f"x{at}", *pair) for at, pair in enumerate(ends.tolist())))

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.variables]

    @property
    def free(self) -> list[int]:
        return [at for at, each in enumerate(self.variables) if each.low < each.high]

    @property
    def no_designs(self) -> Floats:
        return np.zeros((0, len(self)))

    def nominal(self) -> Self:
        return type(self)(tuple(each.nominal() for each in self.variables))

    def around(self, centre: Floats, radius: float) -> Self:
        """Within a distance of a design along each axis of the unit cube, or else within a step."""
        ends = self.from_unit((self.to_unit(centre[None]) + np.array([[-radius], [radius]])).clip(0, 1))
        steps = np.outer([-1, 1], [each.step for each in self.variables])
        low, high = np.minimum(ends, near := self.snapped(centre + steps))[0], np.maximum(ends, near)[1]
        triples = zip(self.variables, low.tolist(), high.tolist(), strict=True)
        return type(self)(
            tuple(each if each.choices else replace(each, low=a, high=b) for each, a, b in triples)
        )

    def relaxed(self) -> Self:
        """Without the steps of its numbers."""
        return type(self)(tuple(each if each.choices else replace(each, step=0.0) for each in self.variables))

    def from_unit(self, shares: Floats) -> Floats:
        return self._by_column(Variable.from_unit, shares)

    def to_unit(self, values: Floats) -> Floats:
        return self._by_column(Variable.to_unit, values)

    def snapped(self, values: Floats) -> Floats:
        return self._by_column(Variable.snapped, values)

    def _by_column(self, convert: Any, rows: Floats) -> Floats:
        return np.column_stack([convert(each, rows[:, at]) for at, each in enumerate(self.variables)])

    def features(self, values: Floats) -> Floats:
        """What a model learns from: the user's numbers or their logarithms, and a column for each choice."""
        return self._by_column(lambda each, own: _indicators(each, own, each._scaled), values)

    def places(self, values: Floats) -> Floats:
        """Coordinates in which each input spans 1, to measure distances in."""
        return self._by_column(lambda each, own: _indicators(each, own, each.to_unit), values)

    def columns(self, values: Floats) -> dict[str, pa.Array]:
        return {each.name: each.column(values[:, at]) for at, each in enumerate(self.variables)}

    def keywords(self, row: Floats) -> dict[str, Any]:
        return {each.name: each.plain(value) for each, value in zip(self.variables, row, strict=True)}


def _indicators(variable: Variable, values: Floats, otherwise: Any) -> Floats:
    if len(variable.choices) > 2:
        return (values[:, None] == np.arange(len(variable.choices))).astype(float)
    return values if variable.choices else otherwise(values)


def parse_space(content: bytes, file: str) -> Space:
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from None
    if set(document) != {"inputs"} or not isinstance(inputs := document["inputs"], dict):
        raise InputError(f"{file} needs one table, [inputs], with lines like x = {{ low = 0, high = 1 }}.")
    if len(set(map(name_key, inputs))) < len(inputs) or not all(map(name_key, inputs)):
        raise InputError(f"{file} has an input without a name, or two whose names differ only in case.")
    variables = []
    for name, keys in inputs.items():
        try:
            variables.append(_variable(name, keys))
        except InputError as error:
            raise InputError(f"{quoted(name)} in {file}: {error}") from None
    return Space(tuple(variables))


def _variable(name: str, keys: Any) -> Variable:
    known = sorted(set().union(*_FORMS))
    for key in keys if isinstance(keys, dict) else ():
        if key not in known:
            raise InputError(f"there is no key {quoted(key)}. {suggestion(key, known)}")
    if not isinstance(keys, dict) or set(keys) not in _FORMS:
        raise InputError(
            "give { low, high } with log or step if need be, { choices }, { value } or { mean, sd }."
        )
    if "choices" in keys or isinstance(keys.get("value"), str | bool):
        return _categorical(name, keys.get("choices", [keys.get("value")]))
    check_flag("log", keys.get("log", False))
    numbers = {key: value for key, value in keys.items() if key != "log"}
    for key, value in numbers.items():
        least = 0 if key in ("step", "sd") or keys.get("log") else -MAX_MAGNITUDE
        check_number(key, value, above=least, at_most=MAX_MAGNITUDE)
    if "value" in keys:
        value = keys["value"]
        return Variable(name, float(value), float(value), step=float(isinstance(value, int)))
    fields: dict[str, Any] = {"low": -np.inf, "high": np.inf} | {
        key: float(it) for key, it in numbers.items()
    }
    variable = Variable(name, log=keys.get("log", False), **fields)
    low, high, step = variable.low, variable.high, variable.step
    if low >= high or step > (high - low) * (1 + 1e-9):
        raise InputError("high must be above low, and by at least one step. For a constant, give { value }.")
    if variable.sd and not low <= variable.mean <= high:
        raise InputError("mean must lie between low and high.")
    if not step:
        return variable
    last = low + step * np.floor((high - low) / step + 1e-9)
    return replace(variable, high=float(variable.snapped(np.array([last]))[0]))


def _categorical(name: str, choices: Any) -> Variable:
    if not (
        isinstance(choices, list) and choices and all(isinstance(it, str | int | float) for it in choices)
    ):
        raise InputError("choices must be a list of words or numbers.")
    if len({name_key(str(each)) for each in choices} - {""}) < len(choices):
        raise InputError("one of its choices is empty, or is given twice.")
    return Variable.among(name, choices)
