"""One run of a user's simulator. It has its own process, so that a crash or a hang costs only that run."""

import inspect
import json
import math
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from somrbf.core.cancellation import StoppedError
from somrbf.core.code_digests import current_digest
from somrbf.core.errors import InputError, RunFailedError, suggestion
from somrbf.core.plugins import Plugin, is_plugin, short_name
from somrbf.settings.design import INPUTS, OUTPUTS, command_words
from somrbf.storage.bundle import digest_of
from somrbf.storage.inputs import file_digest
from somrbf.tables.limits import MAX_MAGNITUDE

LOG = "output.log"
_PLACEHOLDER = re.compile(r"(?<!\$)\{([^\W\d][^{}\"':$]*)\}")
_LOG_TAIL, _LONGEST_MESSAGE, _SECONDS_BETWEEN_LOOKS = 20_000, 300, 0.2


@dataclass(frozen=True)
class Result:
    outputs: dict[str, float] = field(default_factory=dict)
    failure: str = ""  # Why the run failed, if it did.
    log: str = ""  # The end of what it printed.


@dataclass(frozen=True)
class Simulator:
    """Only its digest is part of a cache key: where it lies and how long it may take change no result."""

    digest: str
    _function: str = ""
    _command: tuple[str, ...] = ()
    _directory: str = ""
    _timeout: float | None = None
    _parts: dict[str, str] = field(default_factory=dict)  # The digest of each file, and of the function.

    @classmethod
    def of(
        cls,
        function: str | None,
        command: str | None,
        inputs: Sequence[str],
        watch: Sequence[str],
        timeout: float | None,
    ) -> Self:
        """`watch` names more files whose content decides the results."""
        if bool(function) == bool(command):
            raise InputError("Give either --simulator file.py:name or --command, but not both.")
        arguments = _arguments(command, inputs) if command else []
        for name in watch:
            if not Path(name).is_file():
                raise InputError(f"There is no file {name} to watch.")
        words = [*arguments, *(str(Path(name).absolute()) for name in watch)]
        parts = {word: file_digest(Path(word)) for word in words if _is_file(word)}
        identity = [parts.get(word, word) for word in words]
        if function:
            _check_function(function, inputs)
            parts[function] = _function_digest(function)
            identity += [short_name(function), parts[function]]
        return cls(
            digest_of(identity)[:12], function or "", tuple(arguments), str(Path.cwd()), timeout, parts
        )

    def run(self, inputs: dict[str, Any], folder: Path, is_wanted: Callable[[], bool]) -> Result:
        self._check_unchanged()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / INPUTS).write_text(json.dumps(inputs, indent=2))
        (folder / OUTPUTS).unlink(missing_ok=True)
        status = self._execute(inputs, folder, is_wanted)
        with (folder / LOG).open("rb") as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _LOG_TAIL))
            log = stream.read().decode(errors="replace").strip()
        last = log.rpartition("\n")[2][-_LONGEST_MESSAGE:]
        if status is None:
            return Result({}, f"Timed out after {self._timeout:g} s. {last}".strip(), log)
        if status:
            return Result({}, f"Exit status {status}. {last}".strip(), log)
        if (outputs := _outputs(folder / OUTPUTS, log)) is None:
            return Result({}, f"No JSON object of numbers is in {OUTPUTS}, or on a line of the output.", log)
        return Result(outputs, "", log)

    def _check_unchanged(self) -> None:
        """Else the new code's results would be kept as the old one's."""
        for name, digest in self._parts.items():
            now = (
                _function_digest(name)
                if name == self._function
                else _is_file(name) and file_digest(Path(name))
            )
            if now != digest:
                raise InputError(
                    f"{name} has changed since the campaign began, or a worker lacks it. Start again."
                )

    def _execute(self, inputs: dict[str, Any], folder: Path, is_wanted: Callable[[], bool]) -> int | None:
        """The exit status, or None after a time-out."""
        files = {"inputs": str(folder / INPUTS), "outputs": str(folder / OUTPUTS)}
        words = files | {name: str(value) for name, value in inputs.items()}
        command = [_PLACEHOLDER.sub(lambda match: words[match[1]], each) for each in self._command]
        if self._function:
            command = [
                sys.executable,
                "-PBum",
                "somrbf.design.function_call",
                self._function,
                *files.values(),
            ]
        supervised = [sys.executable, "-P", str(Path(__file__).with_name("supervisor.py")), *command]
        # A simulator has no business with the server's password.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        deadline = time.monotonic() + (self._timeout or math.inf)
        with (
            (folder / LOG).open("wb") as log,
            subprocess.Popen(
                supervised,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=self._directory if self._function else folder,
                env=environment,
                start_new_session=True,
            ) as process,
        ):
            while time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    status = process.wait(_SECONDS_BETWEEN_LOOKS)
                    if (
                        status < 0
                    ):  # It is the supervisor that was killed, which is not the simulator's fault.
                        raise RunFailedError("A run was killed from outside. The same command resumes.")
                    return status
                if not is_wanted():
                    raise StoppedError("The run was stopped.")
        return None


def _is_file(name: str) -> bool:
    with suppress(OSError, ValueError):
        return Path(name).is_absolute() and Path(name).is_file()
    return False


def _arguments(command: str, inputs: Sequence[str]) -> list[str]:
    words, known = command_words(command, Path.cwd()), [*inputs, "inputs", "outputs"]
    for name in (name for word in words for name in _PLACEHOLDER.findall(word) if name not in known):
        raise InputError(f"{{{name}}} in --command is no input. {suggestion(name, known)}")
    if operators := {"|", "||", "&&", ";", "<", ">", ">>", "2>&1"} & set(words):
        raise InputError(
            f"--command is not run by a shell, so it cannot hold {operators.pop()}. Put it in a script."
        )
    if not words or not (program := shutil.which(words[0])):
        raise InputError(f"--command starts with no program that can be run: {command[:80]}")
    return [program, *words[1:]]


def _function_digest(function: str) -> str:
    """Of the files as they are now, which each run's process reads afresh."""
    Plugin(function).load()
    return current_digest(short_name(function).partition(":")[0])


def _check_function(function: str, inputs: Sequence[str]) -> None:
    if not is_plugin(function):
        raise InputError(f"--simulator takes file.py:name, not {function}. For a program, give --command.")
    try:
        inspect.signature(Plugin(function).load()).bind(**dict.fromkeys(inputs))
    except TypeError as error:
        raise InputError(f"{function} cannot take the space's inputs as keywords: {error}.") from None


def _outputs(file: Path, log: str) -> dict[str, float] | None:
    """The numbers in the file, or without one on the last line that holds any. What is not finite is NaN."""
    for text in [file.read_bytes()] if file.is_file() else reversed(log.encode().splitlines()):
        with suppress(ValueError):
            found = json.loads(text)
            items = found.items() if isinstance(found, dict) else ()
            numbers = {
                name: value for name, value in items if value is None or isinstance(value, int | float)
            }
            if numbers:
                return {
                    name: float(value) if value is not None and abs(value) <= MAX_MAGNITUDE else math.nan
                    for name, value in numbers.items()
                }
    return None
