"""Plain words for a Prefect server that does not answer, or that has cancelled a run."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from prefect.exceptions import CancelledRun, ObjectNotFound
from prefect.settings import get_current_settings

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
        if not isinstance(cause, httpx.HTTPStatusError):
            raise
        if cause.response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            # Prefect Cloud's addresses name an account and a workspace.
            takes_key = "/accounts/" in address or get_current_settings().api.key
            needs = (
                "a valid key in PREFECT_API_KEY" if takes_key else "its password in PREFECT_API_AUTH_STRING"
            )
            raise InputError(f"The Prefect server at {address} needs {needs}.") from error
        if limit := re.search(r"parameters must be less than ([\d,]+) bytes", cause.response.text):
            raise InputError(
                f"The settings take more than the {limit[1]} bytes that Prefect stores. Shorten the longest "
                "list: name the few columns to ignore, and not the many features."
            ) from None
        raise
