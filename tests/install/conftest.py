import shutil
import subprocess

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


@pytest.fixture
def screen(monkeypatch):
    """An X display with no other test's windows on it."""
    report = 'echo "$DISPLAY"; echo "$XAUTHORITY"; cat'
    command = ["xvfb-run", "-a", "-s", "-screen 0 1440x900x24 -noreset", "sh", "-c", report]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        for name in ("DISPLAY", "XAUTHORITY"):
            monkeypatch.setenv(name, run.stdout.readline().strip())
        monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
        yield
