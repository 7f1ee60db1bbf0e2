"""Units of measurement: what looks like one, and when two spellings are the same. Nothing is converted."""

import re
import unicodedata

from somrbf.core.errors import InputError
from somrbf.tables.names import quoted

_SYMBOL = (
    r"(?:[fpnuμmcdhkMG]?(?:m|g|s|A|K|N|Pa|J|W|Wh|Ah|V|VA|Hz|S|Ω|[oO]hms?|mol|[lL]|bar|eV|Nm|rad)|m[TFH]|k[tC]"
    r"|[CFh%‰]|°[CFKRT]?|(?i:min|sec|hr|yr|psi[ag]?|ksi|rpm|pp[mbt]|dBA?m?|in|ft|lbf?s?|atm|torr|mmHg|mph|gal"
    r"|(?:milli|micro|kilo)?(?:second|volt|amp|ampere|watt|newton|pascal|met(?:er|re)|gram)s?"
    r"|minutes|hours|days|kelvin|percent|strain|counts|feet|inch(?:es)?|kips?|kgf|[gc]pm|cf[ms]|sccm|slpm|hp|btu"
    r"|k?cal|knots|kts?|c(?:p|st)|ntu|psu|bits|a\.u\.|(?:wt|vol|mol|at)\.?%|%rh))(?:-?\d)?"
)
_UNIT = re.compile(rf"(?:1/)?{_SYMBOL}(?:[/*.·-]{_SYMBOL})*")
_SYNONYMS = {
    r"^[(\[]|[)\]]$|[\s^_]": "",
    r"(?i)^(?:deg(?:rees?)?\.?|°|o)?(c|celsius)$": "°C",
    r"(?i)^(?:deg(?:rees?)?\.?|°|o)?(f|fahrenheit)$": "°F",
    r"(?i)^deg(?:rees?)?(?=.?$)": "°",
    r"^u(?=[mgsAVSlL])": "μ",
    r"(?i)^(?:sec|seconds?)$": "s",
    r"(?i)^volts?$": "V",
    r"(?<![A-Za-z])([mμ]?)l\b": r"\1L",
    r"(?i)^(?:[-–—]+|units?:?)$": "",
}


def unit_key(unit: str) -> str:
    """Equal for [°C], degC and deg C. Letter case counts, as between mW and MW."""
    key = unicodedata.normalize("NFKC", unit)
    for pattern, replacement in _SYNONYMS.items():
        key = re.sub(pattern, replacement, key)
    return key


def looks_like_unit(cell: str) -> bool:
    return cell[:1] + cell[-1:] in ("()", "[]") or (len(cell) < 20 and bool(_UNIT.fullmatch(unit_key(cell))))


def units_differ(first: str, second: str) -> bool:
    """A column that states no unit agrees with any."""
    return first != second and len({unit_key(first), unit_key(second)} - {""}) > 1


def check_unit(column: str, file: str, unit: str, expected: str, source: str) -> None:
    if units_differ(unit, expected):
        raise InputError(
            f"{quoted(column)} in {file} is in {quoted(unit)}, but was in {quoted(expected)} in {source}. "
            "Convert it."
        )
