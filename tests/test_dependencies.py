"""What is imported is declared, and what we use of a library's internals is as we expect."""

import ast
import inspect
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from commands import SMALL_STUDY, result
from distributed import LocalCluster
from prefect.runner import Runner
from prefect.server.api.server import create_api_app, create_app
from prefect.server.database import provide_database_interface

from somrbf.auto import cholesky
from somrbf.flows.study import study

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def distribution(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def imported_modules():
    for file in [file for top in ("somrbf", "flows", "tasks") for file in (ROOT / top).rglob("*.py")]:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_the_libraries_that_are_imported_are_those_that_are_declared():
    extras = PROJECT["optional-dependencies"]
    declared = {*map(distribution, PROJECT["dependencies"] + extras["dask"] + extras["onnx"])}
    tops = {module.partition(".")[0] for module in imported_modules()} - {"somrbf", *sys.stdlib_module_names}
    providers = packages_distributions()
    assert {distribution(providers.get(top, [top])[0]) for top in tops} == declared


def test_a_lapack_routine_with_other_argument_types_is_not_called(monkeypatch):
    module, arguments = cholesky._ROUTINES["dpotrf"]
    assert cholesky._routine.__wrapped__("dpotrf")
    monkeypatch.setitem(cholesky._ROUTINES, "dpotrf", (module, arguments.replace("int", "int64_t")))
    with pytest.raises(RuntimeError, match=r"dpotrf is void \(char \*, int \*, double"):
        cholesky._routine.__wrapped__("dpotrf")


def test_prefects_server_is_built_as_our_process_expects():
    assert "ephemeral" in inspect.signature(create_app).parameters
    assert "for router in API_ROUTERS" in inspect.getsource(create_api_app)
    assert {"flow_run", "artifact"} <= set(provide_database_interface().Base.metadata.tables)


def test_prefects_runner_has_what_our_service_overrides_and_reads():
    assert "self.handle_sigterm" in inspect.getsource(Runner.start)
    assert Runner("test").started is False


def test_the_dask_extra_runs_a_flow(server, home):
    """The service tests go further, but they do not run on the lowest versions."""
    with LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster:
        outcome = study(**SMALL_STUDY, models=["rbf"], protocols=["tuned"], dask=cluster.scheduler_address)
    assert set(result(outcome.folder).model) == {"zero", "mean", "rbf"}
