"""A report as one HTML page that needs no network."""

from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader

from somrbf.reports.document import Report
from somrbf.tables.names import listed


def render_page(report: Report, record: dict[str, Any]) -> str:
    templates = Environment(loader=PackageLoader("somrbf.reports"), autoescape=True, trim_blocks=True)
    return templates.get_template("report.html").render(report=report, record=record, source=_source(record))


def _source(record: dict[str, Any]) -> str:
    """What was read, by which command and when. The page may be shared, so it shows no path."""
    settings, names = record["parameters"], list(record["inputs"])
    what = listed(names) if names else "generated data"
    # A model that is read comes first. In a fit, `model` names the kind to make.
    if "model" in settings and "table" not in settings:
        what = f"the model {listed([PurePath(settings['model']).name])}" + f" and {what}" * bool(names)
    job = f" {record['job']}" if record["job"] else ""
    when = record["finished"][:16].replace("T", " at ")
    return f"From {what}, by somrbf {record['flow']}{job}, on {when} UTC."
