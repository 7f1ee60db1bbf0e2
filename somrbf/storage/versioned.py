"""Bundles that outlive the release that wrote them: models, and the states of jobs."""

from dataclasses import dataclass
from importlib import metadata
from typing import Any

from somrbf.core.errors import InputError
from somrbf.storage.bundle import DamagedError, load_bundle, open_bundle, replace_bundle
from somrbf.storage.folder import Folder
from somrbf.storage.migrations import MigratedNames
from somrbf.storage.stored_classes import PermanentNames, UnknownClassError


@dataclass(frozen=True)
class Format:
    """A kind of stored value. `noun` names it in messages, and `remedy` says what to do about damage."""

    name: str
    version: int
    manifest: str
    noun: str
    remedy: str

    def write(self, folder: Folder, value: Any) -> None:
        header = {"format": self.name, "format_version": self.version}
        header["written_by"] = metadata.version("somrbf")
        replace_bundle(folder, self.manifest, value, header, PermanentNames())

    def read(self, folder: Folder) -> Any:
        subject = f"The {self.noun} in {folder}"

        def load(manifest: dict[str, Any]) -> Any:
            if manifest.get("format") != self.name:
                raise DamagedError(f"{self.manifest} does not describe a somrbf {self.noun}")
            if manifest["format_version"] > self.version:
                raise InputError(
                    f"{subject} has format {manifest['format_version']}, and this somrbf reads up to "
                    f"{self.version}. Upgrade somrbf."
                )
            return open_bundle(folder, manifest).load(MigratedNames(manifest["format_version"]))

        try:
            return load_bundle(folder, self.manifest, load)
        except UnknownClassError as error:
            raise InputError(
                f"{subject} holds {str(error)[:80]!r}, which is not a class that this somrbf stores. "
                "If a later release wrote it, upgrade somrbf."
            ) from None
        except InputError:
            raise
        except (DamagedError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{subject} is damaged: {error}. {self.remedy}") from error
