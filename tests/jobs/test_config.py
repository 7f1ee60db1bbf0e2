import pytest

from somrbf import InputError
from somrbf.flows.server.job_checks import check_job
from somrbf.jobs.config import find_job, load_jobs
from somrbf.settings import CompareSettings
from somrbf.tables.sources import source_files

FIT = '[jobs.a]\nflow = "fit"\ntable = "rows.csv"\ntarget = "yield"\n'


def test_paths_are_taken_from_the_files_folder(tmp_path, monkeypatch):
    (tmp_path / "somrbf.toml").write_text(FIT + "n-centres = 5")
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    parameters = load_jobs()["a"].parameters
    assert (parameters["table"], parameters["n_centres"]) == (str(tmp_path / "rows.csv"), 5)


def test_a_projects_folder_may_have_brackets_and_commas_in_its_name(tmp_path, monkeypatch):
    (folder := tmp_path / "Kilns, Inc [2]").mkdir()
    monkeypatch.chdir(folder)
    for name in ("rows.csv", "mine.py"):
        (folder / name).touch()
    (folder / "somrbf.toml").write_text(
        '[jobs.a]\nflow = "compare"\ntable = "*.csv"\ntarget = "y"\nmodels = "rbf,mine.py:Model"'
    )
    served = CompareSettings.validated(load_jobs()["a"].parameters)
    assert served.models == ["rbf", f"{folder / 'mine.py'}:Model"]
    assert source_files(served.table) == [folder / "rows.csv"]


def test_a_mistake_in_one_job_stops_no_other(home, tmp_path):
    (tmp_path / "somrbf.toml").write_text(FIT + '[jobs.b]\nflow = "stdy"')
    assert find_job("a", "fit").settings.target == ["yield"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[jobs.a", "not valid TOML.*"),
        ("[job.a]", '"job" is not understood'),
        ("[jobs.a]", "jobs.a.flow is required"),
        ('[jobs.default]\nflow = "study"', "jobs.default needs a name"),
        ('[jobs.a]\nflow = "retrain"', "jobs.a.table is required"),
        ('[jobs.a]\nflow = "study"\nfunctions = "lineal"', 'jobs.a.functions: .* "linear"'),
        (FIT + 'corn = "0 2 * * *"', 'jobs.a.corn is not a setting .* "cron"'),
        (FIT + 'cron = "0 25 * * *"', "jobs.a.cron: .* not a cron expression"),
        (FIT + 'cron = "0 2 * * *"\ninterval = 60', "jobs.a has both"),
        (FIT + 'cron = "0 0 2 * * *"', "jobs.a.cron: .* more than five fields"),
        (FIT + 'cron = "0 2 31 4 *"', "jobs.a.cron: .* never comes"),
        (FIT + "interval = 0", "jobs.a.interval is 0"),
        (FIT + 'timezone = "Europe/Londres"', "jobs.a.timezone"),
        (FIT + 'notify = "alerts"', "jobs.a.notify"),
        (FIT + 'model = "rbf-ful"', 'jobs.a.model: .* "rbf-full"'),
        (FIT + "nodes = 100", "jobs.a: --nodes has no effect on auto"),
        ('[jobs.a]\nflow = "study"\nlabels = 2000', "jobs.a: labels is 2000"),
        (FIT + "folds = 1", "jobs.a.folds is 1"),
    ],
)
def test_a_mistake_is_reported_with_its_key(home, tmp_path, text, message):
    (tmp_path / "somrbf.toml").write_text(text)
    with pytest.raises(InputError, match=f"somrbf.toml.*{message}"):
        for job in load_jobs().values():
            check_job(job)
