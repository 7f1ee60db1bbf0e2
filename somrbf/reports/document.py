"""A report as plain data. All of its text is text: the page and the artifacts escape it."""

from base64 import b64encode
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    rows: list[list[str]]
    # For each cell: "", "good", "bad" or "quiet".
    marks: list[list[str]] = field(default_factory=list)
    # Whether it also appears in the Prefect UI.
    main: bool = False


@dataclass(frozen=True)
class Figure:
    caption: str
    png: bytes
    main: bool = False

    @property
    def url(self) -> str:
        return f"data:image/png;base64,{b64encode(self.png).decode()}"


@dataclass(frozen=True)
class Section:
    title: str
    items: list[str | Table | Figure]


@dataclass(frozen=True)
class Report:
    title: str
    verdict: list[str]
    sections: list[Section]


def number(value: float, digits: int = 3) -> str:
    """Significant digits, with no exponent for everyday sizes."""
    if 10**digits <= abs(value) + 0.5 < 1e7:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
