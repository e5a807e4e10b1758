"""The set-up leaves out what has no wheel, and Passbench then says so."""

import sys
import tomllib
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from passbench.engine import InputError, extras
from tests.test_docs import ROOT


@pytest.mark.parametrize(
    ("platform", "minor", "words"),
    [
        ("linux", 13, "pip install"),
        ("linux", 14, "no wheel for Python 3.14"),
        ("win32", 14, "no wheel for Python 3.14"),
        ("darwin", 12, "no wheel for macOS"),
    ],
)
def test_the_converter_is_asked_for_only_where_it_has_a_wheel(platform, minor, words, monkeypatch):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    marker = Requirement(project["optional-dependencies"]["tflite"][0]).marker
    is_asked_for = marker.evaluate({"sys_platform": platform, "python_version": f"3.{minor}"})
    assert is_asked_for == (words == "pip install")

    python = SimpleNamespace(platform=platform, version_info=(3, minor), executable=sys.executable)
    monkeypatch.setattr(extras, "sys", python)
    monkeypatch.setattr(extras, "installed", lambda module: False)
    with pytest.raises(InputError, match=words):
        extras.require("tosa_converter_for_tflite", "Reading it")
