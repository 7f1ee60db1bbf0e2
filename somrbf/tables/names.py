"""Column names: when two are the same, and how they and cells appear in messages."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from somrbf.errors import InputError, suggestion


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, or the mark of a commented header."""
    return tidy(unicodedata.normalize("NFKC", name)).casefold().removeprefix("# ")


def _squeezed(name: str) -> str:
    return name_key(name).replace(" ", "").replace("_", "")


def positional_name(index: int) -> str:
    return f"column_{index + 1}"


def is_positional(name: str) -> bool:
    return re.fullmatch(r"column_\d+", name) is not None


def match_names(wanted: Iterable[str], names: Sequence[str], file: str) -> list[str]:
    """The file's spelling of each wanted name. A column without a name answers to its position."""
    exact = set(names)
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(_squeezed(name), []).append(name)
    found = []
    for name in wanted:
        key = _squeezed(name)
        position = f"column{key}" if key.isdigit() else key
        matches = [name] if name in exact else alike.get(key) or alike.get(position, [])
        if len(matches) > 1:
            raise InputError(f"{quoted(name)} could be {listed(matches)} in {file}. Spell it exactly.")
        if not matches and names and all(map(is_positional, names)):
            raise InputError(
                f"{file} has no header, so no column {quoted(name)}. Give a position from 1 to {len(names)}."
            )
        if not matches:
            spelled = [other for other in alike if key and other.startswith(key)]
            advice = suggestion(alike[spelled[0]][0] if len(spelled) == 1 else name, names)
            raise InputError(f"{file} has no column {quoted(name)}. {advice}")
        found.append(matches[0])
    return found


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
