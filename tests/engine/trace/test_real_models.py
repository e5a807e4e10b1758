from dataclasses import replace

import pytest

from passbench.engine import Control, Edit, Recipe, build, check, open_model
from passbench.engine.jobs.control import Note
from passbench.engine.model.arrays import by_position
from passbench.engine.trace.results import State, StepStarted
from tests.engine.optimizer.test_microkernels import left_to_iree, own_kinds
from tests.models.networks import NETWORKS
from tests.reference import CPU, FAST, iree_compile


@pytest.mark.claims
def test_resnet_is_stock_and_an_edit_resumes_to_the_bytes_of_a_cold_run(
    resnet18, empty_cache, tmp_path
):
    empty_cache()
    model, recipe = open_model(resnet18), Recipe(stock=True, flags=FAST)
    unedited = build(model, recipe).compiled_module().read_bytes()
    assert unedited == iree_compile(resnet18, CPU + FAST, tmp_path)

    edited = replace(
        recipe, edits=(Edit("stream/iree-stream-fuse-dispatch-bindings", enabled=False),)
    )
    events = []
    resumed = build(model, edited, Control(events.append)).compiled_module().read_bytes()
    started = [event.step for event in events if isinstance(event, StepStarted)]
    assert not any(step.startswith("import/") for step in started)

    empty_cache()
    assert resumed == build(model, edited).compiled_module().read_bytes() != unedited


@pytest.mark.claims
@pytest.mark.parametrize(
    ("name", "format", "kinds"),
    [
        ("resnet18", "onnx", "conv matmul winograd4"),
        ("resnet18", "pt2", "conv matmul winograd4"),
        ("resnet18", "jax", "conv matmul winograd4"),
        ("minilm", "pt2", "matmul attention norm"),
        ("minilm-int8", "onnx", "matmul attention norm"),
        ("face", "tflite", "conv matmul depthwise"),
    ],
)
def test_a_real_model_keeps_its_microkernels_and_raises_no_false_alarm(
    name, format, kinds, tmp_path
):
    network = NETWORKS[name](tmp_path, formats=[format])
    trace = build(open_model(network.files[format]), Recipe())
    assert trace.recipe == Recipe(), "the build fell back"
    assert set(kinds.split()) <= own_kinds(trace) and not left_to_iree(trace)
    result = check(trace, by_position(network.arrays) if "int8" in name else None)
    assert result.matches and ("int8" in name or not result.caveats), str(result)


@pytest.mark.slow
def test_a_build_that_the_fast_flags_break_is_retried_without_them(minilm):
    events = []
    recipe = Recipe(flags=("--iree-llvmcpu-stack-allocation-limit=32768",), microkernels=False)
    trace = build(open_model(minilm), recipe, Control(events.append))
    assert trace.compiled_module().exists()
    assert "--iree-opt-data-tiling" not in trace.pipeline.flags
    (note,) = (event.text for event in events if isinstance(event, Note))
    assert "Retrying without the fast flags" in note
    assert "exceeded stack allocation limit" in note
    assert trace.results[1].step == "import/onnx-raise-opset"
    assert trace.results[1].state is State.CHANGED
