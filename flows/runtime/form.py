"""A flow's settings as the Prefect UI shows them: in its form, and in messages."""

import re
from typing import Annotated, Any

from coolname.data import config as word_lists
from pydantic import Field

from somrbf.settings import FLOW_SETTINGS, Settings
from somrbf.settings.base import PATH
from somrbf.training.catalogue import SAVED_MODELS

_LEADING = (
    "table",
    "target",
    "model",
    "models",
    "time",
    "lags",
    "group",
    "ignore",
    "missing",
    "effort",
    "out",
)
_TITLES = {
    "columns": "Columns",
    "reading": "Reading the file",
    "running": "Running",
    "map": "Map",
    "networks": "Network",
}
_WHERE = " A relative path starts from the folder in which the server was started."
_VERBS = {"Pass": "Set", "pass": "set", "or": "or"}
_FLAG = re.compile(r"(?<![\w\"-])(?:([Pp]ass|or) )?--(no-)?([a-z][a-z\d-]*)")


def form_fields(kind: type[Settings]) -> dict[str, Any]:
    """Annotations. The form has no sections: those that matter lead, and titles group the rest."""
    sections = {name: section for section, names in kind.sections().items() for name in names}
    leading = [name for name in _LEADING if name in sections and "table" in sections]
    annotations = {}
    for name in dict.fromkeys([*leading, *sections]):
        field, section, extra = kind.model_fields[name], sections[name], dict[str, Any]()
        if name not in leading and section in _TITLES:
            unheeded = "model" in leading and section in ("map", "networks")
            extra["title"] = f"{_TITLES[section]}{', not for auto' * unheeded}: {name}"
        if name == "model":
            extra["enum"] = list(SAVED_MODELS)
        annotation = field.rebuild_annotation()
        help = f"{field.description}{_WHERE * (field.json_schema_extra == PATH)}"
        annotations[name] = Annotated[annotation, Field(description=help, json_schema_extra=extra)]
    return annotations


def without_flags(text: str) -> str:
    """For those who filled in a form or somrbf.toml: "pass --time day" becomes "set time to day"."""
    known = {name for kind in FLOW_SETTINGS.values() for name in kind.model_fields}

    def reworded(flag: re.Match[str]) -> str:
        verb, negated, name = flag[1], flag[2], flag[3].replace("-", "_")
        if name not in known or re.search(r"somrbf [\w -]+$", text[: flag.start()]):
            return flag[0]
        if not verb:
            starts = not flag.start() or text[: flag.start()].endswith(". ")
            return f"{name} = false" if negated else f"{'The' if starts else 'the'} setting {name}"
        has_value = not negated and re.match(r" (?!to |if |or |and )", text[flag.end() :])
        ending = " to false" if negated else " to" if has_value else ""
        return f"{_VERBS[verb]} {name}{ending}"

    return _FLAG.sub(reworded, text)


def is_generated(run_name: str) -> bool:
    """Prefect names a run after an animal, unless someone has typed a name."""
    animals = [word_lists[name]["words"] for name in ("animal", "animal_breed", "animal_legendary")]  # type: ignore[index]
    words = run_name.lower().split("-")
    return len(words) == 2 and any(words[1] in each for each in animals)
