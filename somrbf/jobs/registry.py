"""A job's folder: its models, which of them is current, and what it has already seen."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from somrbf.core.arrays import Integers
from somrbf.core.errors import InputError
from somrbf.core.workspace import workspace
from somrbf.jobs.config import JOB_NAME
from somrbf.model.table_model import TableModel
from somrbf.storage.folder import Folder
from somrbf.storage.leases import exclusive_lock
from somrbf.storage.model_files import MANIFEST, load, save
from somrbf.storage.versioned import Format

_FORMAT = Format("somrbf-job", 1, "state.json", "job", "Restore its folder.")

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
    # Hashes of the rows that were in the table at a promotion, or have taken part in a challenge.
    spent: Integers = field(default_factory=lambda: np.empty(0, np.uint64))
    # By version, each target's held-out RMSE when it was promoted.
    errors: dict[str, list[float]] = field(default_factory=dict)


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

    def model_path(self, version: int) -> Path:
        return self.path / "models" / str(version)

    def versions(self) -> list[int]:
        names = [each.parent.name for each in self.path.glob(f"models/*/{MANIFEST}")]
        return sorted(map(int, filter(str.isdecimal, names)))

    def promote(self, model: TableModel, rmse: list[float], state: JobState) -> int:
        version = max([0, *self.versions(), *state.lineage]) + 1
        save(model, self.model_path(version))
        errors = state.errors | {str(version): rmse}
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
            load(self.model_path(to))
            earlier = takewhile(lambda each: each != to, lineage)
            self.record(replace(state, lineage=[*earlier, to]))
        return lineage[-1], to


def find_model(name: str, base: Path = Path()) -> tuple[TableModel, str]:
    """The current model of a job of that name, or else the model in that folder; and which it is."""
    store = JobStore(name) if JOB_NAME.fullmatch(name) else None
    if store and (lineage := store.state().lineage):
        return load(store.model_path(lineage[-1])), f"version {lineage[-1]} of the job {name}"
    place = name if "://" in name else base / Path(name).expanduser()
    if store and not Path(place).exists():
        raise InputError(
            f'"{name}" is neither a model\'s folder nor a retrain job that has promoted a model. '
            "For a fit job, give its out folder."
        )
    if not isinstance(model := load(place), TableModel):
        raise InputError(
            f"The {type(model).__name__} in {name} knows no columns. Use a model from `somrbf fit`."
        )
    return model, f"the model in {name}"
