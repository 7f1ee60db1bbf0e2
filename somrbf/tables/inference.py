"""Type inference: from columns of text to columns of values."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from somrbf.tables.missing_codes import words_among
from somrbf.tables.notations import (
    COMMA,
    MISSING_LABELS,
    MISSING_VALUES,
    NOTATIONS,
    NUMBERS,
    POINT,
    WHOLE,
    Column,
    in_unit,
    looks_like_value,
    parse,
    usual_unit,
    with_nulls,
)
from somrbf.tables.options import ReadOptions

ONLY_A_POINT = re.compile(r"-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,})|\d\.\d+[eE][+-]?\d+)")


@dataclass(frozen=True)
class Candidates:
    """What a column of text can be read as."""

    # The notations that read every cell, the preferred first, with the values where they are at hand.
    fits: dict[str, Column | None] = field(default_factory=dict)
    unit: str = ""
    only_gaps: bool = False
    only_blanks: bool = False
    has_codes: bool = False  # digits that a number would not keep
    has_commas: bool = False
    has_hundreds: bool = False  # bare numbers of three digits

    def joined(self, other: "Candidates") -> "Candidates":
        """The candidates of both sets of rows, without their values."""
        filled = [each for each in (self, other) if not each.only_gaps] or [self]
        first, last = filled[0], filled[-1]
        return Candidates(
            dict.fromkeys(name for name in first.fits if name in last.fits and first.unit == last.unit),
            first.unit,
            first.only_gaps,
            self.only_blanks and other.only_blanks,
            self.has_codes or other.has_codes,
            self.has_commas or other.has_commas,
            self.has_hundreds or other.has_hundreds,
        )


def find_candidates(cells: Column, missing: Collection[str], keep_codes: bool) -> Candidates:
    if any(ONLY_A_POINT.fullmatch(cell or "") for cell in cells[:20].to_pylist()):
        with suppress(pa.ArrowInvalid):
            return Candidates({POINT: _plain_numbers(cells)})  # most columns of most files end here
    # Among plain numbers a code is compared by value, later: -200 is also -200,0.
    words = words_among(missing)
    found = _candidates(cells, words, keep_codes)
    if not found.fits and len(words) < len(missing):
        return _candidates(cells, missing, keep_codes)
    return found


def _candidates(cells: Column, missing: Collection[str], keep_codes: bool) -> Candidates:
    first = _filled(cells[:20], missing).drop_null()
    if not all(map(looks_like_value, in_unit(first, usual_unit(first[:1])).fill_null("").to_pylist())):
        return Candidates()
    filled = _filled(cells, missing)
    if filled.null_count == len(filled):
        return Candidates(only_gaps=True, only_blanks=with_nulls(cells, [""]).null_count == len(cells))
    sample = filled.drop_null()[:100]
    if keep_codes and pc.all(pc.ascii_is_alnum(sample)).as_py() and _holds_codes(filled):
        return Candidates(has_codes=True)
    unit, gaps = usual_unit(sample[:1]), filled.null_count  # all must have the first cell's unit
    sample, filled = in_unit(sample, unit), in_unit(filled, unit)
    fits: dict[str, Column | None] = {}
    for notation in NUMBERS if unit else NOTATIONS:
        if fits and notation.split()[0] != next(iter(fits)).split()[0]:
            break  # only notations of one family can compete
        if not parse(sample, notation).null_count and (values := parse(filled, notation)).null_count == gaps:
            fits[notation] = values
    found = Candidates(fits, unit)
    if WHOLE in fits:
        hundreds = pc.and_(pc.greater_equal(fits[WHOLE], 100), pc.less(fits[WHOLE], 1000))
        return replace(found, fits=fits | {POINT: None, COMMA: None}, has_hundreds=_any(hundreds))
    if len(fits) > 1:
        commas, hundreds = (_any(pc.match_substring_regex(filled, sign)) for sign in (",", r"^\d\d\d$"))
        return replace(found, has_commas=commas, has_hundreds=hundreds)
    return found


def _any(flags: Column) -> bool:
    return bool(pc.any(flags).as_py())


def convert(cells: Column, notation: str | None, unit: str, missing: Collection[str]) -> Column:
    """Values under a notation that is known to fit, or else labels."""
    if notation is None:
        distinct = cells.unique()
        labels = pc.utf8_normalize(with_nulls(distinct, [*MISSING_LABELS, *missing]), "NFC")
        labels = pc.replace_substring(labels, "\N{NO-BREAK SPACE}", " ")
        return cells if labels == distinct else labels.take(pc.index_in(cells, distinct))
    if notation == POINT and not unit:
        with suppress(pa.ArrowInvalid):
            return _plain_numbers(cells)
    return parse(in_unit(_filled(cells, words_among(missing)), unit), notation)


def _filled(cells: Column, missing: Collection[str]) -> Column:
    if not missing and pc.all(pc.ascii_is_decimal(cells)).as_py():
        return cells
    return with_nulls(cells, [*MISSING_VALUES, *missing])


def _plain_numbers(cells: Column) -> Column:
    numbers = cells.cast(pa.float64())
    return pc.if_else(gaps, None, numbers) if _any(gaps := pc.is_nan(numbers)) else numbers


def _holds_codes(cells: Column) -> bool:
    """Whether a number would lose digits of some cell: 007, 0x1F, or a serial too long to hold."""
    lengths = pc.binary_length(cells)
    suspects = pc.or_(pc.and_(pc.starts_with(cells, "0"), pc.greater(lengths, 1)), pc.greater(lengths, 18))
    return _any(pc.match_substring_regex(cells.filter(suspects), r"^(0[xX]\w+|\d+)$"))


def choose_notations(columns: dict[str, Candidates], options: ReadOptions) -> dict[str, str | None]:
    """One notation for each column, or None to leave it as text.

    1,234 and 01/02/2024 have two readings. An option decides, or else the file's other columns do.
    """
    conventions = {fit.split()[-1] for each in columns.values() if len(each.fits) == 1 for fit in each.fits}
    chosen: dict[str, str | None] = {}
    for name, each in columns.items():
        if WHOLE in each.fits or len(each.fits) < 2:
            chosen[name] = next(iter(each.fits), None)
        else:
            by_ending = {notation.split()[-1]: notation for notation in each.fits}
            said = options.date_order if "day-first" in by_ending else options.decimal_mark
            chosen[name] = by_ending.get(said or _likely_ending(conventions & by_ending.keys(), each))
    return chosen


def _likely_ending(conventions: set[str], column: Candidates) -> str:
    """With no convention, 1.234 is a decimal and 1,234 is open. Beside 998, neither is a decimal."""
    mark = "comma" if column.has_commas else "point"
    ending = next(iter(conventions)) if len(conventions) == 1 else "" if column.has_commas else "point"
    return "" if ending == mark and column.has_hundreds else ending
