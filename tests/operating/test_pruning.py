import os
import time
from pathlib import Path

import numpy as np
import pytest

from somrbf.flows.cli import main
from somrbf.storage.cache import Cache
from somrbf.storage.folder import Folder

DAY = 86_400


@pytest.fixture
def cache(home):
    """Results of 80 kB each, last used 1, 10 and 20 days ago."""
    cache = Cache(Folder.at(home / "cache"))
    for stage, days in [("fitting", 1), ("fitting", 10), ("projection", 20)]:
        stored = cache.fetch(stage, f"{days:032}", lambda: np.random.default_rng(0).random(10_000))
        for file in Path(stored.bundle.folder.path).iterdir():
            os.utime(file, (time.time() - days * DAY,) * 2)
    return cache


def ages(home):
    return sorted(int(file.parent.name) for file in home.glob("cache/*/*/manifest.json"))


def test_list_shows_size_by_stage(cache, home, capsys):
    assert main(["cache", "list"]) == 0
    rows = {line.split()[0]: line.split()[1:4] for line in capsys.readouterr().out.splitlines()[2:]}
    size = sum(file.stat().st_size for file in home.glob("cache/fitting/*/*"))
    assert rows["fitting"] == ["2", f"{size / 1000:.1f}", "kB"] and rows["total"][0] == "3"


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        ("--older-than=15d", [1, 10]),
        ("--older-than=36h", [1]),
        ("--max-size=150kB", [1]),
        ("--max-size=0", []),
    ],
)
def test_the_longest_unused_results_go_first(cache, home, rule, left):
    assert main(["cache", "prune", rule]) == 0
    assert ages(home) == left and len(list(home.glob("cache/*/*"))) == len(left)


def test_what_a_running_flow_has_fetched_is_spared(cache, home, capsys):
    with cache.in_use():
        assert cache.fetch("projection", f"{20:032}", list).was_cached
        main(["cache", "prune", "--older-than=0s"])
        assert ages(home) == [20] and "that a running flow may need" in capsys.readouterr().out


def test_other_files_are_left_alone(cache, home):
    names = ["notes.txt", f"fitting/{1:032}/mine.parquet", "fitting/mine/manifest.json", "../runs/a/run.json"]
    others = [home / "cache" / name for name in names]
    for file in others:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    main(["cache", "prune", "--max-size=0"])
    assert {file for file in home.rglob("*") if file.is_file()} == {file.resolve() for file in others}


@pytest.mark.parametrize(
    "words",
    [["prune"], ["prune", "--older-than=30"], ["prune", "--max-size=5"], ["list", "--cache=gs://bucket"]],
)
def test_an_unclear_request_removes_nothing(cache, home, words):
    assert main(["cache", *words]) == 2 and ages(home) == [1, 10, 20]
