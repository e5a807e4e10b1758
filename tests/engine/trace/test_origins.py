"""A layer of the source leads to its own lines, to the passes that change it and to its kernels."""

import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest
import torch
from torch import nn

from passbench.engine import Control, Recipe, build, open_model
from passbench.engine.blame.cutter import source_graph
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.model.graph import UniqueNames
from passbench.engine.trace.origins import nodes_of_kernels, origins_after, steps_of_nodes
from passbench.engine.trace.results import State
from tests.models import resnet, resnet_jax
from tests.models.tflite_resnet import write_resnet18
from tests.reference import FILES, floats, tool
from tests.traces import result_of

READ, OUTLINED = "import/read-model", "hal/executable-sources"
CONFIGURED = "hal/executable-configurations"
CONVOLUTION = r"Conv\b|convolution|conv2d|linalg\.conv|matmul|micro_conv|\"reduction\""


def nodes_of(model):
    return {node.name: node for node in source_graph(model, model.entry().name, Control()).nodes}


def lines_of(name, trace, result):
    text, origins = result.after.read_text().split("\n"), origins_after(trace, result, Control())
    return {number: text[number] for number, names in origins.lines.items() if name in names}


def kernels_with(name, trace):
    return [kernel for kernel, names in nodes_of_kernels(trace, Control()).items() if name in names]


def test_a_name_stays_unique_and_on_one_line():
    names = UniqueNames()
    taken = [names.take(name) for name in ("a", "a #2", "a", "a", "a #2", "\x1b[2J\n")]
    assert taken == ["a", "a #2", "a #3", "a #4", "a #2 #2", r"\x1b[2J\n"]


class Twice(nn.Module):
    def __init__(self):
        super().__init__()
        blocks = {name: resnet.Block(72, 72, 1) for name in ("first", '<b>"second", (2)')}
        self.blocks, self.act = nn.ModuleDict(blocks), nn.Tanh()
        # Equal weights would be merged too.
        for weights in self.state_dict().values():
            weights.copy_(torch.rand(weights.shape))

    def forward(self, x):
        for block in self.blocks.values():
            with torch.no_grad():
                x = self.act(block(x))
        return x


def test_the_layers_of_a_pt2_keep_their_names_where_kernels_are_merged(tmp_path):
    program = torch.export.export(Twice().eval(), (torch.randn(1, 72, 4, 4),))
    torch.export.save(program, tmp_path / "twice.pt2")
    model, second = open_model(tmp_path / "twice.pt2"), 'blocks.<b>"second", (2)'
    nodes = nodes_of(model)
    block = ["conv1", "bn1", "relu", "conv2", "bn2", "add", "relu #2"]
    in_first, in_second = (
        [f"{path}.{each}" for each in block] for path in ("blocks.first", second)
    )
    assert list(nodes) == [*in_first, "act", *in_second, "act #2"]
    conv = nodes[f"{second}.conv2"]
    assert (conv.op, conv.type) == ("aten.conv2d", "float32[1, 72, 4, 4]")
    assert "self.conv2(y)" in Path(conv.file).read_text().splitlines()[conv.line - 1]

    trace = build(model, Recipe(stock=True), until=OUTLINED)
    (line,) = lines_of(conv.name, trace, result_of(trace, READ)).values()
    assert "torch.aten.convolution" in line
    kernel = kernels_with("blocks.first.bn1", trace)
    assert kernel and kernels_with(f"{second}.bn1", trace) == kernel
    marked = lines_of("act #2", trace, result_of(trace, OUTLINED)).values()
    assert any("math.tanh" in line for line in marked)
    assert sum("stream.cmd.dispatch" in line for line in marked) == 1


def test_layers_that_jax_gives_one_location_are_told_apart(tmp_path):
    def forward(x):
        for size in (5, 7):
            with jax.named_scope("dense"):
                x = jax.nn.relu(x @ floats(x.shape[1], size) + floats(size))
        return x

    text = jax.export.export(jax.jit(forward))(np.ones((2, 3), np.float32)).mlir_module()
    (tmp_path / "m.mlir").write_text(text)
    model = open_model(tmp_path / "m.mlir")
    nodes = nodes_of(model)
    names = ["dense/dot_general", "dense/add", "dense/jit(relu)"]
    assert list(nodes) == [*names, *(f"{name} #2" for name in names)]
    assert nodes["dense/add"].file == __file__

    trace = build(model, Recipe(stock=True), until="abi/inline")
    read = result_of(trace, READ)
    (line,) = lines_of("dense/dot_general #2", trace, read).values()
    assert "stablehlo.dot_general" in line and "-> tensor<2x7xf32>" in line
    assert any("stablehlo.maximum" in x for x in lines_of("dense/jit(relu)", trace, read).values())
    steps = [change.step for change in steps_of_nodes(trace, Control())["dense/dot_general #2"]]
    assert "input/iree-stablehlo-to-iree-input" in steps


def test_the_operators_of_a_tflite_file_on_the_command_line():
    source = FILES / "cnn_f32.tflite"
    nodes = json.loads(tool("passbench", "nodes", source, "--json").stdout)["nodes"]
    assert [(node["name"], node["op"]) for node in nodes] == [
        ("t3", "CONV_2D"),
        ("t6", "DEPTHWISE_CONV_2D"),
        ("t7", "MAX_POOL_2D"),
        ("t9", "RESHAPE"),
        ("t12", "FULLY_CONNECTED"),
        ("t13", "SOFTMAX"),
    ]
    options = ("--node", "t7", "--until", "input/tosa-to-linalg", "--json")
    (pool,) = json.loads(tool("passbench", "nodes", source, *options).stdout)["nodes"]
    assert "input/tosa-to-linalg-named" in pool["passes"]
    assert "input/tosa-to-linalg" not in pool["passes"]
    assert "no node" in tool("passbench", "nodes", source, "--node", "t1", status=2).stderr


def as_pt2(folder, request):
    program = torch.export.export(resnet.pretrained(), resnet.example())
    torch.export.save(program, folder / "resnet18.pt2")
    return folder / "resnet18.pt2"


def as_stablehlo(folder, request):
    (folder / "resnet18.mlir").write_text(resnet_jax.stablehlo_text())
    return folder / "resnet18.mlir"


def as_tflite(folder, request):
    return write_resnet18(folder / "resnet18.tflite", resnet.pretrained())


def as_onnx(folder, request):
    return request.getfixturevalue("resnet18")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "name", "lowering"),
    [
        (as_pt2, "layer1.1.conv2", "convert-torch-to-linalg"),
        (as_stablehlo, "conv_general_dilated #5", "iree-stablehlo-to-iree-input"),
        (as_tflite, "layer1.1.conv2", "tosa-to-linalg-named"),
        (as_onnx, "/layer1/layer1.1/conv2/Conv", "convert-torch-to-linalg"),
    ],
)
def test_one_convolution_of_resnet_is_followed_to_its_kernels(
    write, name, lowering, tmp_path, request
):
    model = open_model(write(tmp_path, request))
    convolutions = [node.name for node in nodes_of(model).values() if "conv" in node.op.lower()]
    assert len(convolutions) == 20 and convolutions[4] == name
    trace = build(model, Recipe(stock=True), until=CONFIGURED)
    assert f"input/{lowering}" in [each.step for each in steps_of_nodes(trace, Control())[name]]

    # The sizes of later stages, which no line of the first can have.
    foreign = re.compile(r"\b(128|256|512)[x,] ?(28|14|7)[x,]|(28|14|7)x(128|256|512)x")
    has_kernels = False
    for result in trace.results[: trace.results.index(result_of(trace, OUTLINED)) + 1]:
        if result.state is State.CHANGED:
            lines = lines_of(name, trace, result)
            assert any(re.search(CONVOLUTION, line) for line in lines.values()), result.step
            assert not [line for line in lines.values() if foreign.search(line)], result.step
            # Until equal kernels are merged, other convolutions share only the zeros to start from.
            has_kernels |= "deduplicate-executables" in result.step
            others = set(convolutions) - {name}
            origins = origins_after(trace, result, Control())
            shared = [line for n, line in lines.items() if others.intersection(origins.at(n))]
            assert has_kernels or all("linalg.fill" in line for line in shared), result.step

    kernels = kernels_with(name, trace)
    assert set(kernels) <= {kernel.name for kernel in kernels_of(trace)}
    (main,) = (kernel for kernel in kernels if "conv" in kernel)
    assert "56x56" in main and "64x" in main
