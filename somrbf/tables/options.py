"""What a user can say about a file that does not say it itself."""

from dataclasses import dataclass

from somrbf.core.errors import InputError, check_choice, check_number

SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the choice to the file. On the command line `date_order` is `--date-order`, and so on."""

    sheet: str | None = None
    missing: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    decimal_mark: str | None = None
    date_order: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None

    def __post_init__(self) -> None:
        if self.decimal_mark is not None:
            check_choice("--decimal-mark", self.decimal_mark, ("point", "comma"))
        if self.date_order is not None:
            check_choice("--date-order", self.date_order, ("day-first", "month-first"))
        if self.separator is not None and not (len(self.separator) == 1 and self.separator.isascii()):
            check_choice("--separator", self.separator, SEPARATORS)
        if self.skip_rows is not None:
            check_number("--skip-rows", self.skip_rows, at_least=0, at_most=100_000, whole=True)
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f'--encoding "{self.encoding}" is unknown. Try utf-8 or cp1252.') from None
