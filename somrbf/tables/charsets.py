"""Which encoding a text file is in."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from chardet import EncodingEra, UniversalDetector

from somrbf.tables.sources import byte_blocks

_LETTERS = bytes(range(0x40, 0x100))
# Runs of bytes that Western text seldom has. It does have other pairs, as in créé.
_TELLING = rb"[\x80-\xff]{3}|[\xc2-\xdf][\x80-\xbf]|[\x80-\x9e][\x80-\xff]"
_NON_ASCII_WORD = re.compile(rb"(?<![\x40-\xff])[\x40-\xff]*(?:%s)[\x40-\xff]*" % _TELLING)


def detect_encoding(file: Path) -> str:
    """Python's name for chardet's verdict on the whole file. Raises UnicodeError if it is not text."""
    detector = UniversalDetector(
        encoding_era=EncodingEra.MODERN_WEB, prefer_superset=True, empty_input_encoding="utf-8"
    )
    for words in _non_ascii_words(file):
        detector.feed(words)
        if detector.done:
            break
    if not (encoding := detector.close()["encoding"]):
        raise UnicodeError
    return codecs.lookup(encoding).name


def _non_ascii_words(file: Path) -> Iterator[bytes]:
    """chardet weighs pairs of letters. Shown digits or a lone °, it takes a table for Thai or Chinese."""
    rest = b""
    for at, block in enumerate(byte_blocks(file)):
        if at == 0 and b"\0" in block[:1024]:  # UTF-16, UTF-32, or no text at all
            yield block
            return
        text = (rest + block).rstrip(_LETTERS) or rest + block
        rest = (rest + block)[len(text) :]
        if not text.isascii():
            yield b" ".join(_NON_ASCII_WORD.findall(text)) + b"\n"
    if not rest.isascii():
        yield b" ".join(_NON_ASCII_WORD.findall(rest)) + b"\n"
