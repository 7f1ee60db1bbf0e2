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
class Picture:
    """An SVG image, and its size in CSS pixels."""

    svg: str
    width: int
    height: int

    @property
    def url(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}"


@dataclass(frozen=True)
class Figure:
    caption: str
    # All of one size. The page wraps them to its width.
    panels: list[Picture]
    legend: Picture | None = None
    main: bool = False

    def as_one_picture(self, width: int = 1200) -> Picture:
        """The panels in rows of at most that width, below the legend."""
        size, legend = self.panels[0], self.legend or Picture("", 0, 0)
        columns = min(len(self.panels), max(1, width // size.width))
        placed = [(legend, 0, 0)] * bool(self.legend) + [
            (panel, at % columns * size.width, legend.height + at // columns * size.height)
            for at, panel in enumerate(self.panels)
        ]
        images = "".join(
            f'<image x="{x}" y="{y}" width="{each.width}" height="{each.height}" href="{each.url}"/>'
            for each, x, y in placed
        )
        width, height = max(columns * size.width, legend.width), placed[-1][2] + size.height
        root = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">'
        return Picture(f'{root}<rect width="100%" height="100%" fill="white"/>{images}</svg>', width, height)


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
