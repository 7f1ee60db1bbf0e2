"""How much input is accepted. Each limit is above what a table for this product plausibly needs."""

from somrbf.core.errors import InputError

MAX_ROWS = 50_000_000  # held in memory at once; a stream has no limit
MAX_BYTES = 16 * 2**30  # likewise
MAX_MAGNITUDE = 1e100  # of a value that is used; squares and their sums must stay finite
MAX_COLUMNS = 20_000
MAX_CELL_LENGTH = 100_000
MAX_LINE_BYTES = 2 * 2**20
MAX_SHEET_CELLS = 50_000_000
MAX_WORKBOOK_BYTES = 2 * 2**30
# Tables pack about tenfold. A small file may do far better, so it is always allowed some room.
MAX_PACKING_RATIO = 500
ALWAYS_UNPACKED_BYTES = 256 * 2**20


def check_limit(file: str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(f"{file} is past the limit of {limit:,} {unit}. Use a smaller part of it.")


def unpacked_limit(packed_bytes: int) -> int:
    return max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed_bytes)
