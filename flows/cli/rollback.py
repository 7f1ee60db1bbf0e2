"""somrbf rollback"""

from somrbf.jobs.config import find_job
from somrbf.jobs.registry import JobStore
from somrbf.settings import RollbackSettings


def main(settings: RollbackSettings) -> None:
    store = JobStore(find_job(settings.job, "retrain").name)
    left, current = store.roll_back(settings.to)
    print(f"{store.name} is back at version {current}. To undo: somrbf rollback {store.name} --to {left}")
