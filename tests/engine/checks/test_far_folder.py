"""`run.py --measure`, the self-test as a folder, and the file of their results."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import zlib

import numpy as np
import psutil
import pytest

from passbench.engine import Control, InputError, Recipe, build, export_module, open_model
from passbench.engine.checks import results_file
from passbench.engine.checks.export_folder import export_folder
from passbench.engine.checks.self_test_folder import write_self_test
from passbench.engine.machines.registry import LOCAL
from passbench.engine.pipeline.flags import recipe_for
from passbench.resources.export.networks import NETWORKS, Network
from passbench.resources.export.seeded import Weights, with_weights, without_weights
from tests.models.onnx_text import model_of
from tests.reference import MLP, tool

TINY_ENCODER = Network("encoder", "encoder", (1, 8, 64), (64, 1))
TINY_RESNET = Network("resnet", "resnet", (1, 3, 32, 32), (16,))
# The far machine has none of these.
ABSENT = ("passbench", "onnx", "onnxruntime", "psutil", "msgspec", "iree.compiler")


def measure(folder, *options, status=0, absent=("torch",)):
    """As on a machine that has only the runtime's wheel."""
    (site := folder.parent / "site").mkdir(exist_ok=True)
    hidden = f"import sys; sys.modules.update(dict.fromkeys({(*ABSENT, *absent)}))"
    (site / "sitecustomize.py").write_text(hidden)
    path = folder.parent / "results.json"
    command = [sys.executable, folder / "run.py", "--measure", path, "--seconds", "0.05", *options]
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return results_file.read(None, path)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("far") / "my export é"
    export_folder(build(open_model(MLP), Recipe(weights="apart")), folder, None, Control())
    return folder


@pytest.fixture(scope="module")
def results(exported):
    return measure(exported)


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "copy")


def test_an_export_checks_times_and_profiles_itself(exported, results):
    ((run,),) = (model.runs for model in results.models)
    assert re.fullmatch(r"mlp.onnxtxt, \w+ of \d+x\d+", results.models[0].name)
    assert (run.verdict, run.summary, run.notes) == ("matches", "Matches ONNX Runtime.", ())
    assert run.module_sha256 == hashlib.sha256((exported / "model.vmfb").read_bytes()).hexdigest()
    assert results.machine.name == os.uname().nodename
    assert run.figures["p50_ms"] > 0 and run.series.calls >= 3
    flops = json.loads((exported / "manifest.json").read_text())["flops"]
    assert run.profile.times and {each.name for each in run.profile.times} <= flops.keys()


def test_inspect_prints_results(results):
    (run,) = results.models[0].runs
    printed = tool("passbench", "inspect", results.path).stdout
    assert results.title in printed and run.module_sha256[:12] in printed
    assert run.profile.times[0].name in printed
    data = json.loads(tool("passbench", "inspect", results.path, "--json").stdout)
    assert data["models"][0]["runs"][0]["figures"]["p50_ms"] == run.figures["p50_ms"]


def test_another_module_in_the_folder_is_named_as_such_and_differs(folder, tmp_path):
    """It has the same signature, and computes something else."""
    manifest = json.loads((folder / "manifest.json").read_text())
    shape = "x".join(map(str, np.load(folder / "expected0.npy").shape))
    (source := tmp_path / "other.mlir").write_text(
        f"""func.func @{manifest["function"]}(%x: tensor<?x4xf32>) -> tensor<{shape}xf32> {{
          %0 = arith.constant dense<7.0> : tensor<{shape}xf32>
          return %0 : tensor<{shape}xf32>
        }}"""
    )
    export_module(build(open_model(source), Recipe()), folder / "model.vmfb")
    results = measure(folder, status=1)
    (run,) = results.models[0].runs
    assert results.has_fault and run.verdict == "differs" and "wrong numbers" in run.series.title
    assert run.module_sha256 != manifest["sha256"]["model.vmfb"]
    assert "another build" in run.notes[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [(("--device", "vulkan://99"), "is not available"), (("--timeout", "0.001"), "took more than")],
)
def test_a_run_that_fails_is_a_result_too(folder, options, cause):
    (run,) = measure(folder, *options, status=1).models[0].runs
    assert run.verdict == "fails" and cause in run.summary and not run.series


@pytest.mark.skipif(not shutil.which("cc"), reason="It needs a C compiler.")
def test_a_cuda_driver_with_only_its_numbered_name_is_found(folder, tmp_path, monkeypatch):
    """The library has none of the driver's functions, which IREE learns only once it is open."""
    (source := tmp_path / "empty.c").write_text("int nothing;")
    subprocess.run(["cc", "-shared", source, "-o", tmp_path / "libcuda.so.1"], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    (run,) = measure(folder, "--device", "cuda", status=1).models[0].runs
    assert "cuGetProcAddress" in run.summary


def test_a_file_that_holds_no_results_is_not_replaced(folder):
    before = (folder / "manifest.json").read_bytes()
    command = [sys.executable, "run.py", "--measure", "manifest.json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1 and "holds no earlier results" in done.stderr
    assert (folder / "manifest.json").read_bytes() == before


def test_a_killed_measurement_leaves_no_process(folder):
    command = [sys.executable, "run.py", "--measure", "r.json", "--seconds", "1000"]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as script:
        while not any(each.num_threads() > 1 for each in script.children()):
            assert not psutil.wait_procs([script], 0.05)[0]
        children = script.children()
        script.send_signal(signal.SIGKILL)
    _, alive = psutil.wait_procs(children, 30)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


@pytest.mark.parametrize(
    ("signature", "body", "verdict"),
    [
        ("(uint8[64] x) => (uint8[64] y)", "y = Add(x, x)", "matches"),
        ("(float[8] x) => (float[8] y)", "y = Sub(x, x)", "inconclusive"),
    ],
)
def test_the_verdict_there_is_that_of_a_check_here(signature, body, verdict, tmp_path):
    trace = build(open_model(model_of(tmp_path, signature, body)), Recipe())
    export_folder(trace, tmp_path / "out", None, Control())
    assert json.loads((tmp_path / "out/manifest.json").read_text())["check"]["verdict"] == verdict
    assert measure(tmp_path / "out").models[0].runs[0].verdict == verdict


def first_run(data):
    return data["models"][0]["runs"][0]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.update(version=2), "has results of version 2"),
        (lambda data: data.update(models=[]), "at `models`"),
        (lambda data: data.pop("machine"), "`machine`"),
        (lambda data: first_run(data).update(verdict="great"), r"runs\[0\].verdict"),
        (lambda data: first_run(data).update(module_sha256="<b>"), "module_sha256"),
        (lambda data: first_run(data)["turns"][0].update(latencies=[float("nan")]), "latencies"),
        (lambda data: first_run(data)["turns"][0].update(latencies=[0]), "latencies"),
        (lambda data: first_run(data)["profile"].update(outside=[]), "profile.outside"),
        (
            lambda data: data["models"][0]["runs"].append(
                first_run(data) | {"turns": first_run(data)["turns"][:1]}
            ),
            "number of turns",
        ),
    ],
)
def test_damaged_results_are_refused_with_the_place(results, damage, cause, tmp_path):
    damage(data := json.loads(results.path.read_text()))
    (path := tmp_path / "damaged.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match=f"damaged.json.*{cause}"):
        results_file.read(None, path)


def test_names_cannot_steer_a_terminal(results, tmp_path):
    data = json.loads(results.path.read_text())
    data["machine"]["name"] = "a\x1b[2J\nb\ud800"
    first_run(data)["notes"] = ["c\rd"]
    (path := tmp_path / "names.json").write_text(json.dumps(data))
    read = results_file.read(None, path)
    assert (read.machine.name, read.models[0].runs[0].notes) == ("a [2J b ", ("c d",))


@pytest.mark.parametrize("size", [0, 3, 4, 4099])
def test_any_file_comes_back_bit_for_bit(size):
    data = np.random.default_rng(size).bytes(size)
    assert with_weights(without_weights(data)) == data


def test_weights_look_random_and_take_no_room_in_any_layout():
    matrix = Weights().matrix((512, 512), 1)
    assert 0.5 < (matrix @ np.ones(512)).var() < 2
    assert np.linalg.matrix_rank(matrix.astype(np.float64)) == 512
    panels = b"code" + matrix.reshape(32, 16, 512).transpose(0, 2, 1).tobytes()
    assert len(zlib.compress(panels)) > 0.7 * len(panels) > 50 * len(without_weights(panels))


def microkernels_in(run):
    """The kinds of those that it has dispatched."""
    names = (each.name for each in run.profile.times)
    return {name.split("_")[1] for name in names if name.startswith("micro_")}


def verdicts(results):
    return [[run.verdict for run in model.runs] for model in results.models]


@pytest.mark.claims
def test_the_self_test_compares_with_stock_iree_and_pytorch(tmp_path):
    write_self_test(tmp_path / "out", Recipe(), Control(), (TINY_RESNET, TINY_ENCODER))
    results = measure(tmp_path / "out", absent=())
    assert verdicts(results) == [["matches"] * 3] * 2
    for ours, stock, pytorch in (model.runs for model in results.models):
        assert not ours.notes and ours.module_sha256 != stock.module_sha256
        assert ours.profile.times and stock.profile.times and stock.ratio and pytorch.ratio
        assert pytorch.title.startswith("PyTorch")

    (tmp_path / "out/resnet.stock.zip").write_bytes(b"cut off")
    assert verdicts(measure(tmp_path / "out")) == [["matches", "fails"], ["matches"] * 2]


@pytest.mark.claims
def test_the_self_test_runs_on_vulkan(tmp_path):
    recipe = recipe_for(LOCAL.survey().find("vulkan"), Recipe())
    write_self_test(tmp_path / "out", recipe, Control(), (TINY_ENCODER,))
    results = measure(tmp_path / "out")
    assert verdicts(results) == [["matches"] * 2]
    ours, stock = results.models[0].runs
    assert ours.device_name and stock.device_name and stock.ratio
    assert {"attention", "matmul", "norm"} <= microkernels_in(ours)
    assert stock.profile.times and not microkernels_in(stock)


@pytest.mark.claims
def test_the_self_test_is_written_for_a_gpu_that_is_not_here(tmp_path):
    assert not write_self_test(tmp_path / "out", Recipe("hip"), Control(), (TINY_ENCODER,))
    ours, stock = measure(tmp_path / "out", status=1).models[0].runs
    assert "hip is not available" in ours.summary and stock.verdict == "fails"


def test_the_self_test_leaves_the_users_files_alone(exported):
    refusal = tool("passbench", "doctor", "--self-test", "-o", exported, status=2).stderr
    assert "which no earlier self-test wrote" in " ".join(refusal.split())


@pytest.mark.slow
def test_the_whole_self_test_is_small_and_passes(tmp_path):
    tool("passbench", "doctor", "--self-test", "-o", tmp_path / "out")
    assert sum(file.stat().st_size for file in (tmp_path / "out").iterdir()) < 50e6
    assert verdicts(measure(tmp_path / "out", absent=())) == [["matches"] * 3] * len(NETWORKS)
