"""Linear constraints, read from text. Nothing in the text is ever run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.tables.names import listed, nearest_name, quoted

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_SIGNS = {"<=": "<", "≤": "<", ">=": ">", "≥": ">", "==": "=", "<": "<", ">": ">", "=": "="}
_WORD = r"[^\W\d][\w.]*"
_ADVICE = 'Write sums of numbers and columns, as "cost <= 40" or "2 * a + b >= 1".'
_LONGEST = 10_000


@dataclass(frozen=True)
class Constraint:
    """low ≤ Σ weight × column ≤ high."""

    text: str
    weights: dict[str, float]
    low: float
    high: float

    def range_of(self, name: str) -> Floats:
        """Of its sum, scaled so that this column has the weight 1."""
        return np.sort(np.array([self.low, self.high]) / self.weights[name])

    def normalised(self) -> "Constraint":
        first = min(self.weights)
        weights = {name: weight / self.weights[first] for name, weight in self.weights.items()}
        return Constraint(self.text, weights, *self.range_of(first))


def parse_constraints(texts: Sequence[str], names: Sequence[str], any_word: bool = False) -> list[Constraint]:
    """Names are matched whole, so they may hold spaces and signs. With `any_word`, there may be others."""
    return [constraint for text in texts for constraint in _parse(text, names, any_word)]


def _parse(text: str, names: Sequence[str], any_word: bool) -> Iterator[Constraint]:
    if len(text) > _LONGEST:
        raise InputError(f"{quoted(text)} is longer than the limit of {_LONGEST:,} characters.")
    sides: list[list[tuple[str, str]]] = [[]]
    signs = []
    for kind, token in _tokens(text, names, any_word):
        if kind == "sign":
            signs.append(_SIGNS[token])
            sides.append([])
        else:
            sides[-1].append((kind, token))
    if not signs:
        raise InputError(f"{quoted(text)} compares nothing. {_ADVICE}")
    for sign, (left, right) in zip(signs, pairwise(_sum(side, text) for side in sides), strict=True):
        weights = {name: left.get(name, 0.0) - right.get(name, 0.0) for name in left | right}
        bound = -weights.pop("", 0.0)
        weights = {name: weight for name, weight in weights.items() if weight}
        if not weights or not np.isfinite([bound, *weights.values()]).all():
            raise InputError(f"{quoted(text)} limits no column. {_ADVICE}")
        yield Constraint(text, weights, -np.inf if sign == "<" else bound, np.inf if sign == ">" else bound)


def _tokens(text: str, names: Sequence[str], any_word: bool) -> Iterator[tuple[str, str]]:
    plain = sorted((each for each in names if not re.fullmatch(_NUMBER, each)), key=len, reverse=True)
    known = "|".join(rf"{re.escape(each)}(?!\w)" for each in plain) or "(?!)"
    pattern = (
        rf"(?P<known>{known})|(?P<quoted>\"[^\"]+\"|'[^']+'|`[^`]+`)|(?P<number>{_NUMBER})"
        rf"|(?P<sign>{'|'.join(_SIGNS)})|(?P<operator>[-+*/])|(?P<word>{_WORD})|(?P<other>\S)"
    )
    for match in re.finditer(pattern, text, re.IGNORECASE):
        kind, token = str(match.lastgroup), match[0]
        if kind == "other":
            raise InputError(f"{quoted(text)} cannot hold {quoted(token)}. {_ADVICE}")
        if kind in ("known", "quoted", "word"):
            yield "name", _spelling(token[1:-1] if kind == "quoted" else token, names, any_word, text)
        else:
            yield kind, token


def _spelling(word: str, names: Sequence[str], any_word: bool, text: str) -> str:
    if word in names:
        return word
    if alike := [name for name in names if name.casefold() == word.casefold()]:
        return alike[0]
    if any_word:
        return word
    near = nearest_name(word, names)
    advice = f"Did you mean {quoted(near)}?" if near else f"Choose from: {listed(names, 30)}."
    if not near and re.search(rf"(?<![<>])=\W*{re.escape(word)}\W*$", text):
        advice = (
            "To hold a category at one label, give it that value in the space, or use --fix with a model."
        )
    raise InputError(f"{quoted(word)} in {quoted(text)} is no input or output. {advice}")


def _sum(tokens: list[tuple[str, str]], text: str) -> dict[str, float]:
    """Each name's weight, and under "" the constant."""
    shape = "".join({"name": "x", "number": "1"}.get(kind, token) for kind, token in tokens)
    term = r"(?:(?:1\*?)?x(?:[*/]1)*|1(?:[*/]1)*)"
    if not re.fullmatch(rf"[-+]?{term}(?:[-+]{{1,2}}{term})*", shape):
        raise InputError(f"{quoted(text)} is not linear, or lacks a term. {_ADVICE}")
    weights: dict[str, float] = {}
    for match in re.finditer(rf"[-+]*{term}", shape):
        name, weight, divides = "", 1.0, False
        for kind, token in tokens[match.start() : match.end()]:
            if kind == "name":
                name = token
            elif kind == "number":
                weight *= (1 / float(token) if float(token) else np.inf) if divides else float(token)
            else:
                weight, divides = -weight if token == "-" else weight, token == "/"
        weights[name] = weights.get(name, 0.0) + weight
    return weights
