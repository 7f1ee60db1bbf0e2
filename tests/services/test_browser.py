"""A report in a real browser."""

import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest
from commands import MARKUP, fit_two_targets

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = "--no-first-run --disable-background-networking --disable-component-update --disable-sync"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.sources, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")
def test_the_report_is_whole_offline_and_shows_markup_as_text(server, tmp_path):
    report = Path(fit_two_targets(tmp_path), "report.html").as_uri()
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        BROWSER,
        "--headless",
        "--disable-gpu",
        *QUIET.split(),
        *as_root,
        f"--user-data-dir={tmp_path}",
    ]
    page = Page(subprocess.check_output([*command, "--dump-dom", report], encoding="utf-8", timeout=120))
    assert MARKUP in page.text and "A model of yield and cost" in page.text
    assert all(source.startswith(("data:image/svg+xml", "#")) for source in page.sources)
    assert sum(source.startswith("data:") for source in page.sources) >= 12
    assert 'Read as missing: "-200"' in page.text
