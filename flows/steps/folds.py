"""Reading a user's table in a flow, and cutting it into folds."""

from collections.abc import Sequence
from typing import Any

from somrbf.evaluation.sample import seed_of
from somrbf.flows.runtime.run import Run
from somrbf.flows.runtime.submitter import Pending
from somrbf.flows.steps.plans import Case
from somrbf.settings import TableSettings, ValidationSettings
from somrbf.storage.inputs import Source, on_disk
from somrbf.tasks.tables import cut_fold, read_source


def submit_table(
    run: Run, settings: TableSettings, inputs: Sequence[str] = (), read: Any = read_source
) -> Pending:
    """With `inputs`, no other column is one."""
    with on_disk(settings.table, settings.query) as path:
        source = Source.of(settings, path, inputs)
        run.inputs |= source.digests
        loaded = run.submit(read, f"read {source.name}", source, here=True)
        run.stored(loaded)
    return loaded


def submit_folds(
    run: Run, dataset: Pending, settings: ValidationSettings, count: int, repetitions: int = 1, first: int = 0
) -> list[Case]:
    """Of `count` folds, those from `first` on."""
    folds = range(first, count)
    cases, alone = [], repetitions * len(folds) == 1
    # A task on a cluster costs about 0.4 s, so there the models of a fold share one.
    light = bool(settings.dask) and not alone
    for repetition in range(repetitions):
        for fold in folds:
            name = f"repetition {repetition}, fold {fold}"
            sample = run.submit(
                cut_fold, f"split · {name}", dataset, count, fold, seed_of(settings.seed, repetition)
            )
            seed = seed_of(settings.seed, repetition, fold)
            cases.append(Case(name, repetition, fold, seed, sample, light, alone))
    return cases


def test_for(is_ordered: bool) -> str:
    """Blocks of time are tested apart from each other. Random folds share their training rows."""
    return "t" if is_ordered else "corrected"
