"""The error for input that the user can correct."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from math import inf, isfinite
from numbers import Integral, Real


class InputError(ValueError):
    """Bad data or an impossible setting. The message is one line: what is wrong, where, what to do.

    Examples
    --------
    >>> from somrbf import SOM
    >>> SOM(n_nodes=0).fit([[0.0], [1.0]])
    Traceback (most recent call last):
    somrbf.core.errors.InputError: n_nodes is 0, but must be a whole number, at least 1.
    """


class RunFailedError(Exception):
    """Work elsewhere failed, for the cause that the message names."""


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence to follow an unknown name: the nearest known one, or else the choices."""
    if near := get_close_matches(name, known, n=1):
        return f'Did you mean "{near[0]}"?'
    shown = ", ".join(list(known)[:20])
    return f"Choose from: {shown}{', …' if len(known) > 20 else '.'}"


def check_choice(setting: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{setting} is {value!r}, but must be one of: {', '.join(choices)}.")


def check_number(
    setting: str,
    value: object,
    *,
    at_least: float = -inf,
    above: float = -inf,
    at_most: float = inf,
    whole: bool = False,
) -> None:
    """Refuse a setting that is not a finite number within its bounds."""
    if isinstance(value, Integral if whole else Real) and not isinstance(value, bool):
        number = float(value)
        if isfinite(number) and at_least <= number <= at_most and number > above:
            return
    bounds = {"at least": at_least, "above": above, "at most": at_most}
    limits = " and ".join(f"{word} {bound:g}" for word, bound in bounds.items() if isfinite(bound))
    kind = "a whole number" if whole else "a number"
    raise InputError(f"{setting} is {value!r}, but must be {kind}{', ' if limits else ''}{limits}.")


def without_password(url: str) -> str:
    """An address that is fit for a message or a file."""
    return re.sub(r"://[^/@]*@", "://", url)


def check_flag(setting: str, value: object) -> None:
    if type(value).__name__ != "bool":  # numpy's has the same name
        raise InputError(f"{setting} is {value!r}, but must be True or False.")
