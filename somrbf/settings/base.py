"""What all settings share: their types, their checks, and the options of any run."""

from collections.abc import Callable
from inspect import get_annotations
from os.path import isfile
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from somrbf.core.errors import InputError, suggestion
from somrbf.core.passwords import put_aside


def _listed(value: Any) -> Any:
    return [str(each) for each in value] if isinstance(value, list | tuple) else [str(value)]


def split(value: Any) -> Any:
    """A list's items, cut at commas, but for those in the path of a user's module."""
    lists = ([each] if isfile(each.rpartition(":")[0]) else each.split(",") for each in _listed(value))  # noqa: PTH113
    return list(dict.fromkeys(part.strip() for parts in lists for part in parts if part.strip()))


Texts = Annotated[list[str], BeforeValidator(_listed)]
Names = Annotated[list[str], BeforeValidator(split), Field(min_length=1)]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=0, le=1)]
Auto = Literal["auto"]
# Marks a setting that names a file or a folder, so that it can be made independent of the working directory.
PATH: Any = {"x-path": True}
_SQLITE = "sqlite:///"


def setting(default: Any, help: str, **constraints: Any) -> Any:
    return Field(default, description=help, **constraints)


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, defer_build=True, coerce_numbers_to_str=True
    )

    # The settings that the command line takes without a name.
    positional: ClassVar[tuple[str, ...]] = ()
    # The title of the settings that a class adds. Those of a class without one come first.
    heading: ClassVar[str]

    @field_validator("*")
    @classmethod
    def _clean_places(cls, value: Any, about: ValidationInfo) -> Any:
        """A pasted path often brings a space along, and a database's URL its password."""
        is_place = (
            cls.model_fields[str(about.field_name)].json_schema_extra == PATH or about.field_name == "table"
        )
        return put_aside(value.strip()) if is_place and isinstance(value, str) else value

    @classmethod
    def sections(cls) -> dict[str, list[str]]:
        sections: dict[str, list[str]] = {
            title: [] for title in ("main", "columns", "reading", "running", "map", "networks")
        }
        for name in cls.model_fields:
            owner = next(base for base in cls.__mro__ if name in get_annotations(base))
            sections["main" if name in cls.positional else vars(owner).get("heading", "main")].append(name)
        return {title: names for title, names in sections.items() if names}

    def anchored(self, folder: Path) -> Self:
        """With relative paths and users' modules taken from a folder, so that they mean the same anywhere."""
        changes: dict[str, Any] = {}
        for name, field in type(self).model_fields.items():
            if (value := getattr(self, name)) and field.json_schema_extra == PATH:
                scheme = _SQLITE if value.startswith(_SQLITE) else ""
                path = value.removeprefix(scheme)
                changes[name] = value if "://" in path else scheme + str(folder / Path(path).expanduser())
            elif value and name in ("manifold", "functions", "models", "simulator"):
                files = [_in_folder(each, folder) for each in _listed(value)]
                changes[name] = files if isinstance(value, list) else files[0]
        return self.model_copy(update=changes)

    @classmethod
    def validated(cls, values: dict[str, Any], spell: Callable[[str], str] = str) -> Self:
        """The settings, or one line that names the first wrong one as `spell` writes it."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise InputError(_explain(error, list(cls.model_fields), spell)) from None


def _in_folder(name: str, folder: Path) -> str:
    module, colon, attribute = name.rpartition(":")
    file = folder / f"{module.removesuffix('.py')}.py"
    return f"{file}:{attribute}" if colon and file.is_file() else name


def _explain(error: ValidationError, known: list[str], spell: Callable[[str], str] = str) -> str:
    first = error.errors()[0]
    if not first["loc"]:
        return str(first["ctx"]["error"])
    name = str(first["loc"][0])
    if first["type"] == "extra_forbidden":
        return f"{spell(name)} is not a setting. {suggestion(name, known)}"
    if first["type"] == "missing":
        return f"{spell(name)} is required."
    # A setting that takes one of several types fails once for each.
    reasons = [each["msg"].removeprefix("Input ") for each in error.errors() if each["loc"][0] == name]
    return f"{spell(name)} is {first['input']!r}, but {', or '.join(dict.fromkeys(reasons))}."


class RunSettings(Settings):
    heading = "running"

    out: str | None = setting(
        None,
        "The folder for the results; by default a new one in the workspace's runs/.",
        json_schema_extra=PATH,
    )
    seed: int = setting(0, "Seeds every random choice.", ge=0)
    workers: Count | None = setting(
        None, "Tasks to run at once; by default one per core. Results do not depend on it."
    )
    cache: str | None = setting(
        None,
        "A folder or s3:// URL for the cache; by default the workspace's cache/.",
        json_schema_extra=PATH,
    )
    dask: str | None = setting(
        None, "The address of a Dask scheduler to run the tasks on. Its workers must reach the cache."
    )
