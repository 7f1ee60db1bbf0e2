"""Reading a space and a saved model in a flow, and writing the runs that it proposes."""

from dataclasses import replace

from somrbf.core.errors import InputError
from somrbf.design.saved_model import SavedModel
from somrbf.design.space import Space, parse_space
from somrbf.flows.runtime.run import Outcome, Run
from somrbf.jobs.registry import find_model
from somrbf.settings import SavedModelSettings
from somrbf.storage.bundle import digest_of
from somrbf.storage.folder import Folder
from somrbf.tables.writing import table_bytes
from somrbf.tasks.design import Proposal


def read_space(run: Run, place: str) -> Space:
    file = Folder.at(place)
    try:
        content = file.parent.read(file.name)
    except OSError as error:
        raise InputError(f"There is no space file that can be read at {file}.") from error
    run.inputs[file.name] = digest_of(content)
    return parse_space(content, file.name)


def read_model(run: Run, settings: SavedModelSettings) -> SavedModel:
    space = read_space(run, settings.space) if settings.space else None
    return SavedModel.of(find_model(settings.model)[0], space, settings.fix)


def as_file(proposal: Proposal, name: str) -> bytes:
    return table_bytes(proposal.table, name, proposal.separator, proposal.decimal_mark)


def naming(outcome: Outcome, what: str, file: Folder) -> Outcome:
    """With a line that says where its table is. The report may be shared, so it shows no path."""
    return replace(outcome, verdict=[*outcome.verdict, f"{what}: {file}"])
