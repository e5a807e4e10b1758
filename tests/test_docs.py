"""The examples in the docs work as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from passbench import engine
from tests.reference import MLP, tool

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "resources").symlink_to(ROOT / "resources")
    return tmp_path


@pytest.mark.parametrize("line", blocks("README.md", "sh")[1].splitlines())
def test_readme_commands(line, checkout):
    words = shlex.split(line)
    done = tool(*words, cwd=checkout)
    assert (checkout / words[-1]).exists() if "-o" in words else done.stdout


def test_python_api(checkout):
    page = "docs/python-api.md"
    subprocess.run([sys.executable, "-c", *blocks(page, "python")], cwd=checkout, check=True)
    assert (checkout / "mlp.vmfb").exists()
    assert all(f"`{name}" in (ROOT / page).read_text() for name in engine.__all__)


def test_pipeline_file(tmp_path):
    (tmp_path / "p.toml").write_text(*blocks("docs/pipeline-file.md", "toml"))
    recipe = engine.load_recipe(tmp_path / "p.toml")
    assert recipe.edits
    assert not engine.plan(engine.open_model(MLP), recipe).orphans
