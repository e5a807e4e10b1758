"""The results of `run.py --measure`, dropped on the window."""

import json
import subprocess
import sys

import pytest

from passbench.engine import Control, Recipe, build, open_model
from passbench.engine.checks.export_folder import export_folder
from tests.reference import MLP

MARKUP = "<b>pi</b> & <img src=x>"


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    export_folder(build(open_model(MLP), Recipe()), folder, None, Control())
    command = [sys.executable, "run.py", "--measure", "results.json", "--seconds", "0.05"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return (folder / "results.json").read_text()


def test_results_show_with_no_model_open_and_follow_their_file(user, text, tmp_path):
    data = json.loads(text)
    data["machine"]["name"] = MARKUP
    (run,) = data["models"][0]["runs"]
    (path := tmp_path / "results.json").write_text(json.dumps(data))
    user.drop(path)
    page = user.tab.page
    assert page.title.text() == f"Measured on {MARKUP}"
    row = page.verdicts.topLevelItem(0)
    assert row.text(2) == "✓ Matches" and run["module_sha256"][:12] in row.text(6)
    latencies = page.results.panels["Performance"].view
    user.wait()
    assert MARKUP in latencies.caption.text() and len(latencies.latency.curves[0].yData)
    user.open_panel("Kernels")
    kernels = page.results.panels["Kernels"].view
    # One more row is for the time in no kernel.
    assert kernels.chart.topLevelItemCount() == len(run["profile"]["kernels"]) + 1

    data["models"][0]["runs"] = [{"title": "t", "verdict": "fails", "summary": "It crashed."}]
    path.write_text(json.dumps(data))
    user.wait_for(lambda: page.has_failed.value)
    assert page.verdicts.topLevelItem(0).text(2) == "✗ Fails"
    assert kernels.hint.isVisible() and not latencies.latency.curves


def test_results_never_become_the_verdict_of_an_open_model(user, text, tmp_path):
    (path := tmp_path / "results.json").write_text(text)
    user.drop(MLP, path)
    model, results = user.desktop.tabs.all
    assert results.path == path
    assert not model.session.verdict.check and not model.session.runs.has_data


def test_a_file_that_is_cut_off_gets_an_error_and_no_tab(user, text, tmp_path):
    (path := tmp_path / "results.json").write_text(text[: len(text) // 2])
    user.drop(path)
    assert not user.tab and "results.json is cut off or damaged" in user.banner
