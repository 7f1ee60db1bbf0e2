"""Running the tasks on a Dask cluster."""

import ssl
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from prefect.settings import get_current_settings
from prefect.task_runners import TaskRunner

from somrbf.core.code_digests import code_digest
from somrbf.core.errors import InputError, RunFailedError, without_password
from somrbf.storage.folder import Folder

_SECONDS_TO_CONNECT = 10


@contextmanager
def dask_runner(address: str, flow: str, cache: Folder) -> Iterator[TaskRunner[Any]]:
    """A task runner on a cluster whose workers have been seen to have all that they need."""
    try:
        from distributed import KilledWorker
        from prefect_dask import DaskTaskRunner
    except ImportError as error:
        raise InputError('--dask needs the extra of that name: pip install ".[dask]".') from error
    with DaskTaskRunner(address=address, client_kwargs={"timeout": _SECONDS_TO_CONNECT}) as runner:
        try:
            client = runner.client
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {without_password(address)}.") from error
        _check_workers(client, f"somrbf.flows.{flow}", cache)
        try:
            yield runner
        except KilledWorker as error:
            raise RunFailedError(
                "A task ended each Dask worker that tried it. Give them more memory."
            ) from error


def _check_workers(client: Any, module: str, cache: Folder) -> None:
    probe = f".probe-{uuid.uuid4().hex}"
    api = get_current_settings().api.model_dump(include={"url", "tls_insecure_skip_verify", "ssl_cert_file"})
    needs = module, code_digest(module), cache, probe, api
    try:
        # It unpacks each task before it hands it on.
        client.run_on_scheduler(code_digest, module)
    except ImportError as error:
        raise InputError(
            f'The Dask scheduler lacks {error.name}. Run pip install ".[dask]" there, and restart it.'
        ) from error
    cache.write(probe, b"")
    try:
        # A cluster that scales from nothing starts a worker only for a task.
        faults = client.run(_fault_of_worker, *needs) or {
            "": client.submit(_fault_of_worker, *needs).result()
        }
    except ImportError as error:
        raise InputError(f'A Dask worker lacks {error.name}. Run pip install ".[dask]" on each.') from error
    finally:
        cache.remove(probe)
    for worker, fault in faults.items():
        if fault:
            raise InputError(f"The Dask worker {worker} {fault}")


def _fault_of_worker(module: str, digest: str, cache: Folder, probe: str, api: dict[str, Any]) -> str | None:
    if code_digest(module) != digest:
        return "has other versions of somrbf or its numerical libraries. Install the same, and restart it."
    try:
        cache.read(probe)
    except OSError:
        return (
            f"cannot reach the cache {cache}. Give --cache a shared folder or an s3:// URL that it can read."
        )
    try:
        # Its tasks will have the run's settings, and not its own.
        trust: Any = not api["tls_insecure_skip_verify"]
        if trust and api["ssl_cert_file"]:
            trust = ssl.create_default_context(cafile=api["ssl_cert_file"])
        httpx.get(f"{api['url']}/health", timeout=_SECONDS_TO_CONNECT, verify=trust)
    except (httpx.TransportError, OSError) as error:
        return (
            f"cannot reach the Prefect server {without_password(api['url'])} ({error}). Set PREFECT_API_URL "
            "to one it can."
        )
    return None
