import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal, assert_equal

from somrbf import SOM
from somrbf.evaluation.sample import Split
from somrbf.storage.cache import Cache, key_of
from somrbf.storage.folder import Folder
from somrbf.storage.tree import from_parquet, to_parquet

VALUE = Split(np.arange(12.0).reshape(4, 3), np.array([[np.nan, np.inf, -0.0]]))


@pytest.fixture
def cache(tmp_path):
    return Cache(Folder.at(tmp_path))


@given(arrays(st.sampled_from(["f8", "f4", "i8", "u8", "i2", "?"]), array_shapes(min_dims=0, min_side=0)))
def test_any_array_comes_back_from_parquet(array):
    assert_array_equal(from_parquet(*to_parquet(array)), array, strict=True)


def test_nested_values_come_back_and_are_plain_parquet(cache, tmp_path):
    table = pa.table({"name": ["a", None]})
    value = {
        "float": [1, (2.5, float("-inf"))],
        "sha256": None,
        "bytes": b"\0",
        "labels": np.array(["é", "b"]),
        "table": table,
    }
    back, split = cache.fetch("stage", "key", lambda: (value, VALUE)).bundle.load()
    assert back.pop("table") == value.pop("table")
    assert_equal([back, vars(split)], [value, vars(VALUE)])
    assert pq.read_table(next(tmp_path.rglob("train-*.parquet"))).to_pydict()["c1"] == [1, 4, 7, 10]


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize("pattern", ["train-*.parquet", "manifest.json"])
@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda file: file.write_bytes(file.read_bytes()[:40]), flip_a_byte]
)
def test_a_damaged_file_is_computed_again(cache, tmp_path, pattern, damage):
    assert [cache.fetch("stage", "key", lambda: VALUE).was_cached for _ in range(2)] == [False, True]
    damage(next(tmp_path.rglob(pattern)))
    again = cache.fetch("stage", "key", lambda: VALUE)
    assert not again.was_cached
    assert_array_equal(again.bundle.load().train, VALUE.train)


def test_an_entry_moved_to_another_key_or_edited_is_not_believed(cache, tmp_path):
    for key in "ab":
        cache.fetch("stage", key, lambda: 1)
    (tmp_path / "stage/a").rename(tmp_path / "stage/c")
    manifest = tmp_path / "stage/b/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"value": 7}))
    assert [cache.fetch("stage", key, lambda: 2).bundle.load() for key in "bc"] == [2, 2]


def test_keys_follow_content_and_not_identity(cache):
    def key(*arguments):
        return key_of(to_parquet, arguments)

    assert key(VALUE.train, SOM(epochs=3)) == key(np.asfortranarray(VALUE.train), SOM(epochs=3))
    assert (
        len(
            {
                key(VALUE.train),
                key(VALUE.train.reshape(3, 4)),
                key(VALUE.train + 1e-15),
                key(SOM()),
                key(SOM(epochs=3)),
            }
        )
        == 5
    )
    first, second = (
        cache.fetch("stage", name, lambda n=name: Split(VALUE.train, np.ones(len(n)))) for name in ("a", "bb")
    )
    assert key(first) != key(second)
    assert key(first.part(("train",))) == key(second.part(("train",)))
