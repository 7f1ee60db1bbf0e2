"""A report as one HTML page that needs no network."""

from typing import Any

from jinja2 import Environment, PackageLoader

from somrbf.reports.document import Report


def render_page(report: Report, record: dict[str, Any]) -> str:
    templates = Environment(loader=PackageLoader("somrbf.reports"), autoescape=True, trim_blocks=True)
    return templates.get_template("report.html").render(report=report, record=record)
