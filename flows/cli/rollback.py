"""somrbf rollback"""

from somrbf.jobs.config import find_job
from somrbf.jobs.registry import JobStore
from somrbf.settings import RollbackSettings


def main(settings: RollbackSettings) -> None:
    store = JobStore(find_job(settings.job, "retrain").name)
    left, current = store.roll_back()
    print(f"{store.name} is back at version {current}. Version {left} is kept in {store.model_path(left)}.")
