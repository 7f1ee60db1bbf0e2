import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fixtures.make import answers, estimators, questions
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError

from somrbf import InputError, RBFRegressor, SOMRBFRegressor, load, paired_test, save
from somrbf.storage.bundle import digest_of

X = np.random.default_rng(0).normal(size=(30, 2))


@pytest.fixture
def saved(tmp_path):
    save(RBFRegressor().fit(X, X[:, 0]), tmp_path)
    return tmp_path


def rewrite(folder, change):
    """Edit a manifest as someone would who knows the format, so that its digest still holds."""
    manifest = json.loads((folder / "model.json").read_text())
    del manifest["digest"]
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest | {"digest": digest_of(manifest)}))


def test_every_estimator_comes_back_with_identical_answers_and_settings(tmp_path):
    for name, model in estimators().items():
        save(model, tmp_path / name)
        assert answers(back := load(tmp_path / name), questions(name)) == answers(model, questions(name))
        assert repr(clone(back)) == repr(model)
    assert {file.suffix for file in tmp_path.glob("*/*")} == {".json", ".parquet"}


def test_a_generator_as_seed_does_not_stop_a_save(tmp_path):
    model = RBFRegressor(centres="random", random_state=np.random.RandomState(0)).fit(X, X[:, 0])
    save(model, tmp_path)
    assert_allclose(load(tmp_path / "model.json").predict(X), model.predict(X))


def test_saving_again_leaves_only_the_new_model_and_the_users_files(saved, tmp_path_factory):
    (saved / "mine.parquet").write_text("mine")
    other = RBFRegressor("cubic").fit(X[:9], X[:9, 1])
    save(other, saved)
    save(other, alone := tmp_path_factory.mktemp("alone"))
    assert {file.name for file in saved.iterdir()} == {
        "mine.parquet",
        *(file.name for file in alone.iterdir()),
    }


def test_a_failed_save_leaves_the_previous_model_as_it_was(saved):
    before = {file: file.read_bytes() for file in saved.iterdir()}
    with pytest.raises(InputError, match="PCA cannot be stored without pickle"):
        save(SOMRBFRegressor(PCA(1)).fit(X, X[:, 1]), saved)
    with pytest.raises(NotFittedError):
        save(RBFRegressor(), saved)
    assert {file: file.read_bytes() for file in saved.iterdir()} == before


def test_a_save_does_not_hide_the_model_in_a_fits_folder(tmp_path):
    save(model := RBFRegressor().fit(X, X[:, 0]), tmp_path / "model")
    with pytest.raises(InputError, match="would hide"):
        save(model, tmp_path)


def test_another_programs_model_file_is_not_replaced(tmp_path):
    (tmp_path / "model.json").write_text('{"layers": []}')
    with pytest.raises(InputError, match="not a readable somrbf model"):
        save(RBFRegressor().fit(X, X[:, 0]), tmp_path)


@pytest.mark.parametrize("pattern", ["weights-*", "model.json"])
@pytest.mark.parametrize("kept", [0, 60, -1])
def test_a_truncated_file_is_reported_as_damage(saved, pattern, kept):
    file = next(saved.glob(pattern))
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(InputError, match="is damaged"):
        load(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    rewrite(saved, lambda manifest: manifest.update(format_version=99))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        load(saved)


@pytest.mark.parametrize(
    "name",
    [
        "pathlib:Path",
        "somrbf.reports.document:Report",
        "somrbf.auto.future:Model",
        "somrbf.storage.model_files:load",
        "somrbf.flows.cli.__main__:main",
    ],
)
def test_a_manifest_can_name_nothing_but_a_stored_class(saved, name):
    rewrite(saved, lambda manifest: manifest.update(value={"object": name, "fields": {}}))
    with pytest.raises(InputError, match="not a class that this somrbf stores") as refusal:
        load(saved)
    assert "damaged" not in str(refusal.value)


def test_only_a_stored_class_is_saved(tmp_path):
    with pytest.raises(InputError, match="PairedTest is no part of a model"):
        save(paired_test([1, 2], [2, 4]), tmp_path)


def test_a_model_that_is_replaced_while_it_is_read_is_not_reported_as_damaged(tmp_path):
    models = [RBFRegressor(smoothing=0, width=1).fit(X, X[:, 0] + level) for level in range(60)]
    save(models[0], tmp_path)
    with ThreadPoolExecutor(1) as pool:
        saving, levels = pool.submit(lambda: [save(each, tmp_path) for each in models]), []
        while not saving.done():
            levels.append(round(load(tmp_path).predict(X)[0] - X[0, 0]))
    assert len(saving.result()) == 60 and levels == sorted(levels)
