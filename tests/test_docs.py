"""The examples in the docs work as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from passbench import engine
from passbench.engine.pipeline.workspace import load_workspace
from tests.reference import MLP, tool, with_programs_on_path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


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


def test_walk_through(checkout):
    script = "set -e\n" + "".join(blocks("docs/walk-through.md", "sh"))
    env = with_programs_on_path()
    done = subprocess.run(script, shell=True, cwd=checkout, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "form-dispatch-regions" in done.stdout and "matches" in done.stdout.lower()


@pytest.mark.parametrize("line", blocks("docs/sharing.md", "sh"))
def test_sharing_commands(line, checkout):
    words = shlex.split(line)
    tool(*words, cwd=checkout)
    assert "linalg" in (checkout / words[-1]).read_text()


def test_workspace_file(checkout):
    (checkout / "w.passbench").write_text(*blocks("docs/files.md", "toml"))
    (tab,) = load_workspace(checkout / "w.passbench").tabs
    assert engine.plan(engine.open_model(tab.model), tab.recipe).pipeline.step(tab.step)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], file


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


@pytest.mark.parametrize("line", blocks("docs/kernels.md", "sh")[0].splitlines())
def test_kernel_commands(line, checkout):
    assert tool(*shlex.split(line), cwd=checkout).stdout


def test_own_pass(checkout):
    (checkout / "own.py").write_text(*blocks("docs/own-passes.md", "python"))
    edit = engine.Edit("added/own", insert=str(checkout / "own.py"), after="abi/start")
    trace = engine.build(engine.open_model(MLP), engine.Recipe(edits=(edit,)), until=edit.step)
    assert "util.func" in trace.results[-1].printed
