"""What a GPU is compiled for, and how it is measured."""

import subprocess
import sys
import time

import numpy as np
import pytest

from passbench.engine import (
    Control,
    InputError,
    ModelError,
    Recipe,
    build,
    check,
    open_model,
    plan,
    run,
)
from passbench.engine.checks.export_folder import export_folder
from passbench.engine.kernels.kernel_times import profile
from passbench.engine.machines.gpu_load import LoadMeter
from passbench.engine.machines.readings import GpuLoad
from passbench.engine.measuring.baselines import (
    baseline_contenders,
    build_baseline,
    device_baseline,
    stock_baseline,
)
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.rounds import measure
from passbench.engine.targets.devices import Device
from passbench.engine.targets.registry import architectures_in
from passbench.engine.targets.vulkan import PORTABLE_VULKAN
from tests.reference import FILES, TWO_FUNCTIONS, floats, tool

F16_ADD = FILES / "f16_add.onnxtxt"
INPUTS = {name: floats(8, 16, seed=n).astype(np.float16) for n, name in enumerate("xw")}
SUM = INPUTS["x"] + INPUTS["w"]

# In the form of the Vulkan driver's source, since no such GPU is at hand.
REPORT = """# --device=vulkan://GPU-1
api: 1.3.230
vendor_id: {vendor}
features: storageBuffer8BitAccess=yes storageBuffer16BitAccess=yes shaderInt8=yes \
shaderFloat16={f16} shaderIntegerDotProduct=yes cooperativeMatrix={matrix}
subgroup: size={most} operations=0x000000ff minSubgroupSize={least} maxSubgroupSize={most} \
requiredSubgroupSizeStages={stages}
"""


@pytest.fixture(scope="module")
def on_vulkan():
    return build(open_model(F16_ADD), Recipe(target="vulkan"))


def test_f16_is_right_on_vulkan_through_the_api(on_vulkan):
    np.testing.assert_array_equal(run(on_vulkan, INPUTS)["y"], SUM, strict=True)
    assert check(on_vulkan).matches


def test_f16_is_right_on_vulkan_on_the_command_line(tmp_path):
    np.savez(given := tmp_path / "in.npz", **INPUTS)
    out = tmp_path / "out.npz"
    tool("passbench", "run", F16_ADD, "--device=vulkan", "--stock", "--inputs", given, "-o", out)
    with np.load(out) as saved:
        np.testing.assert_array_equal(saved["y"], SUM)


def test_f16_is_right_on_vulkan_in_a_stock_baseline(on_vulkan):
    workload, baseline = (
        Workload.of(on_vulkan, INPUTS, [].append),
        stock_baseline(on_vulkan.recipe, None),
    )
    measured = measure(
        baseline_contenders([baseline], on_vulkan, workload, Control()), 0.01, Control()
    )
    np.testing.assert_array_equal(measured.series[0].warm_up.outputs[0], SUM)


def test_the_exported_script_runs_on_vulkan(on_vulkan, tmp_path):
    export_folder(on_vulkan, tmp_path / "out", INPUTS, Control())
    done = subprocess.run([sys.executable, tmp_path / "out/run.py"], capture_output=True, text=True)
    assert str(SUM.ravel()[:4]) in done.stdout, done.stderr


def test_an_architecture_that_cannot_hold_a_type_gives_no_numbers(tmp_path):
    model = open_model(F16_ADD)
    assert "no 16-bit storage" in build(model, Recipe("vulkan", PORTABLE_VULKAN)).failure.error
    stock = build(model, Recipe("vulkan", stock=True))
    assert stock.module
    with pytest.raises(ModelError, match="no 16-bit storage"):
        run(stock)


@pytest.mark.parametrize("size", [8, 7])
def test_bytes_without_storage_of_their_own_must_fill_words(size, tmp_path):
    type = f"tensor<{size}xi8>"
    (source := tmp_path / "bytes.mlir").write_text(
        f"func.func @main(%a: {type}) -> {type} {{ %0 = arith.addi %a, %a : {type}\n"
        f"return %0 : {type} }}"
    )
    trace, a = build(open_model(source), Recipe("vulkan", PORTABLE_VULKAN)), np.arange(size)
    if size == 7:
        assert "no 8-bit storage" in trace.failure.error
    else:
        assert run(trace, {"arg0": a})["result0"].tolist() == list(2 * a)


@pytest.mark.parametrize(
    ("vendor", "least", "most", "others", "arch"),
    [
        ("0x10de", 32, 32, {"matrix": "yes"}, "turing"),
        ("0x10de", 32, 32, {"f16": "no"}, "pascal"),
        ("0x1002", 32, 64, {"matrix": "yes"}, "rdna3"),
        ("0x1002", 32, 64, {}, "rdna2"),
        ("0x1002", 64, 64, {}, "adreno"),
        ("0x8086", 8, 32, {}, "llvmpipe"),
        ("0x8086", 16, 32, {"matrix": "yes"}, "valhall4"),
        ("0x8086", 8, 32, {"f16": "no"}, PORTABLE_VULKAN),
        ("0x106b", 4, 32, {"stages": "0x00000000"}, PORTABLE_VULKAN),
    ],
)
def test_a_vulkan_device_gets_an_architecture_that_it_can_run(vendor, least, most, others, arch):
    facts = {"f16": "yes", "matrix": "no", "stages": "0x00000020"} | others
    report = REPORT.format(vendor=vendor, least=least, most=most, **facts)
    assert architectures_in(report) == {"vulkan://GPU-1": arch}
    assert plan(open_model(TWO_FUNCTIONS), Recipe("vulkan", arch)).pipeline.phases


def test_a_stock_baseline_gets_the_stand_in_and_its_kernels_wait_for_the_device():
    model = open_model(TWO_FUNCTIONS)
    trace = build_baseline(stock_baseline(Recipe("cuda", "sm_90"), None), model, Control())
    assert b".target sm_89" in trace.compiled_module().read_bytes()
    task = Workload.of(trace, None, [].append, "scale").call(trace, None)
    with pytest.raises(ModelError, match="The device cuda is not available"):
        profile(trace, task, None, Control())


def test_a_second_gpu_gets_its_own_architecture():
    second = Device("cuda://GPU-2", "", "cuda", "sm_75")
    assert device_baseline(Recipe("cuda", "sm_90"), second).recipe.arch == "sm_75"
    cpu = Device("local-sync://", "", "cpu")
    assert device_baseline(Recipe(arch="x86-64-v3"), cpu).recipe.arch == "x86-64-v3"


def test_no_other_family_stands_in_for_an_amd_chip():
    with pytest.raises(InputError, match="gfx90c"):
        plan(open_model(TWO_FUNCTIONS), Recipe("hip", "gfx90c"))


def test_metal_needs_no_xcode_unless_it_is_asked_for():
    model, flag = open_model(TWO_FUNCTIONS), "--iree-metal-compile-to-metallib"
    for given, expected in (((), f"{flag}=false"), ((flag,), flag)):
        flags = plan(model, Recipe("metal", flags=given)).pipeline.flags
        assert [each for each in flags if each.startswith(flag)] == [expected]


def test_the_load_is_read_after_a_whole_window_of_calls():
    calls = []
    meter = LoadMeter(lambda: GpuLoad(len(calls), 0))
    started = time.perf_counter()
    first = meter.reading(lambda: (time.sleep(0.01), calls.append(time.perf_counter())), started)
    assert calls[-1] - started > 0.9 and first.percent == len(calls)
    without = LoadMeter(lambda: "no NVML")
    assert without.reading(pytest.fail, time.perf_counter()) == "no NVML"
