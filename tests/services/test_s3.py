"""Tables in a real S3 server, and keys with few rights."""

import os

import pytest
from commands import measurements, somrbf
from prefect import get_client
from prefect.client.schemas.filters import TaskRunFilter
from served import BUCKET, eventually

from somrbf import InputError, read_table
from somrbf.flows.cli import main
from somrbf.flows.fit import fit
from somrbf.storage.inputs import file_digests, on_disk

pytestmark = pytest.mark.usefixtures("server", "bucket", "home")
KEYS = ["a.csv", "b[1].csv", "b1.csv", "d/a.csv", "d/e/a.csv", "f[2]/a.csv", "f2/g.csv", "h i/a+b%20#.csv"]
QUICK = {"target": "yield", "model": "rbf-full", "folds": 2}


@pytest.fixture(scope="module")
def bucket(s3, tmp_path_factory):
    """A folder on disk with the same files."""
    twin = tmp_path_factory.mktemp("twin")
    files = {f"in/{key}": f"x,y\n{at},1\n" for at, key in enumerate(KEYS)}
    files |= {"in/notes.md": "notes", "in/.old/a.csv": "x,y\n99,1\n", "other/a.csv": "x,y\n98,1\n"}
    for key, text in (files | {"team/rows.csv": measurements().to_csv(index=False)}).items():
        BUCKET.write(key, text.encode())
        (twin / key).parent.mkdir(parents=True, exist_ok=True)
        (twin / key).write_text(text)
    return twin


def using(key, *words):
    return somrbf(*words, env=os.environ | {"AWS_ACCESS_KEY_ID": key})


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("in", [0, 1, 2]),
        ("in/", [0, 1, 2]),
        ("in/**/*.csv", range(8)),
        ("in/*/*.csv", [3, 5, 6, 7]),
        ("in/d/**", [3, 4]),
        ("in/**/a.csv", [0, 3, 4, 5]),
        ("*/a.csv", [0, 98]),
        ("in/b[1].csv", [1]),
        ("in/b[0-9].csv", [2]),
        ("in/f[2]", [5]),
        ("in/f[2]/*.csv", [5]),
        ("in/f[0-9]/?.csv", [6]),
        ("in/h i/a+b%20#.csv", [7]),
    ],
)
def test_a_name_means_the_same_files_as_on_a_disk(bucket, name, rows):
    with on_disk(f"{BUCKET}/{name}") as path:
        assert sorted(read_table(path)["x"].to_pylist()) == list(rows)
        assert file_digests(path) == file_digests(f"{bucket}/{name}")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        (f"{BUCKET}/in/*/*.txt", "There is no file"),
        ("s3://absent/a.csv", "no bucket s3://absent"),
        (f"{BUCKET}/in/../other/a.csv", r"\.\. for a folder"),
    ],
)
def test_what_is_not_there_is_named(url, message):
    with pytest.raises(InputError, match=message), on_disk(url):
        pass


@pytest.mark.parametrize(
    ("key", "name", "count"),
    [("reader", "in/b[1].csv", "1 row"), ("lister", "in", "3 rows"), ("lister", "in/**/*.csv", "8 rows")],
)
def test_a_key_needs_no_right_beyond_what_it_reads(key, name, count):
    assert f": {count} and 2 columns" in using(key, "describe", f"{BUCKET}/{name}").stdout


def test_a_key_for_one_prefix_fits_and_predicts_there():
    team = BUCKET / "team"
    places = [f"--cache={team}/cache", f"--out={team}/fit"]
    fitted = using("team", "fit", team / "rows.csv", "--target=yield", "--model=mean", "--folds=2", *places)
    assert fitted.returncode == 0, fitted.stderr
    assert using("team", "predict", team / "fit", team / "rows.csv", "--out", team / "a.csv").returncode == 0
    assert team.read("a.csv").count(b"\n") == 121


@pytest.mark.parametrize("key", ["lister", "unknown"])
def test_a_refusal_names_the_place(key):
    failed = using(key, "describe", f"{BUCKET}/other/a.csv")
    assert failed.returncode and failed.stderr.count("\n") == 1
    assert "Access denied" in failed.stderr and f"{BUCKET}/other/a.csv" in failed.stderr


def test_a_refusal_is_not_retried():
    measurements().to_csv("denied.csv", index=False)
    failed = using("lister", "fit", "denied.csv", "--target=yield", f"--cache={BUCKET}/in/cache")
    assert "Access denied" in failed.stderr
    with get_client(sync_client=True) as client:
        name = TaskRunFilter(name={"any_": ["read denied.csv"]}, state={"type": {"any_": ["FAILED"]}})
        (run,) = eventually(lambda: client.read_task_runs(task_run_filter=name))
    assert run.run_count == 1


def test_only_an_unchanged_output_is_replaced():
    measurements().to_csv("rows.csv", index=False)
    model, out = fit(table="rows.csv", **QUICK).folder, BUCKET / "scored"
    for rows in (5, 6):
        measurements(rows).to_csv("new.csv", index=False)
        assert main(["predict", model, "new.csv", "--out", f"{out}/new.csv"]) == 0
    out.write("new.csv", edited := out.read("new.csv").replace(b"\n", b",checked\n"))
    assert main(["predict", model, "new.csv", "--out", f"{out}/new.csv"]) == 2
    assert out.read("new.csv") == edited and edited.count(b"\n") == 7
