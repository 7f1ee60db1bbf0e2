"""Which reader a file goes to, and what its failures mean."""

import csv
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import pyarrow as pa
from python_calamine import CalamineError

from somrbf.core.errors import InputError
from somrbf.tables import limits
from somrbf.tables.delimited import text_grid
from somrbf.tables.names import quoted
from somrbf.tables.options import ReadOptions
from somrbf.tables.rows import Chunk, grid_chunks
from somrbf.tables.sources import PACKED, PARQUET, WORKBOOKS, byte_blocks
from somrbf.tables.typed_formats import arff_chunks, arrow_chunks, json_lines_chunks, parquet_chunks
from somrbf.tables.workbooks import sheet_grid

# By how their content starts, since instruments often name a text or HTML file .xls so that Excel opens it.
_READERS = {
    rb"PAR1\x15": parquet_chunks,
    rb"ARROW1\0|\xff\xff\xff\xff": arrow_chunks,
    rb'(?:\xef\xbb\xbf)?\s*\{\s*"[^\n]*\}\s*(?:\n|$)|\{"[^\n]{60000}': json_lines_chunks,
    rb"(?i)(?:\xef\xbb\xbf)?(?:\s*+%[^\r\n]*+)*+\s*+@relation\s": arff_chunks,
}
_NOT_TABLES = {
    rb"(?is)[\xef\xbb\xbf\s]*<(?:!doctype html|html|head|meta|body|table|style|div)\b": "an HTML page",
    rb"[\xef\xbb\xbf\s]*<(?:\?xml|[\w:]+\s[^>]*xmlns)": "an XML document",
    rb"(?is)[\xef\xbb\xbf\s]*<.*</t[dhr]>": "an HTML page",
    rb"MIME-Version:": "a web archive",
    rb'[\xef\xbb\xbf\s]*(?:\{\s*"|\[\s*[\[{]|\[\s*[-\d"][^\],]*,[^\]]*\]\s*(?:\n|$))': "a JSON document",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"(?s)[\0-\x34]\0\0\0.{8}[\0\1]\0\0\0[\2-\x40]\0\0\0[A-Za-z]\w*\0": "a MATLAB file of version 4",
    rb"\x93NUMPY|(?s:PK\x03\x04.{26}[^/]{1,200}?\.npy)": "a NumPy array file",
    rb"SQLite format 3\0": "a SQLite database",
    rb"\x89HDF\r\n": "an HDF5 file",
    rb"CDF[\x01\x02\x05]": "a NetCDF file",
    rb"TDSm.\0": "a TDMS file",
    rb"FEA1.*\0": "a Feather file of version 1",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"RD[XA][23]\n|X\n\0\0\0": "an R data file",
    rb"<stata_dta>|\$FL[23]@|\0{12}\xc2\xea\x81\x60": "a Stata, SPSS or SAS file",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*": "an image",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "a misnamed archive",
}
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")
_WORKBOOK = (b"PK\3\4", b"\xd0\xcf\x11\xe0")


def _chunks(file: Path, options: ReadOptions, streaming: bool, may_convert: bool) -> Iterator[Chunk]:
    start, suffix = next(byte_blocks(file), b""), file.suffix.lower()
    if not start:
        raise InputError(f"{file.name} is empty. Export it again.")
    reader = next((reader for signature, reader in _READERS.items() if re.match(signature, start)), None)
    if suffix in PACKED and (reader in (parquet_chunks, arrow_chunks) or start.startswith(_WORKBOOK)):
        raise InputError(f"{file.name} holds a file that is not text. Unpack it.")
    if reader or suffix in PARQUET:
        return (reader or parquet_chunks)(file, options, streaming)
    as_ascii = start[2:200].replace(b"\0", b"") if start.startswith(_UTF_16) else b""
    for signature, kind in _NOT_TABLES.items():
        if re.match(signature, start) or re.match(signature, as_ascii):
            if "SQLite" in kind:
                raise InputError(f"{file.name} is {kind}. Give it as sqlite:///{file}, and pass --query.")
            raise InputError(
                f"{file.name} is {kind}, which somrbf does not read. Save its table as CSV or Parquet."
            )
    if start.startswith(_WORKBOOK):
        return grid_chunks(file, sheet_grid(file, options))
    if suffix in WORKBOOKS - {".xls"}:
        raise InputError(f"{file.name} is not an Excel workbook. Check the file's extension.")
    return grid_chunks(file, text_grid(file, options, streaming, may_convert))


def file_chunks(file: Path, options: ReadOptions, streaming: bool, may_convert: bool) -> Iterator[Chunk]:
    """At least one chunk, though it may have no rows."""
    try:
        yield from _chunks(file, options, streaming, may_convert)
    except UnicodeError:
        raise InputError(
            f"{file.name} is not readable as text. If it is text, pass its --encoding, such as cp1252."
        ) from None
    except csv.Error:
        limit = f"{limits.MAX_CELL_LENGTH:,} characters"
        raise InputError(
            f"{file.name} has a cell past the limit of {limit}. Look for an open quote."
        ) from None
    except (OSError, EOFError, CalamineError, pa.ArrowException, *_UNPACKING_ERRORS) as error:
        raise InputError(f"{file.name} cannot be read: {quoted(error)}. Check or export it again.") from error


# zipfile raises RuntimeError for a password, or a method that it lacks.
_UNPACKING_ERRORS = (RuntimeError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, ParseError, ExpatError)
