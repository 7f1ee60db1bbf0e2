"""From lines of text to rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator

# In text aligned by spaces, cells are parted by any run of them, or only by runs of two or more.
SPACE, SPACES = ALIGNED = " ", "  "

_WIDE_GAP = re.compile(r"  +| *\t[ \t]*")
_TRAILING_COMMENT = re.compile(r"^(\s*[-+.\d][^\"#]*\s)#\s.*", re.DOTALL)
_VECTORS = re.compile(r"(?=.*\(\s*[^\s)]+\s)[-+.\deE\s()]+")  # 0.5 (1 0 0), as solvers write them


def split_lines(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator in ALIGNED:
        return (_split_aligned(line, separator) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split_aligned(line: str, separator: str) -> list[str]:
    if "#" in line:
        line = _TRAILING_COMMENT.sub(r"\1", line)
    if "(" in line and _VECTORS.fullmatch(line):
        line = line.replace("(", " ").replace(")", " ")
    if not (line := line.strip()):
        return []
    if separator == SPACES:
        return [cell.strip('"') for cell in _WIDE_GAP.split(line)]
    if line.isascii() and '"' not in line:
        return line.split()
    return next(csv.reader([line.replace("\t", " ")], delimiter=" ", skipinitialspace=True))
