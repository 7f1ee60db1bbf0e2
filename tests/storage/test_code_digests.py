"""A user's own code is part of a cache key, with all that it imports."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import somrbf
from somrbf import InputError
from somrbf.core.code_digests import _read
from somrbf.core.plugins import Plugin


def digest_in(folder, name):
    """From a new process, which looks for modules in the folder and its site-packages first."""
    paths = [str(folder), str(folder / "site-packages")]
    code = (
        f"import sys; sys.path[:0] = {paths}; import somrbf.core.plugins as p; print(p.Plugin.of({name!r}))"
    )
    return subprocess.check_output([sys.executable, "-B", "-P", "-c", code], cwd=folder)


@pytest.mark.parametrize("name", ["somrbf:save", "mine.py:f"])
def test_a_digest_follows_the_packages_lazy_exports(tmp_path, name):
    shutil.copytree(Path(somrbf.__file__).parent, tmp_path / "somrbf")
    (tmp_path / "mine.py").write_text("import somrbf\ndef f(): return somrbf.SOM()")
    before = digest_in(tmp_path, name)
    assert digest_in(tmp_path, name) == before
    with (tmp_path / "somrbf" / "projection" / "som.py").open("a") as file:
        file.write("# An edit.\n")
    assert digest_in(tmp_path, name) != before


def test_a_digest_follows_the_version_of_a_library_that_a_users_file_imports(tmp_path):
    (about := tmp_path / "site-packages" / "trees.dist-info").mkdir(parents=True)
    (about / "top_level.txt").write_text("trees")
    (about.parent / "trees.py").touch()
    (tmp_path / "mine.py").write_text("def f():\n    import trees")
    digests = []
    for version in "112":
        (about / "METADATA").write_text(f"Name: trees\nVersion: {version}")
        digests.append(digest_in(tmp_path, "mine.py:f"))
    assert digests[0] == digests[1] != digests[2]


def test_code_that_was_edited_after_it_was_loaded_is_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited_plugin.py").write_text("from edited_helper import f")
    (helper := tmp_path / "edited_helper.py").write_text("def f(): return 1")
    assert Plugin.of("edited_plugin:f").call() == 1
    helper.write_text("def f(): return 22")
    with pytest.raises(InputError, match="Restart"):
        Plugin.of("edited_plugin:f")


def test_code_without_a_file_is_refused():
    code = "from somrbf.core.plugins import Plugin\ndef f(): pass\nPlugin.of('__main__:f')"
    failed = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=False)
    assert "Move it to a file" in failed.stderr


def test_the_quick_search_finds_every_import_that_the_parser_does():
    root = Path(somrbf.__file__).parents[1]
    for file in (file for folder in ("somrbf", "flows", "tasks") for file in (root / folder).rglob("*.py")):
        assert _read("somrbf.any", file) == _read("parsed.whole", file), file
