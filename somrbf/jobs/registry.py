"""A job's folder: its models, which of them is current, and what it has already seen."""

from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.errors import InputError
from somrbf.core.workspace import workspace
from somrbf.jobs.arrivals import Ledger, inputs_of, no_hashes
from somrbf.jobs.config import JOB_NAME
from somrbf.model.corrected import Tracking
from somrbf.model.map_model import MapModel
from somrbf.model.table_model import TableModel
from somrbf.storage.folder import Folder
from somrbf.storage.leases import exclusive_lock
from somrbf.storage.model_files import MANIFEST, MODEL, load, save
from somrbf.storage.versioned import Format
from somrbf.training.dataset import Dataset

_FORMAT = Format("somrbf-job", 2, "state.json", "job", "Restore its folder.")

# The names of a job's final states in the Prefect UI.
PROMOTED, KEPT, ALARM = "Promoted", "Kept", "Alarm"


class JobBusyError(InputError):
    """Another run of the job holds its lock."""


@dataclass(frozen=True)
class JobState:
    """It is replaced as a whole, so a promotion either happened or did not."""

    # The versions that were promoted and not rolled back; the last is current.
    lineage: list[int] = field(default_factory=list)
    # Digests of what has been dealt with: a retrain job's table and settings, or each file of a score job.
    handled: dict[str, str] = field(default_factory=dict)
    # Digests of the files that a score job could not score.
    failures: dict[str, str] = field(default_factory=dict)
    # Hashes of the rows that a run has seen, and so has scored if it could.
    spent: Integers = field(default_factory=no_hashes)
    # By version, each target's held-out RMSE when it was promoted.
    errors: dict[str, list[float]] = field(default_factory=dict)
    accuracies: dict[str, float] = field(default_factory=dict)  # By version, of a model of classes.
    # The columns that are inputs until the job's settings say otherwise.
    inputs: list[str] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    # The hash of the last row in the table that the current model has learned from.
    last_row: int | None = None
    # Whether the last run found the table short, and perhaps half written.
    in_doubt: bool = False
    # For each target, the latest misses, over their expected deviations.
    scores: list[Floats] = field(default_factory=list)
    # What has changed about the current model since it was promoted.
    tracking: Tracking | None = None
    # Each alarm that stands, by its kind and column.
    alarms: dict[str, str] = field(default_factory=dict)

    def after_learning(self, dataset: Dataset, excluded: Flags) -> "JobState":
        hashes = dataset.row_hashes()
        doubted = excluded & np.isin(hashes, self.ledger.doubted)
        return replace(
            self,
            spent=np.unique(hashes),
            inputs=self.inputs or dataset.inputs,
            ledger=Ledger(no_hashes(), hashes[doubted], hashes[excluded & ~doubted], self.ledger.withdrawn),
            last_row=int(hashes[dataset.structure.labelled & ~excluded][-1]),
            tracking=None,
        )


class JobStore:
    def __init__(self, name: str) -> None:
        self.name, self.path = name, workspace() / "jobs" / name
        self.folder = Folder.at(self.path)

    def exclusively(self) -> AbstractContextManager[object]:
        busy = f'The job "{self.name}" is already running. Try again when it has finished.'
        try:
            return exclusive_lock(self.path / "lock", busy)
        except InputError:
            raise JobBusyError(busy) from None

    def state(self) -> JobState:
        return _FORMAT.read(self.folder) if self.folder.has(_FORMAT.manifest) else JobState()

    def record(self, state: JobState) -> None:
        _FORMAT.write(self.folder, state)

    def last_change(self) -> int:
        file = self.path / _FORMAT.manifest
        return file.stat().st_mtime_ns if file.exists() else 0

    def model_path(self, version: int) -> Path:
        return self.path / "models" / str(version)

    def versions(self) -> list[int]:
        names = [each.parent.name for each in self.path.glob(f"models/*/{MANIFEST}")]
        return sorted(map(int, filter(str.isdecimal, names)))

    def current(self, state: JobState, or_none: bool = False) -> TableModel | None:
        """None if there is none yet, or if its folder is gone. `or_none` takes a damaged one for gone."""
        if not state.lineage or not (self.model_path(state.lineage[-1]) / MANIFEST).exists():
            return None
        with suppress(*[InputError] * or_none):
            model = load(self.model_path(state.lineage[-1]))
            return state.tracking.applied_to(model) if state.tracking else model
        return None

    def undone_rows(self, state: JobState) -> Integers:
        """Those of a version that was rolled back. They alone must not bring it back."""
        latest = max(map(int, state.errors), default=0)
        if latest == state.lineage[-1] or latest not in self.versions():
            return no_hashes()
        return load(self.model_path(latest)).row_hashes

    def promote(
        self, model: TableModel, rmse: list[float], state: JobState, accuracy: float | None = None
    ) -> int:
        version = max([0, *self.versions(), *state.lineage, *map(int, state.errors)]) + 1
        save(model, self.model_path(version))
        errors = state.errors | {str(version): rmse}
        if accuracy is not None:
            state = replace(state, accuracies=state.accuracies | {str(version): accuracy})
        self.record(replace(state, lineage=[*state.lineage, version], errors=errors))
        return version

    def roll_back(self, to: int | None) -> tuple[int, int]:
        """The version that was current, and the one that now is: by default, the one before."""
        with self.exclusively():
            state = self.state()
            lineage = state.lineage
            if len(lineage) < (1 if to else 2):
                raise InputError(f'The job "{self.name}" has no earlier model to return to.')
            to = to or lineage[-2]
            if to not in self.versions():
                raise InputError(f'The job "{self.name}" has no version {to}. See `somrbf jobs`.')
            inputs = inputs_of(load(self.model_path(to)))
            earlier = takewhile(lambda each: each != to, lineage)
            # The version is as it was promoted, and what was learned of the other's misses is forgotten.
            reset: Any = {"inputs": inputs, "last_row": None, "scores": [], "tracking": None, "alarms": {}}
            self.record(replace(state, lineage=[*earlier, to], **reset))
        return lineage[-1], to


def find_model(name: str, base: Path = Path()) -> tuple[TableModel, str]:
    """As `find_scorer`, for a model that predicts targets."""
    model, which = find_scorer(name, base)
    if not isinstance(model, TableModel):
        raise InputError(f"{name} is a map, which predicts no target. Use a model from `somrbf fit`.")
    return model, which


def find_scorer(name: str, base: Path = Path()) -> tuple[TableModel | MapModel, str]:
    """The current model of a job of that name, or else the model in that folder; and which it is."""
    store = JobStore(name) if JOB_NAME.fullmatch(name) else None
    if store and (state := store.state()).lineage:
        which = f"version {state.lineage[-1]} of the job {name}"
        if not (current := store.current(state)):
            raise InputError(f"The folder of {which} is gone. Restore it, or run `somrbf retrain {name}`.")
        return current, which
    place = name if "://" in name else base / Path(name).expanduser()
    if store and not Path(place).exists():
        raise InputError(
            f'"{name}" is neither a model\'s folder nor a retrain job that has promoted a model. '
            "For a fit job, give its out folder."
        )
    if not isinstance(model := load(place), TableModel | MapModel):
        raise InputError(
            f"The {type(model).__name__} in {name} knows no columns. Use a model from `somrbf fit`."
        )
    return model, f"the model in {name}"


def version_of(name: str, base: Path) -> int | str:
    """A job's current version, or else the start of the digest of the model in that folder."""
    if JOB_NAME.fullmatch(name) and (lineage := JobStore(name).state().lineage):
        return lineage[-1]
    folder = Folder.at(name if "://" in name else base / Path(name).expanduser())
    holder = next(each for each in (folder, folder / MODEL, folder.parent) if each.has(MANIFEST))
    return f"sha256:{holder.digest(MANIFEST)[:12]}"
