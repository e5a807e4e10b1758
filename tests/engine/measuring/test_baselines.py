"""The source framework beside a build for a GPU."""

import json
from contextlib import closing
from dataclasses import replace

import pytest

from passbench.engine import Control, open_model
from passbench.engine.frontends.framework import SourceCall
from passbench.engine.frontends.registry import framework_of
from passbench.engine.measuring.contenders import Contender, LoadedContender
from passbench.engine.targets.devices import Device, Survey
from passbench.engine.targets.framework_gpus import Gpu, gpu_for
from passbench.engine.targets.target import GpuApi
from passbench.resources import SAMPLES
from tests.reference import MLP, assert_close, floats, onnx_runtime, tool

UUID = "0a1b2c3d-0000-1111-2222-333344445555"
FIRST, SECOND = Device("cuda://GPU-1", "", "cuda"), Device(f"cuda://GPU-{UUID}", "", "cuda")
SAME = Device(f"vulkan://GPU-{UUID.replace('-', '')}", "", "vulkan")
OTHER = Device("vulkan://GPU-77", "", "vulkan")
SURVEY = Survey((OTHER, SAME, FIRST, SECOND))
# With no GPU at hand, the code for one runs on the device that every machine has.
HOST = Gpu(GpuApi("Host", "cpu", "CPUExecutionProvider"), 0, "")


def on_gpu(model, inputs, gpu):
    framework, arguments = framework_of(model), tuple(inputs.items())
    on_cpu = Contender.of_source(
        "on the CPU", framework.loader, SourceCall(model.source, arguments, 1, False)
    )
    call = SourceCall(model.source, arguments, 1, False, gpu=gpu)
    return replace(Contender.of_source("on the GPU", framework.gpu_loader, call), fallback=on_cpu)


def test_the_framework_gets_the_same_gpu():
    assert [gpu_for(each, SURVEY).number for each in (FIRST, SECOND, SAME)] == [0, 1, 1]
    assert gpu_for(OTHER, SURVEY) is None


def test_onnx_runtime_with_its_inputs_on_a_device():
    inputs = {"features": floats(3, 4)}
    with closing(LoadedContender(on_gpu(open_model(MLP), inputs, HOST), Control())) as entrant:
        assert entrant.title == "on the GPU" and entrant.take_turn(0.001).transfer is not None
        assert_close(entrant.warm_up.outputs[0], onnx_runtime(MLP, inputs)[0])


def test_pytorch_with_its_inputs_on_a_device():
    import torch

    model = open_model(SAMPLES / "attention.pt2")
    inputs = {
        tensor.name: floats(*(2 if isinstance(size, str) else size for size in tensor.shape))
        for tensor in model.entry().inputs
    }
    expected = torch.export.load(model.path).module()(*map(torch.from_numpy, inputs.values()))
    with closing(LoadedContender(on_gpu(model, inputs, HOST), Control())) as entrant:
        assert entrant.title == "on the GPU" and entrant.take_turn(0.001).transfer is not None
        assert_close(entrant.warm_up.outputs[0], expected[0].detach().numpy())


def test_a_framework_without_the_gpu_runs_on_the_cpu_and_says_so():
    import onnxruntime

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("This onnxruntime is built for CUDA.")
    notes, contender = (
        [],
        on_gpu(open_model(MLP), {"features": floats(3, 4)}, gpu_for(FIRST, SURVEY)),
    )
    with closing(LoadedContender(contender, Control(notes.append))) as entrant:
        assert entrant.title == "on the CPU" and "not built for CUDA" in notes[0].text


def test_the_title_says_where_the_baseline_ran():
    found = tool("passbench", "bench", MLP, "--device=vulkan", "--seconds=0.1", "--json").stdout
    assert json.loads(found)["against"][0]["name"] in ("ONNX Runtime (CPU)", "ONNX Runtime (CUDA)")
