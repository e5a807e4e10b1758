"""Devices, and the architectures to compile for."""

import struct

import pytest

from passbench.engine import Control, InputError, ModelError, Recipe, build, open_model, plan, run
from passbench.engine.jobs.control import Note
from passbench.engine.machines.registry import LOCAL
from passbench.engine.pipeline.flags import recipe_for
from passbench.engine.targets.devices import Device, Survey
from passbench.engine.targets.registry import architectures_in
from tests.reference import MLP, TWO_FUNCTIONS

# In the form of the CUDA and HIP drivers' source, since no such GPU is at hand.
REPORT = """
# --device=cuda://GPU-1
#   A GPU
- gpu-compute-capability: 9.0
# --device=hip://GPU-2
- gpu-compute-capability: 9.4
- gpu-arch-name: gfx942:sramecc+:xnack-
"""


def test_every_target_has_a_device_or_a_reason(monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", "none.json")
    survey = LOCAL.survey()
    targets = [*{device.target for device in survey.devices}, *dict(survey.missing)]
    assert sorted(targets) == ["cpu", "cuda", "hip", "metal", "vulkan"]
    with pytest.raises(ModelError, match=r"vulkan is not available: .*INCOMPATIBLE_DRIVER"):
        survey.find("vulkan")


def test_the_device_decides_the_architecture_and_hardware_goes_first():
    assert architectures_in(REPORT) == {"cuda://GPU-1": "sm_90", "hip://GPU-2": "gfx942"}
    gpu = Device("cuda://GPU-1", "", "cuda", "sm_90")
    assert recipe_for(gpu, Recipe(arch="x86-64-v3")) == Recipe("cuda", "sm_90")
    assert recipe_for(gpu, Recipe("cuda", "sm_75")).arch == "sm_75"
    soft, hard = (
        Device("vulkan://a", "", "vulkan", software=True),
        Device("vulkan://b", "", "vulkan"),
    )
    survey = Survey((soft, hard))
    assert [survey.find(name) for name in ("vulkan", "vulkan://0", "vulkan://b")] == [
        hard,
        soft,
        hard,
    ]


@pytest.mark.parametrize(
    ("capability", "driver", "arch", "ptx"),
    [
        ("8.9", "12.2", "sm_80", "7.6"),
        ("9.0", "11.8", "sm_80", "7.6"),
        ("8.9", "12.4", "sm_89", "8.4"),
        ("9.0", "12.10", "sm_90", "8.4"),
        ("7.5", "12.2", "sm_75", "7.6"),
    ],
)
def test_an_nvidia_driver_gets_ptx_that_it_can_read(capability, driver, arch, ptx):
    report = (
        f"# --device=cuda://GPU-1\n- gpu-compute-capability: {capability}\n"
        f"- driver-max-cuda-version: {driver}\n"
    )
    assert architectures_in(report) == {"cuda://GPU-1": arch}
    trace = build(open_model(TWO_FUNCTIONS), Recipe("cuda", arch))
    assert f".version {ptx}".encode() in trace.compiled_module().read_bytes()


def test_an_unknown_gpu_falls_back_with_a_note():
    model, events = open_model(TWO_FUNCTIONS), []
    trace = build(model, Recipe("cuda", "sm_90"), Control(events.append))
    assert b".target sm_89" in trace.compiled_module().read_bytes()
    (note,) = (event.text for event in events if isinstance(event, Note))
    assert "does not know sm_90, so the code is for sm_89" in note
    assert "--iree-rocm-target=gfx1151" in plan(model, Recipe("hip", "gfx1159")).pipeline.flags
    with pytest.raises(InputError, match="Unknown CUDA target 'banana'"):
        plan(model, Recipe("cuda", "banana"))


@pytest.mark.parametrize(("arch", "machine"), [("AArch64", 183), ("riscv64", 243)])
def test_code_for_another_cpu(arch, machine):
    trace = build(open_model(MLP), Recipe(arch=arch))
    module = trace.compiled_module().read_bytes()
    assert struct.unpack_from("<H", module, module.index(b"\x7fELF") + 18) == (machine,)
    with pytest.raises(ModelError, match=r"another kind of CPU or GPU[^#]*$"):
        run(trace)
