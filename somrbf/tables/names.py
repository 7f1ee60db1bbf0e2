"""Column names: when two are the same, and how they and cells appear in messages."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from somrbf.core.errors import InputError

MOST_NAMES = 30  # in a message that offers or asks for columns


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, or the mark of a comment or of escaped text."""
    return re.sub(r"^(?:[#%]+ ?(?=\w)|'(?=[-+=@]))", "", tidy(unicodedata.normalize("NFKC", name)).casefold())


def _squeezed(name: str) -> str:
    return name_key(name).replace(" ", "").replace("_", "")


def positional_name(index: int) -> str:
    return f"column_{index + 1}"


def is_positional(name: str) -> bool:
    return re.fullmatch(r"column_\d+", name) is not None


def find_names(wanted: Iterable[str], names: Sequence[str], file: str) -> dict[str, str]:
    """The file's spelling of each wanted name that it has. An unnamed column answers to its position."""
    exact = set(names)
    if exact.issuperset(wanted := list(wanted)):
        return {name: name for name in wanted}
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(_squeezed(name), []).append(name)
    found = {}
    for name in wanted:
        key = _squeezed(name)
        position = f"column{key}" if key.isdigit() else key
        matches = [name] if name in exact else alike.get(key) or alike.get(position, [])
        if len(matches) > 1:
            raise InputError(f"{quoted(name)} could be {listed(matches)} in {file}. Spell it exactly.")
        if matches:
            found[name] = matches[0]
    return found


def match_names(wanted: Sequence[str], names: Sequence[str], file: str) -> list[str]:
    """The file's spelling of each wanted name. One that it lacks is an error."""
    found = find_names(wanted, names, file)
    for name in (name for name in wanted if name not in found):
        if names and all(map(is_positional, names)):
            raise InputError(
                f"{file} has no header, so no column {quoted(name)}. Give a position from 1 to {len(names)}."
            )
        near = nearest_name(name, names)
        advice = f'Did you mean "{near}"?' if near else f"Choose from: {listed(names, MOST_NAMES)}."
        raise InputError(f"{file} has no column {quoted(name)}. {advice}")
    return [found[name] for name in wanted]


def nearest_name(name: str, names: Sequence[str]) -> str | None:
    """The only one that starts with this name, or the only one that contains it, or else a similar one."""
    key, spellings = _squeezed(name), {_squeezed(other): other for other in names}
    for holds in (str.startswith, str.__contains__):
        if len(holders := [other for other in spellings if holds(other, key)]) == 1:
            return spellings[holders[0]]
    return next((spellings[near] for near in get_close_matches(key, spellings, n=1)), None)


def distinct_names(names: Iterable[str]) -> list[str]:
    """The names, with a count after each repeat: x, x_2, x_3."""
    names = list(names)
    taken, counts, result = set(names), dict[str, int](), []
    for name in names:
        new = name
        while name in counts and new in taken:
            counts[name] += 1
            new = f"{name}_{counts[name]}"
        counts.setdefault(name, 1)
        taken.add(new)
        result.append(new)
    return result


def quoted(text: object) -> str:
    """A user's text, made safe and short enough for a one-line message."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text)[:81])
    return f'"{shown[:80]}…"' if len(shown) > 80 else f'"{shown}"'


def listed(texts: Sequence[str], most: int = 5) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
