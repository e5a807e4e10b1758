import shutil

import pytest


@pytest.fixture(autouse=True)
def away_from_the_checkout(tmp_path, monkeypatch, empty_cache):
    empty_cache()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    yield
    # An installation is too large to keep, as pytest would.
    shutil.rmtree(tmp_path)
