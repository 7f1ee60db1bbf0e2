"""A flow's settings as the Prefect UI shows them: in its form, and in messages."""

import re
from typing import Any

from coolname.data import config as word_lists

from somrbf.settings import FLOW_SETTINGS, Settings
from somrbf.settings.base import PATH
from somrbf.training.catalogue import SAVED_MODELS

_LEADING = ("table", "target", "model", "models", "time", "group", "ignore", "missing", "effort", "out")
_TITLES = {
    "columns": "Columns",
    "reading": "Reading the file",
    "running": "Running",
    "map": "Map",
    "networks": "Network",
}
_WHERE = " A relative path starts from the folder in which the server was started."
_FLAG = re.compile(r"(?<![\w\"-])(?:([Pp]ass) )?--(no-)?([a-z][a-z\d-]*)")


def lay_out(kind: type[Settings], properties: dict[str, Any]) -> None:
    """The form has no sections, so the few settings that matter come first, and titles group the rest."""
    sections = {name: section for section, names in kind.sections().items() for name in names}
    leading = [name for name in _LEADING if name in sections and "table" in sections]
    for position, name in enumerate(dict.fromkeys([*leading, *sections])):
        field, section = properties[name], sections[name]
        field["position"] = position
        if name not in leading and section in _TITLES:
            unheeded = "model" in leading and section in ("map", "networks")
            field["title"] = f"{_TITLES[section]}{', not for auto' * unheeded}: {name}"
        if kind.model_fields[name].json_schema_extra == PATH:
            field["description"] += _WHERE
        if name == "model":
            field["enum"] = list(SAVED_MODELS)
        elif len(kinds := field.get("anyOf", ())) == 2 and "enum" in kinds[0]:
            # Either of two types would be shown as tabs.
            field["enum"] = [*field.pop("anyOf")[0]["enum"], None]


def without_flags(text: str) -> str:
    """For those who filled in a form or somrbf.toml: "pass --time day" becomes "set time to day"."""
    known = {name for kind in FLOW_SETTINGS.values() for name in kind.model_fields}

    def reworded(flag: re.Match[str]) -> str:
        verb, negated, name = flag[1], flag[2], flag[3].replace("-", "_")
        if name not in known:
            return flag[0]
        if not verb:
            return f"{name} = false" if negated else f"the setting {name}"
        has_value = not negated and re.match(r" (?!to |if |or |and )", text[flag.end() :])
        ending = " to false" if negated else " to" if has_value else ""
        return f"{'Set' if verb == 'Pass' else 'set'} {name}{ending}"

    return _FLAG.sub(reworded, text)


def is_generated(run_name: str) -> bool:
    """Prefect names a run after an animal, unless someone has typed a name."""
    animals = [word_lists[name]["words"] for name in ("animal", "animal_breed", "animal_legendary")]  # type: ignore[index]
    words = run_name.split("-")
    return len(words) == 2 and any(words[1] in each for each in animals)
