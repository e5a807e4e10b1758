"""The main job in the real window: drop, drag a pass, read the diff, run, export."""

import numpy as np
import pytest

from tests.reference import CNN, assert_close, floats, iree_run_module, onnx_runtime

FUSION = "dispatch-creation/iree-dispatch-creation-elementwise-op-fusion"
PADDING = "dispatch-creation/iree-dispatch-creation-tensor-pad-to-tensor-insert-slice"
REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"
MICROKERNELS = "preprocessing/select-microkernels"

TOKENS = {
    "input_ids": np.random.default_rng(0).integers(1000, 30000, (1, 128)),
    "attention_mask": np.ones((1, 128), np.int64),
    "token_type_ids": np.zeros((1, 128), np.int64),
}


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("cnn", {"image": floats(1, 3, 32, 32)}),
        pytest.param("resnet18", {"image": floats(1, 3, 224, 224)}, marks=pytest.mark.claims),
        pytest.param("minilm", TOKENS, marks=pytest.mark.slow),
    ],
    ids=["cnn", "resnet18", "minilm"],
)
def test_journey(name, inputs, user, request, tmp_path):
    user.drop(path := CNN if name == "cnn" else request.getfixturevalue(name))
    bench = user.bench
    assert user.window.windowTitle().startswith(user.trace.model.name)
    assert user.trace.recipe.fast_flags

    user.passes.show_unchanged.setChecked(True)
    user.drag_step(FUSION, below=PADDING)
    user.wait()
    ids = [step.id for step in user.trace.pipeline.walk()]
    assert ids.index(FUSION) == ids.index(PADDING) + 1

    # The small network is left to IREE, and the microkernels take all of ResNet-18.
    step, made = (REGIONS, b"flow.dispatch.region") if name == "cnn" else (MICROKERNELS, b"@micro_")
    user.click_step(step)
    comparison = bench.ir.view.comparison
    assert bench.ir.view.before.isVisible() and comparison.diff.changed.any()
    assert not comparison.before.data.count(made)
    assert comparison.after.data.count(made)

    np.savez(tmp_path / "inputs.npz", **inputs)
    user.drop(tmp_path / "inputs.npz", on=bench.run.latency.plot.viewport())
    bench.run.setup.seconds.setValue(600)
    user.commands.run.trigger()
    plot = bench.run.latency
    user.wait_for(lambda: plot.curves and plot.curves[0].yData is not None)
    end = plot.curves[0].xData[-1]
    user.wait_for(lambda: plot.curves[0].xData[-1] > end)
    assert [run.series.title for run in user.session.runs.shown] == [
        "CPU, 1 change",
        "ONNX Runtime",
    ]
    user.commands.cancel.trigger()
    user.wait()
    expected = onnx_runtime(path, inputs)[0]
    assert_close(next(iter(user.session.runs.outputs.values())), expected)

    user.commands.check.trigger()
    user.wait()
    assert bench.badge.text() == "✓ Matches"

    user.choose_file(user.commands.export, tmp_path / "exported.vmfb")
    function = user.trace.model.entry().name
    exported = iree_run_module(tmp_path / "exported.vmfb", function, inputs.values(), tmp_path)
    assert_close(exported, expected)
