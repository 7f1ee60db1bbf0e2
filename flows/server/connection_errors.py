"""Plain words for a Prefect server that does not answer, or that has cancelled a run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from prefect.exceptions import CancelledRun, ObjectNotFound

from somrbf.core.errors import InputError, RunFailedError, without_password


@contextmanager
def server_errors_explained() -> Iterator[None]:
    try:
        yield
    except CancelledRun as error:
        raise RunFailedError(str(error)) from error
    except ObjectNotFound as error:
        raise RunFailedError("The run or its deployment has been deleted from the server.") from error
    except (httpx.HTTPError, RuntimeError) as error:
        cause = error if isinstance(error, httpx.HTTPError) else error.__cause__
        address = without_password(os.environ.get("PREFECT_API_URL", ""))
        if isinstance(cause, httpx.TransportError):
            raise ConnectionError(
                f"The Prefect server at {address} does not answer. Start it again. "
                "If you have set PREFECT_API_URL, unset it to run without that server."
            ) from error
        if (
            isinstance(cause, httpx.HTTPStatusError)
            and cause.response.status_code == httpx.codes.UNAUTHORIZED
        ):
            raise InputError(
                f"The Prefect server at {address} needs its password in PREFECT_API_AUTH_STRING."
            ) from error
        raise
