"""The manual's examples run, and its links lead somewhere."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import printed_by

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def checkout(server, home):
    shutil.copytree(ROOT / "data" / "examples", "data/examples")


def run_shell(script):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run(
        ["bash", "-ec", script], env=os.environ | {"PATH": path}, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def follow(page):
    """What a page's shell blocks print. Plain somrbf commands run in this process."""
    script = "\n".join(blocks(ROOT / "docs" / page, "sh")).replace("\\\n", "")
    parts = re.split(r'^(somrbf (?:[^\n"|<>$*]|"[^"\n]*")*)$', script, flags=re.MULTILINE)
    return "".join(
        printed_by(*shlex.split(part, comments=True)[1:]) if at % 2 else run_shell(part)
        for at, part in enumerate(parts)
        if part.strip()
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, checkout):
    for example in blocks(page, "python"):
        exec(example, {})


def test_the_readmes_commands_run(checkout):
    (script,) = [block for block in blocks(ROOT / "README.md", "sh") if block.startswith("somrbf")]
    assert "auto predicts concentration" in run_shell(script)


def test_the_tutorial_goes_as_it_says(checkout):
    printed = follow("tutorial.md")
    for phrase in (
        '--missing "Soak hours=-999"',
        "--group",
        "auto predicts Strength",
        "Promoted version 2",
        "back at version 1",
    ):
        assert phrase in printed


def test_the_design_tutorial_reaches_its_optimum(checkout):
    printed = follow("design-tutorial.md")
    for phrase in (
        "the fins are too close",
        "and simulated",
        "temperature depends most on flow",
        "Proposed 3 runs",
    ):
        assert phrase in printed


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert reference["PAGE"].read_text("utf-8") == reference["reference"](), (
        "Run python docs/make_reference.py"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_the_commands_of_the_page_on_exports_run(checkout):
    printed = follow("export.md")
    assert "Wrote beam.onnx" in printed and "holds no training row" in printed
