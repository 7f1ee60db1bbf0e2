"""What a study or a sweep asks, and the generated data that it asks it of."""

from typing import Any

from somrbf.core.plugins import short_name
from somrbf.reports.document import Section
from somrbf.reports.glossary import PROTOCOLS, models_table
from somrbf.reports.published import CITATION


def surface_of(settings: dict[str, Any]) -> str:
    return f"the {short_name(settings['manifold']).replace('_', ' ')}"


def data_of(settings: dict[str, Any]) -> str:
    labelled = f", {settings['labels']:,} of them labelled," if settings["labels"] else ""
    return (
        f"The data is generated: each of {settings['repetitions']} repetitions draws {settings['rows']:,} "
        f"training rows{labelled} and {settings['test_rows']:,} test rows from {surface_of(settings)}."
    )


def question(settings: dict[str, Any], models: list[str]) -> Section:
    asked = (
        "Rows with many columns often lie on a surface of few dimensions. Does a network learn better from "
        "each row's position on a map of that surface than from the columns themselves? Here the rows are "
        "generated on a known surface, the targets are known functions of the position on it, and every "
        "error is measured on rows that the network has not seen. The figures have no units."
    )
    protocols = [
        f"Under the {name} protocol, a network has {PROTOCOLS[name]}."
        for name in PROTOCOLS
        if name in settings["protocols"]
    ]
    if "paper" in settings["protocols"]:
        protocols.append(f"The paper is {CITATION}.")
    return Section("What was asked", [asked, " ".join(protocols), models_table(models)])
