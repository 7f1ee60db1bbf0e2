"""The compiled loops' cache, and the undocumented options of numba that they rely on."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from somrbf.core.compiled.jit import compiled_loop, inline

PROGRAM = """
import numba
from loops import double
print(double(21), len(double.stats.cache_hits), numba.config.CACHE_DIR)
"""
LOOPS = """
from somrbf.core.compiled.jit import compiled_loop
@compiled_loop
def double(x):
    return 2 * x
"""


@pytest.fixture
def was_cached(tmp_path):
    """Call a loop in a new process."""
    (tmp_path / "loops.py").write_text(LOOPS)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run():
        printed = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment)
        answer, hits, setting = printed.decode().strip().split(" ", 2)
        assert (answer, setting) == ("42", environment["NUMBA_CACHE_DIR"])
        return hits == "1"

    return run


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbi", lambda content: b""),
        ("nbc", lambda content: b""),
        ("nbi", lambda content: bytes(len(content))),
        ("nbc", lambda content: content[:-2]),
    ],
    ids=["empty index", "empty code", "zeroed index", "short code"],
)
def test_a_damaged_cache_file_is_a_miss_once(was_cached, tmp_path, suffix, damage):
    assert not was_cached()
    (file,) = tmp_path.glob(f"cache/compiled/*/*/*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [was_cached(), was_cached()] == [False, True]


def test_a_loop_has_no_reference_counts_and_so_cannot_allocate():
    with pytest.raises(numba.NumbaError, match="NRT"):
        compiled_loop(lambda size: np.zeros(size).sum())(3)


def test_a_helper_is_marked_for_inlining():
    helper = inline(lambda x: x + 1)
    assert numba.njit(lambda x: helper(x))(1) == 2
    assert "alwaysinline" in helper.inspect_llvm(helper.signatures[0])
