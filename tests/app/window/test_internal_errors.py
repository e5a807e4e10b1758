"""A bug of Passbench's own does not pass for the compiler's."""

import os
import shutil

import pytest
from PySide6.QtGui import QGuiApplication

from passbench import engine
from passbench.engine.internal_errors import explained
from passbench.engine.jobs.control import Note
from passbench.engine.storage.state import state_folder
from tests.reference import MLP, tool
from tests.test_docs import ROOT

BUG = """

def run(step, program, compiler):
    return {}["planted"]
"""


@pytest.fixture
def planted_bug(tmp_path, monkeypatch, empty_cache):
    """Workers load a copy of the engine in which a step, late among the fast flags', has a bug."""
    copy = shutil.copytree(ROOT / "engine", tmp_path / "passbench/engine")
    file = copy / "passes/check_encodings.py"
    file.write_text(file.read_text() + BUG)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    empty_cache()


def test_it_is_logged_and_never_retried(planted_bug, tmp_path):
    said = tool("passbench", "compile", MLP, "-o", tmp_path / "m.vmfb", status=1).stderr
    assert "Internal error in Passbench: KeyError: 'planted'" in said and "Retrying" not in said
    log = (state_folder() / "internal-errors.log").read_text()
    assert "check_encodings.py" in log and "iree-base-compiler 3." in log

    events = []
    trace = engine.build(engine.open_model(MLP), engine.Recipe(), engine.Control(events.append))
    assert trace.recipe.fast_flags and not [each for each in events if isinstance(each, Note)]
    assert trace.failure.step.endswith("check-encodings") and len(trace.results) > 50
    with pytest.raises(engine.InternalError) as raised:
        trace.compiled_module()
    assert "check_encodings.py" in raised.value.traceback


def test_the_window_copies_it_with_the_versions(planted_bug, user):
    assert not user.commands.copy_error.isEnabled()
    user.drop(MLP)
    assert user.banner.startswith("Internal error in Passbench")
    user.bench.banner.remedy.click()
    report = QGuiApplication.clipboard().text()
    assert "check_encodings.py" in report and "iree-base-compiler 3." in report
    assert user.commands.copy_error.isEnabled()


def test_an_exception_from_inside_a_library_is_no_internal_error():
    with pytest.raises(ValueError) as raised:
        os.path.commonpath([])
    assert type(explained(raised.value)) is engine.ModelError
