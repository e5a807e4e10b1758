"""A block that a program repeats is decomposed once, and nothing else changes."""

import re

import pytest
import torch
from torch import nn

from passbench.engine import Recipe, build, check, open_model
from passbench.engine.frontends.torch.decomposing_once import decomposed_once
from passbench.engine.frontends.torch.equal_blocks import templates_in
from passbench.engine.frontends.torch.hub.examples import Example
from passbench.engine.frontends.torch.hub.exporting import exported
from passbench.engine.frontends.torch.layers import layer_number, number_layers
from passbench.engine.frontends.torch.loader import load_program

aten = torch.ops.aten
pytestmark = pytest.mark.filterwarnings("ignore:.*LeafSpec.*:FutureWarning")


class Block(nn.Module):
    def __init__(self, width=8, slope=0.1, in_place=False):
        super().__init__()
        self.up = nn.Linear(8, width)
        self.down = nn.Linear(width, 8)
        self.act = nn.LeakyReLU(slope, inplace=in_place)

    def forward(self, x, state, mask):
        y = self.down(self.act(self.up(x))).reshape(x.shape[0], 8) * mask.exp()
        return x + y, state * y.tanh()


class Stack(nn.Module):
    """Each block has two results, and the third's is also used at the end."""

    def __init__(self, blocks):
        super().__init__()
        self.layers = nn.ModuleList(blocks)

    def forward(self, *inputs):
        x, mask = inputs
        x = x.sin()
        state = x.cos()
        seen = []
        for block in self.layers:
            x, state = block(x, state, mask)
            seen.append(x)
        return x + state + seen[2]


STACKS = {
    "equal": (lambda: [Block() for _ in range(6)], 2),
    "two kinds in turns": (lambda: [Block(8 + n % 2) for n in range(7)], 3),
    "one with another constant": (lambda: [Block(slope=0.1 + (n == 3)) for n in range(6)], 3),
    "shared weights": (lambda: [*(Block() for _ in range(3)), *[Block()] * 2, Block()], 4),
    "writes in place": (lambda: [Block(in_place=True) for _ in range(4)], 4),
}


def linears(program):
    return program.graph.find_nodes(op="call_function", target=aten.linear.default)


@pytest.mark.parametrize("name", STACKS)
def test_it_computes_the_same_under_the_same_names(name):
    torch.manual_seed(0)
    blocks, most_decomposed = STACKS[name]
    model = Stack(blocks())
    program = exported(model, [Example(torch.randn(5, 8), {0: "n"}), Example(torch.randn(8))])
    marks = number_layers(program)
    names = [marks[layer_number(node)].name for node in linears(program)]

    def decompose(reduced):
        assert len(linears(reduced)) <= 2 * most_decomposed
        return reduced.run_decompositions({})

    result = decomposed_once(program, decompose)
    assert [marks[layer_number(node)].name for node in linears(result)] == names
    # Each block still has its own exponential of the shared mask.
    powers = result.graph.find_nodes(op="call_function", target=aten.exp.default)
    assert len(powers) == len(model.layers)
    result.graph.lint()
    result.graph_module.recompile()
    inputs = torch.randn(3, 8), torch.randn(8)
    torch.testing.assert_close(result.module()(*inputs), model(*inputs), rtol=0, atol=0)


def test_a_saved_program_of_equal_blocks_builds_with_each_layers_name(tmp_path):
    example = torch.randn(5, 8), torch.randn(8)
    path = tmp_path / "m.pt2"
    torch.export.save(torch.export.export(Stack(Block() for _ in range(5)), example), path)
    (template,) = templates_in(load_program(path, False).graph)
    assert len(template.repeats) == 4
    trace = build(open_model(path), Recipe(candidates=(("*", "direct"),)))
    products = [each.name for each in trace.choices if each.kind == "matmul"]
    assert [re.sub(r"\D", "", name) for name in products] == list("0011223344")
    assert check(trace).matches
