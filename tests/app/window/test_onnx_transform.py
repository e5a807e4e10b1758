"""The ONNX transform and pinned values, from the command line and in the bench."""

import json

import numpy as np
import pytest

from passbench.engine import InputError, Recipe, build, load_recipe, open_model, run, save_recipe
from passbench.ui.shell.recipe_dialogs import DimensionsDialog
from tests.driver import LEFT
from tests.reference import CNN, FILES, assert_close, floats, tool

LOOP = "import/onnx-op-transform"
GELU = FILES / "contrib_gelu.onnxtxt"


@pytest.fixture
def summing(tmp_path):
    (path := tmp_path / "sum.onnxtxt").write_text("""<ir_version: 10, opset_import: ["": 18]>
        g (float[3,3] x, int64[1] axes) => (float[3] y)
        { [total] y = ReduceSum<keepdims=0>(x, axes) }
    """)
    np.savez(tmp_path / "in.npz", x=floats(3, 3), axes=[1])
    return path


def loop_steps(*options):
    steps = json.loads(tool("passbench", "passes", CNN, "--json", *options).stdout)["steps"]
    return [s["name"].removeprefix("onnx-") for s in steps if LOOP in s["id"] and s["enabled"]]


def test_a_round_has_conv_opt_on_a_cpu_only_and_stock_has_no_loop():
    first = ["op-transform", "decompose", "shape-inference", "canonicalize", "shape-inference"]
    assert loop_steps() == [*first, "conv-opt", "shape-inference", "const-prop"]
    assert loop_steps("--target", "vulkan") == [*first, "const-prop"]
    assert loop_steps("--stock") == []


def test_a_trace_has_each_pass_of_each_round_with_its_rewrites(tmp_path):
    options = ("--until", LOOP, "--option", f"{LOOP}:report=true", "-o", tmp_path)
    assert "ran 2 rounds and converged" in tool("passbench", "trace", GELU, *options).stderr
    steps = json.loads((tmp_path / "trace.json").read_text())["steps"]
    first, second = (step for step in steps if step["name"] == "onnx-decompose")
    assert (first["round"], second["round"], second["state"]) == (1, 2, "unchanged")
    assert [(each["name"], each["nodes"]) for each in first["rewrites"]] == [
        ("contrib-gelu", ["y"])
    ]
    assert "= Erf (" in (tmp_path / first["file"]).read_text()

    short = tool("passbench", "trace", GELU, *options, "--option", f"{LOOP}:threshold=1").stderr
    assert f"warning: {LOOP}: The graph did not converge in 1 round." in short
    assert "ran 1 round and did not converge" in short


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("threshold=0", "must be a positive"),
        ("report=maybe", "true or false"),
        ("x=1", "no option"),
    ],
)
def test_a_bad_option_of_the_loop_is_refused(setting, complaint):
    done = tool("passbench", "passes", GELU, "--option", f"{LOOP}:{setting}", status=2)
    assert complaint in done.stderr


def test_a_build_is_specialised_on_an_axis_and_refuses_another(summing, tmp_path):
    unpinned = tool("passbench", "compile", summing, "-o", "m.vmfb", cwd=tmp_path, status=1)
    assert "axes decides the axes of ReduceSum 'total'" in unpinned.stderr
    done = tool("passbench", "compile", summing, "--inputs", "in.npz", "-o", "m.vmfb", cwd=tmp_path)
    assert "Specialised on axes = [1]" in done.stderr
    call = ("--module=m.vmfb", "--input=3x3xf32=1", "--input=1xi64=0")
    assert (
        "specialised on axes = [1]" in tool("iree-run-module", *call, cwd=tmp_path, status=1).stderr
    )

    save_recipe(Recipe(values=(("axes", (1,)),)), tmp_path / "pinned.toml")
    trace, x = build(open_model(summing), load_recipe(tmp_path / "pinned.toml")), floats(3, 3)
    assert_close(run(trace, {"x": x, "axes": np.array([1])})["y"], x.sum(1))
    assert_close(run(trace, {"x": x})["y"], x.sum(1))
    with pytest.raises(InputError, match=r"specialised on axes = \[1\], and the inputs have \[0\]"):
        run(trace, {"x": x, "axes": np.array([0])})


def test_a_rewrite_leads_to_its_diff_and_its_pass_can_be_moved(user, qtbot):
    user.drop(GELU)
    bench, table = user.bench, user.bench.rewrites
    user.open_panel("Rewrites")
    item = table.topLevelItem(0)
    assert (item.text(0), item.child(0).text(0)) == ("contrib-gelu", "y")
    qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(item).center())
    user.wait()
    assert user.step == f"{LOOP}/onnx-decompose"
    assert bench.ir.view.comparison.after.data.count(b"Erf")

    user.drag_step(f"{LOOP}/onnx-decompose", below="import/read-model")
    user.wait()
    assert user.trace.results[1].rewrites[0].name == "contrib-gelu"
    assert user.trace.module


def test_the_window_pins_a_value_from_the_inputs_or_from_its_dialog(user, summing, tmp_path):
    user.drop(summing, tmp_path / "in.npz")
    assert "axes decides" in user.trace.failure.error
    assert_close(user.run()[0], floats(3, 3).sum(1))
    assert user.recipe.values == (("axes", (1,)),)

    user.commands.dimensions.trigger()
    dialog = user.bench.findChild(DimensionsDialog)
    dialog.values["axes"].setText("0, 1")
    dialog.accept()
    assert "int64[1], not [0,1]" in dialog.complaint.text()
    dialog.values["axes"].setText("0")
    dialog.accept()
    user.run()
    assert "specialised on axes = [0]" in user.banner
