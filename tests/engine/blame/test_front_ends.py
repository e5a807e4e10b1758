"""Parts of a PyTorch or TFLite model are models of the same kind, which its framework can run."""

import zipfile
from contextlib import closing

import numpy as np
import pytest
import torch
from torch import nn

from passbench.engine import Control, Recipe, build, check, open_model
from passbench.engine.blame.blame import blame
from passbench.engine.blame.bundle import save_bundle
from passbench.engine.blame.cutter import Cutter
from passbench.engine.blame.reduction import reduce
from passbench.engine.blame.reduction_file import save_reduction
from passbench.engine.frontends.torch.cutter import TorchCutter
from passbench.engine.model.model import Source
from tests.models.tflite import LiteRT
from tests.reference import FILES, assert_close, floats


class InPlace(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(4, 6), nn.Linear(3, 5)

    def forward(self, x):
        y = self.first(x)
        y[:, 0] = 7
        with torch.no_grad():
            halves = y.relu_().view(x.shape[0], 2, 3)
        return self.second(halves).max(1).values


@pytest.mark.filterwarnings("ignore:.*LeafSpec:FutureWarning")
def test_a_cut_of_a_pt2_keeps_writes_in_place_and_dynamic_sizes(tmp_path):
    model, batch = InPlace().eval().requires_grad_(False), ({0: torch.export.Dim("batch")},)
    program = torch.export.export(model, (torch.randn(2, 4),), dynamic_shapes=batch)
    torch.export.save(program, tmp_path / "m.pt2")
    cutter = TorchCutter(print, Source(str(tmp_path / "m.pt2"), "pt2", "", False), None, "main", {})
    graph, x = cutter.graph(), torch.randn(3, 4)
    first, second = ([node.name for node in graph.nodes].index(n) for n in ("first", "second"))

    def cut(kept, random=False):
        path = tmp_path / "cut.pt2"
        _, weights = cutter.write(kept, graph.nodes[kept[-1]].outputs, {}, {}, path, random)
        assert __file__.encode() not in path.read_bytes()
        return torch.export.load(path).module(), weights

    assert_close(cut([first])[0](x)[0], model.first(x))
    head, weights = cut(graph.ancestors(second))
    assert_close(head(x)[0].max(1).values, model(x))
    assert weights == sum(each.numel() for each in model.parameters())
    halves = torch.randn(4, 2, 3)
    assert_close(cut([second])[0](halves)[0], model.second(halves))
    other, weights = cut([second], random=True)
    assert not weights and not torch.allclose(other(halves)[0], model.second(halves))


@pytest.mark.parametrize("name", ["cnn_f32", "cnn_int8"])
def test_the_halves_of_a_tflite_model_compute_the_whole(name, tmp_path):
    source = FILES / f"{name}.tflite"
    inputs = LiteRT(source).random_inputs()
    expected = LiteRT(source)(inputs)
    with closing(Cutter(open_model(source), "main", {}, tmp_path, Control())) as cutter:
        graph = cutter.graph
        cutter.record_values(list(inputs.values()))
        head = cutter.cut([0, 1], graph.nodes[1].outputs)
        tail = cutter.cut(range(2, len(graph.nodes)), graph.outputs)
        other = cutter.cut([0, 1], graph.nodes[1].outputs, random=True)
    (middle,) = LiteRT(head.path)(inputs)
    np.testing.assert_array_equal(middle, tail.arrays[0], strict=True)
    results = LiteRT(tail.path)({graph.nodes[1].name: middle})
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, wanted, strict=True)
    assert head.weights and not other.weights
    assert not np.array_equal(LiteRT(other.path)(inputs)[0], middle)


class Bags(nn.Module):
    """torch-mlir's lowering ignores the weights of the samples."""

    def __init__(self):
        super().__init__()
        self.gate, self.head = nn.Linear(3, 4), nn.Linear(3, 2)
        self.bags = nn.EmbeddingBag(5, 3, mode="sum")
        self.register_buffer("ids", torch.tensor([0, 3, 1, 2]))
        self.register_buffer("offsets", torch.tensor([0, 3]))

    def forward(self, x):
        return self.head(self.bags(self.ids, self.offsets, self.gate(x).tanh()).sin())


@pytest.mark.slow
def test_a_fault_of_the_lowering_gets_its_layer_its_pass_and_a_smaller_pt2(tmp_path):
    torch.manual_seed(0)
    torch.export.save(torch.export.export(Bags().eval(), (torch.randn(3),)), tmp_path / "bags.pt2")
    result = check(build(open_model(tmp_path / "bags.pt2"), Recipe(stock=True)), {"x": floats(3)})
    blamed, lowering = blame(result, budget=900), "input/convert-torch-to-linalg"
    assert (blamed.node, blamed.op) == ("bags", "aten.embedding_bag")
    assert (blamed.steps.first, blamed.steps.last) == (lowering, lowering)

    smallest = reduce(result)
    assert smallest.nodes == ("bags",)
    for name in ("small.pt2", "small.mlir"):
        save_reduction(smallest, tmp_path / name, Control())
    small = torch.export.load(tmp_path / "small.pt2").module()
    assert_close(small(*map(torch.tensor, smallest.arrays))[0].detach(), smallest.expected[0])
    assert "embedding_bag" in (tmp_path / "small.mlir").read_text()
    assert save_bundle(smallest, tmp_path / "bug.zip", Control())
    with zipfile.ZipFile(tmp_path / "bug.zip") as archive:
        assert {"model.pt2", "input.mlir"} <= set(archive.namelist())
