"""A real PostgreSQL, as the source of a table and as the server's database."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
from commands import measurements
from served import LOOPBACK, QUICK, SHOWN, alone, eventually, free_ports, serving, started
from sqlalchemy import Numeric, create_engine

PASSWORD = "s3cret-of-the-plant"
QUERY = "SELECT * FROM runs WHERE alloy NOT LIKE 'c%' ORDER BY heat"
FIT = "--query", QUERY, "--target", "yield", "--model", "rbf", "--folds", 2


@pytest.fixture(scope="module")
def address():
    """All of a URL after its scheme, but for the database's name."""
    program = shutil.which("postgres")
    assert program, "PostgreSQL is missing. Run make test-services."
    programs, (port,) = Path(program).resolve().parent, free_ports(1)
    # It refuses to run as root.
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}
    with TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, **owner)
        options = ["-D", "data", "-U", "plant", "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "-N"]
        subprocess.run([programs / "initdb", *options], cwd=folder, check=True, **owner)
        command = [program, "-D", "data", "-h", LOOPBACK, "-p", port, "-k", "", "-F"]
        with started(command, cwd=folder, **owner, **SHOWN) as process:
            address = f"plant:{PASSWORD}@{LOOPBACK}:{port}"

            def is_ready():
                with (
                    suppress(psycopg.OperationalError),
                    psycopg.connect(f"postgresql://{address}/postgres", autocommit=True) as link,
                ):
                    return link.execute("CREATE DATABASE prefect")

            eventually(is_ready)
            engine = create_engine(f"postgresql+psycopg://{address}/postgres")
            measurements().to_sql("runs", engine, index=False, dtype={"flow": Numeric(8, 4)})
            engine.dispose()
            yield address
            process.terminate()
            process.wait(60)


@pytest.fixture(scope="module")
def served(address, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    table = f'table = "postgresql://{address}/postgres"\nquery = "{QUERY}"\n'
    table += 'target = "yield"\nmodel = "rbf"\nfolds = 2\n'
    (folder / "somrbf.toml").write_text(
        f'[jobs.kiln]\nflow = "retrain"\n{table}[jobs.once]\nflow = "fit"\n{table}'
    )
    database = f"postgresql+asyncpg://{address}/prefect"
    with serving(folder, alone(PREFECT_SERVER_DATABASE_CONNECTION_URL=database)) as served:
        yield served


def test_serve_keeps_its_records_there(served, address):
    assert served.somrbf("run", "study", *QUICK).returncode == 0
    with psycopg.connect(f"postgresql://{address}/prefect") as link:
        assert link.execute("SELECT state_name FROM flow_run").fetchall() == [("Completed",)]
    assert not (served.home / "server" / "prefect.db").exists()


def test_a_query_is_read_in_every_way_and_its_password_is_kept_nowhere(served, address):
    url = f"postgresql://{address}/postgres"
    commands = (
        ("fit", url, *FIT),
        ("run", "fit", url + "?application_name=x", *FIT),
        ("run", "kiln"),
        ("run", "once"),
        ("jobs",),
    )
    done = [served.somrbf(*each) for each in commands]
    assert [each.returncode for each in done] == [0] * 5, [each.stderr for each in done]
    assert served.runs()[1]["state_name"] == "Promoted"
    typed = {"table": url + "?application_name=form", "query": QUERY, "target": ["yield"], "model": "ridge"}
    run = served.api(
        f"/deployments/{served.deployment('fit/default')['id']}/create_flow_run", parameters=typed
    )
    eventually(lambda: served.state_of(run) in ("COMPLETED", "FAILED"))
    assert served.state_of(run) == "COMPLETED" and PASSWORD not in str(run)
    wrong = served.somrbf("fit", url.replace("@", "x@"), *FIT)
    assert wrong.returncode == 2 and "password authentication failed" in wrong.stderr
    writing = served.somrbf("describe", url, "--query", "DELETE FROM runs RETURNING *")
    assert writing.returncode == 2 and "read-only" in writing.stderr
    records = [
        served.api(f"/{kind}/filter")
        for kind in ("flow_runs", "task_runs", "deployments", "logs", "artifacts")
    ]
    texts = [served.output(), str(records), *(each.stdout + each.stderr for each in (*done, wrong))]
    texts += [file.read_text("latin-1") for file in served.home.rglob("*") if file.is_file()]
    assert not any(PASSWORD in text for text in texts)
