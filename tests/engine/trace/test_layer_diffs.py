"""A diff of only one source node, or of one dispatch."""

import json

import pytest

from passbench.engine import Control, Recipe, build, open_model
from passbench.engine.blame.cutter import source_graph
from passbench.engine.ir.comparison import compare_excerpts
from passbench.engine.ir.excerpts import excerpt
from passbench.engine.ir.text import IrText
from passbench.engine.sharing.report_diffs import first_rows
from passbench.engine.trace.layer_diffs import Layer, compare_layer
from passbench.resources import SAMPLES
from tests.reference import CNN, FILES, MLP, tool
from tests.traces import result_of

REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"
FUSED = b"""\
module {
  func.func @main(%a: f32) {
    %0 = flow.dispatch.workgroups(%a) =
        (%b: f32) {
      %c = arith.constant 0 : i32
      %1 = my.conv %b
      %2 = linalg.generic {
      ^bb0(%in: f32):
        %3 = my.bias %in
        %4 = my.relu %3
      } -> f32
    }
    return
  }
}
"""


def lines_of(comparison, *kinds):
    return ["".join(row.pieces) for row in first_rows(comparison)[0] if row.kind in kinds]


@pytest.mark.parametrize(
    ("own", "expected"),
    [({2, 5}, [2, 3, 4, 5, 11]), ({6}, [2, 3, 6, 7, 8, 9, 10, 11]), ({8}, [2, 3, 6, 7, 8, 10, 11])],
    ids=["conv", "relu", "bias"],
)
def test_an_op_comes_with_its_regions_and_the_frames_around_it(own, expected):
    assert excerpt(IrText(FUSED), own, foreign={2, 5, 6, 8, 9}) == expected


def test_lines_that_have_moved_far_are_side_by_side():
    others = [f"%{n} = my.op{n} %a" for n in range(50)]
    before = IrText("\n".join(["%x = math.exp %a : f32", *others]).encode())
    after = IrText("\n".join([*others, "%y = math.exp %a : f16"]).encode())
    comparison = compare_excerpts((before, [0]), (after, [50]), Control())
    _, old, new = first_rows(comparison)[0]
    assert (old.number, old.pieces[1::2]) == (1, ("f32",))
    assert (new.number, new.pieces[1::2]) == (51, ("f16",))


@pytest.mark.claims
@pytest.mark.parametrize(
    ("path", "op", "step", "old", "new"),
    [
        (CNN, "Conv", "input/convert-torch-to-linalg", "torch.aten.convolution", "linalg.conv"),
        (SAMPLES / "attention.pt2", "linear", "input/convert-torch-to-linalg", "mm", "matmul"),
        (FILES / "cnn_int8.tflite", "conv", "input/tosa-to-linalg-named", "tosa.conv2d", "conv_2d"),
        (FILES / "jax_cnn.mlir", "conv", REGIONS, "", "flow.dispatch.region"),
    ],
    ids=["onnx", "torch", "tflite", "jax"],
)
def test_a_node_of_each_format(path, op, step, old, new):
    model, control = open_model(path, trust=True), Control()
    nodes = source_graph(model, model.entry(None).name, control).nodes
    first = next(node.name for node in nodes if op.lower() in node.op.lower())
    trace = build(model, Recipe(), until=step)
    result = result_of(trace, step)
    found = compare_layer(trace, Layer((first,)), result.before, result.after, control)
    made = [line for line in lines_of(found, "new") if new in line]
    assert 0 < len(made) < result.after.read_text().count(new)
    if old:
        assert sum(old in line for line in lines_of(found, "old")) == 1


@pytest.mark.claims
def test_the_command_prints_text_and_json():
    command = ("passbench", "diff", MLP, "--step", "input/convert-torch-to-linalg")
    whole = tool(*command).stdout
    assert "torch.aten.relu" in whole and "linalg.matmul" in whole
    nodes = json.loads(tool("passbench", "nodes", MLP, "--json").stdout)["nodes"]
    relu = next(node["name"] for node in nodes if node["op"] == "Relu")
    found = json.loads(tool(*command, "--node", relu, "--json").stdout)
    (old,) = (row["text"] for row in found["rows"] if row["kind"] == "old")
    assert found["changed"] and found["nodes"] == [relu] and "torch.aten.relu" in old
    assert not any("matmul" in row["text"] for row in found["rows"])
    assert "no node called 'nope'" in tool(*command, "--node", "nope", status=2).stderr
