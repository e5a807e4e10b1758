"""Compiling and running with another IREE than the installed one."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from passbench.engine import (
    Control,
    Edit,
    InputError,
    Recipe,
    UntrustedError,
    build,
    check,
    load_recipe,
    open_model,
    plan,
    save_recipe,
)
from passbench.engine.checks.contrasts import OutputGap, gap_between
from passbench.engine.jobs.iree_tools import runtime_program
from passbench.engine.jobs.worker import call
from passbench.engine.kernels.alone import time_kernel
from passbench.engine.kernels.kernel_traces import trace_kernel
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.measuring.contenders import Workload
from passbench.engine.storage import toolchains
from passbench.engine.trace.groups import with_every_pass
from tests.reference import CNN, CPU, ONE_OF_EACH_FORMAT, TWO_FUNCTIONS, tool
from tests.releases import as_source_build, only_tools
from tests.traces import result_of


def runtime_in_worker(emit):
    return runtime_program("iree-run-module")


def test_a_source_build_compiles_with_its_own_packages_and_cache(tmp_path, monkeypatch):
    folder, model = as_source_build(tmp_path / "my büild"), open_model(TWO_FUNCTIONS)
    (tmp_path / "where.py").write_text(
        "from iree.compiler import ir\ndef run(m): print(ir.__file__)"
    )
    edits = (Edit("added/where", insert=str(tmp_path / "where.py"), after="abi/start"),)
    ours, theirs = (build(model, Recipe(edits=edits, compiler=path)) for path in ("", str(folder)))
    assert str(folder) in result_of(theirs, "added/where").printed
    assert str(folder) not in result_of(ours, "added/where").printed
    assert theirs.compiled_module().read_bytes() == ours.compiled_module().read_bytes()
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    with toolchains.using(str(folder)):
        assert call(runtime_in_worker, control=Control()).is_relative_to(folder)


def test_a_compiler_in_a_file_needs_trust(tmp_path):
    save_recipe(Recipe(compiler=str(tmp_path / "iree")), tmp_path / "p.toml")
    with pytest.raises(UntrustedError, match="the compiler iree"):
        load_recipe(tmp_path / "p.toml")
    assert load_recipe(tmp_path / "p.toml", trust=True).compiler == str(tmp_path / "iree")


def test_a_wrong_path_is_named(tmp_path):
    for path, cause in ((tmp_path / "gone", "does not exist"), (tmp_path, "holds no IREE")):
        with pytest.raises(InputError, match=cause):
            plan(open_model(TWO_FUNCTIONS), Recipe(compiler=str(path)))


def test_tools_alone_give_a_read_only_trace(tmp_path):
    options = ("--compiler", only_tools(tmp_path / "tools"), "-o", tmp_path / "out")
    refused = tool("passbench", "compile", TWO_FUNCTIONS, *options, status=2)
    assert "read-only trace" in refused.stderr
    tool("passbench", "trace", TWO_FUNCTIONS, *options)
    steps = json.loads((tmp_path / "out/trace.json").read_text())["steps"]
    assert {"iree-flow-outline-dispatch-regions", "iree-vm-conversion"} <= {
        s["name"] for s in steps
    }


@pytest.mark.parametrize(
    ("ours", "theirs", "gap"),
    [
        ([1.0, np.nan, 4.0], [1.5, np.nan, 4.0], OutputGap(0.5, 0.125)),
        ([1.0, np.nan], [1.0, 2.0], OutputGap(None, None)),
        ([np.inf], [-np.inf], OutputGap(None, None)),
        ([1.0], [1.0, 1.0], OutputGap(None, None)),
        (np.uint8([0]), np.uint8([255]), OutputGap(255, 1)),
    ],
)
def test_the_gap_between_two_builds_outputs(ours, theirs, gap):
    assert gap_between([np.asarray(ours)], [np.asarray(theirs)]) == gap


def test_doctor_names_the_releases_that_are_tried():
    said = tool("passbench", "doctor").stdout
    assert all(version in said for version in toolchains.RELEASES_TRIED)


@pytest.mark.parametrize(
    "version",
    [
        pytest.param(toolchains.RELEASES_TRIED[0], marks=pytest.mark.slow),
        pytest.param(toolchains.RELEASES_TRIED[1], marks=pytest.mark.claims),
    ],
)
def test_an_earlier_release(version, release, tmp_path):
    folder = release(version)
    trace = build(open_model(TWO_FUNCTIONS), Recipe(stock=True, compiler=str(folder)))
    theirs = toolchains.find(str(folder)).tools / "iree-compile"
    subprocess.run([theirs, TWO_FUNCTIONS, *CPU, "-o", tmp_path / "stock.vmfb"], check=True)
    assert trace.compiled_module().read_bytes() == (tmp_path / "stock.vmfb").read_bytes()
    for path in ONE_OF_EACH_FORMAT:
        trace = build(open_model(path), Recipe(compiler=str(folder)))
        assert check(trace).matches, path
    assert len(with_every_pass(trace, Control()).results) > len(trace.results) + 50
    kernel = kernels_of(trace)[-1]
    assert trace_kernel(kernel, trace.pipeline.flags, trace.recipe, Control()).results[-1].listings
    task = Workload.of(trace, None, [].append).call(trace, None)
    assert time_kernel(trace, kernel, task, Control()).time.seconds > 0
    both = json.loads(tool("passbench", "compare", CNN, "--against", folder, "--json").stdout)
    assert both["other"] == f"IREE {version}" and both["parting"] and all(both["own_passes"])
    assert both["outputs"]["relative"] < 1e-4 and both["latency"]
