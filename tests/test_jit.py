import os
import subprocess
import sys

import pytest

from topicbraid._jit import kernel


def double(x):
    return 2 * x


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A folder that holds the compiled ``double``."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("TOPICBRAID_NO_CACHE", raising=False)
    kernel(double)(1)
    return tmp_path


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: data[::-1]])
def test_a_damaged_cache_is_compiled_again_and_mended(cache, files, damage):
    (path,) = cache.rglob(files)
    path.write_bytes(damage(path.read_bytes()))
    first, second = kernel(double), kernel(double)
    assert (first(2), second(3)) == (4, 6)
    assert not first.stats.cache_hits and second.stats.cache_hits


def test_a_full_disk_does_not_stop_a_kernel(cache, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", full)
    assert kernel(double)(1.5) == 3


def test_it_works_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    # Numba may look only in a folder that cannot be made, even by root.
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": str(tmp_path / "file/x")}
    code = "import numpy, topicbraid as tb; x = numpy.eye(2); print(tb.log_likelihood(tb.TopicModel(x, x), x))"
    result = subprocess.run([sys.executable, "-c", code], env=os.environ | nowhere, capture_output=True, text=True)
    assert result.stdout.strip() == "0.0", result.stderr
