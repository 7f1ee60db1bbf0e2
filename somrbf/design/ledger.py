"""A campaign's runs.csv: every run that was paid for, written as soon as it finishes."""

import csv
import io
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.design.runs import Runs
from somrbf.design.simulator import Result
from somrbf.design.space import Space
from somrbf.storage.bundle import digest_of
from somrbf.storage.folder import Folder
from somrbf.tables.names import name_key, quoted
from somrbf.tables.writing import table_bytes

FILE = "runs.csv"
_FIRST, _LAST = ["run"], ["failed", "message", "simulator"]
_NO_VALUE = "No finite value for"


@dataclass(frozen=True)
class Entry:
    values: Floats
    outputs: dict[str, float]
    failure: str


@dataclass
class Ledger:
    folder: Folder
    space: Space
    mark: str  # Of the simulator's version.
    needed: tuple[str, ...]  # A run fails without these outputs; if none is named, with any that is NaN.
    entries: dict[int, Entry] = field(default_factory=dict)  # By the run's number, from 1.
    notes: list[str] = field(default_factory=list)
    _written: bytes = b""

    @classmethod
    def open(cls, folder: Folder, space: Space, digest: str, needed: tuple[str, ...]) -> Self:
        """With the folder's runs, if they are of this simulator and these inputs."""
        if taken := [name for name in (*space.names, *needed) if name_key(name) in (*_FIRST, *_LAST)]:
            raise InputError(f"{FILE} has a column {quoted(taken[0])} of its own. Choose another name.")
        # A letter comes first, so that no spreadsheet reads the digest as a number.
        ledger = cls(folder, space, f"v{digest}", needed)
        if not folder.has(FILE):
            return ledger
        content = folder.read(FILE)
        header, *rows = [*csv.reader(io.StringIO(content.decode("utf-8-sig", "replace"), newline=""))] or [[]]
        if header[:1] != _FIRST or header[-len(_LAST) :] != _LAST:
            raise InputError(
                f"{folder / FILE} is not as a campaign writes it. Move it, or choose another --out."
            )
        for row in rows:
            with suppress(ValueError, IndexError):
                ledger._read(header, row)
        if others := len(rows) - len(ledger.entries):
            ledger.notes.append(
                f"{others:,} earlier runs were of another simulator or other inputs, and do not count."
            )
        ledger._written = table_bytes(ledger.table(), FILE)
        return ledger

    def _read(self, header: list[str], row: list[str]) -> None:
        inputs, outputs = slice(1, len(self.space) + 1), slice(len(self.space) + 1, -len(_LAST))
        if row[-1] != self.mark or [*map(name_key, header[inputs])] != [*map(name_key, self.space.names)]:
            return
        values = [
            [*map(name_key, each.labels)].index(name_key(cell)) if each.choices else float(cell)
            for each, cell in zip(self.space.variables, row[inputs], strict=True)
        ]
        pairs = zip(header[outputs], row[outputs], strict=True)
        results = {name.removeprefix("'"): float(cell or "nan") for name, cell in pairs}
        # Which outputs are needed may have changed.
        failed = row[-3].lower() == "true" and not row[-2].startswith(_NO_VALUE)
        self._enter(int(row[0]), np.array(values, float), results, (row[-2] or "Marked as failed.") * failed)

    def _enter(self, number: int, values: Floats, outputs: dict[str, float], failure: str) -> None:
        absent = [name for name in self.needed or outputs if np.isnan(outputs.get(name, np.nan))]
        failure = failure or (f"{_NO_VALUE} {quoted(absent[0])}." if absent else "")
        self.entries[number] = Entry(values, outputs, " ".join(failure.split()))

    def add(self, number: int, values: Floats, result: Result) -> None:
        taken = {*map(name_key, self.space.names), *_FIRST, *_LAST}
        outputs = {name: value for name, value in result.outputs.items() if name_key(name) not in taken}
        self._enter(number, values, outputs, result.failure)
        if self.folder.has(FILE) and (found := self.folder.read(FILE)) != self._written:
            self.folder.write(kept := f"runs-{digest_of(found)[:8]}.csv", found, durable=True)
            self.notes.append(f"The earlier {FILE} is kept as {kept}.")
        self._written = table_bytes(self.table(), FILE)
        self.folder.write(FILE, self._written, durable=True)

    def merged(self, numbers: range, proposed: Floats) -> dict[int, Floats]:
        """A batch's designs by number: those that have been run, and new ones for the rest."""
        made = {number: self.entries[number].values for number in numbers if number in self.entries}
        fresh = (row for row in proposed if not any(np.array_equal(row, own) for own in made.values()))
        return made | dict(zip((number for number in numbers if number not in made), fresh, strict=False))

    def runs(self, before: float = np.inf) -> Runs:
        entries = [entry for number, entry in sorted(self.entries.items()) if number < before]
        names = dict.fromkeys([*(name for entry in entries for name in entry.outputs), *self.needed])
        outputs = {name: np.array([entry.outputs.get(name, np.nan) for entry in entries]) for name in names}
        values = np.reshape([entry.values for entry in entries], (-1, len(self.space)))
        return Runs(values, outputs, np.array([bool(entry.failure) for entry in entries], bool))

    @property
    def given(self) -> list[str]:
        """The outputs that the simulator has named."""
        return list(
            dict.fromkeys(name for _, entry in sorted(self.entries.items()) for name in entry.outputs)
        )

    def table(self) -> pa.Table:
        numbers, runs = sorted(self.entries), self.runs()
        outputs = {name: pa.array(runs.outputs[name], from_pandas=True) for name in self.given}
        notes = runs.failed, [self.entries[each].failure or None for each in numbers], [self.mark] * len(runs)
        return pa.table(
            {"run": numbers}
            | self.space.columns(runs.values)
            | outputs
            | dict(zip(_LAST, notes, strict=True))
        )
