"""A run's folder of results, which replaces only files that are as somrbf wrote them."""

import json
import secrets
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from somrbf.core.atomic_files import remove_abandoned_drafts
from somrbf.core.errors import InputError
from somrbf.core.workspace import workspace
from somrbf.storage.bundle import digest_of
from somrbf.storage.folder import Folder
from somrbf.storage.model_files import MANIFEST, MODEL, check_replaceable, remove_model, save

RECORD = "run.json"
FORMAT = "somrbf-run"


def new_run_folder(name: str) -> Folder:
    # No run writes to a killed run's folder again.
    for pattern in ("*", f"*/{MODEL}"):
        remove_abandoned_drafts(workspace() / "runs", pattern)
    return Folder.at(
        workspace() / "runs" / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{name}-{secrets.token_hex(2)}"
    )


def read_record(folder: Folder) -> dict[str, Any]:
    """The folder's run.json if it is ours, or else nothing."""
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        record = json.loads(folder.read(RECORD))
        if isinstance(record, dict) and record.get("format") == FORMAT:
            return record
    return {}


def check_writable(folder: Folder, names: list[str]) -> dict[str, str]:
    """Refuse a folder where these files would replace someone else's work.

    Returns the digest of each file that an earlier run wrote, and that nobody has changed since.
    """
    if folder.is_local:
        for place in (Path(folder.path), *Path(folder.path).parents):
            if place.is_file():
                raise InputError(f"{place} is a file, but --out needs a folder.")
    folder.check_bucket()
    record = read_record(folder)
    listed = [name for name in record.get("files", []) if Path(name).name == name and folder.has(name)]
    digests = {name: folder.digest(name) for name in listed}
    ours = {name: digest for name, digest in digests.items() if digest in record.get("sha256", [digest])}
    for name in names if record else [RECORD, *names]:
        if name not in ours and folder.has(name):
            how = "has been changed since somrbf wrote it" if name in listed else "was not written by somrbf"
            raise InputError(f"{folder / name} {how}. Move it, or choose another --out.")
    return ours


def check_no_model(folder: Folder, flow: str) -> None:
    """Only a flow that saves a model replaces one, and only its own. Any other run would orphan it."""
    if saves := flow in ("fit", "campaign"):
        check_replaceable(folder / MODEL)
    record = read_record(folder)
    if (folder / MODEL).has(MANIFEST) and not (saves and record and record.get("flow", flow) == flow):
        raise InputError(f"{folder} holds a model, which this run may not replace. Choose another --out.")


def write_run(folder: Folder, files: dict[str, bytes], record: dict[str, Any], model: Any = None) -> None:
    """Write the model with its files or not at all, and last the record that calls them complete."""
    earlier = check_writable(folder, list(files))
    # The names are claimed first, so that a run that dies here can be repeated into the same folder.
    digests = [digest_of(files[name]) for name in sorted(files)]
    claimed = {"files": sorted({*earlier, *files}), "sha256": [*earlier.values(), *digests]}
    claim = _record({"complete": False, **claimed})
    complete = _record({"complete": True, **record, "files": sorted(files), "sha256": digests})
    with folder.writing([claim, *files.items(), complete]):
        if model is not None:
            save(model, (folder / MODEL).url)
    for name in set(earlier) - set(files):
        folder.remove(name)


def _record(fields: dict[str, Any]) -> tuple[str, bytes]:
    return RECORD, json.dumps({"format": FORMAT, **fields}, indent=2, ensure_ascii=False).encode()


def remove_old_runs(job: str, keep: int) -> None:
    """Of a job's finished runs in the workspace, remove all but the latest. Others' files stay."""
    folders = (Folder.at(path) for path in (workspace() / "runs").glob("*"))
    records = {folder: record for folder in folders if (record := read_record(folder)).get("job") == job}
    for folder in sorted(records, key=lambda folder: records[folder]["finished"])[:-keep]:
        remove_model(folder / MODEL)
        for name in [*check_writable(folder, []), RECORD]:
            folder.remove(name)
        (folder / MODEL).remove_if_empty()
        folder.remove_if_empty()
