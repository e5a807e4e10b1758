"""How a cold trace in the real window scales, beside plain iree-compile in the same run.

python -m tests.benchmarks.scaling nodes [--nodes N] [--rounds N]
python -m tests.benchmarks.scaling bert [--rounds N]
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.benchmarks.cases import Case
from tests.benchmarks.trace import in_window, plain
from tests.models.real_onnx import bert
from tests.reference import floats, tool

# Wide enough that both sizes get microkernels, and so take the same pipeline.
WIDTH = 128
NODES_IN_A_LAYER = 5
FIGURES = ("time, s", "CPU time, s", "peak memory, MB")


def stack(count, path):
    """A residual network of `count` nodes. Its weights differ in every layer."""
    nodes, weights = [], [numpy_helper.from_array(np.ones(WIDTH, np.float32), "scale")]
    layers = count // NODES_IN_A_LAYER
    for n in range(layers):
        weights += [
            numpy_helper.from_array(floats(WIDTH, WIDTH, seed=n) / WIDTH, f"w{n}"),
            numpy_helper.from_array(floats(WIDTH, seed=layers + n), f"b{n}"),
        ]
        nodes += [
            helper.make_node("MatMul", [f"x{n}", f"w{n}"], [f"product{n}"]),
            helper.make_node("Add", [f"product{n}", f"b{n}"], [f"biased{n}"]),
            helper.make_node("Relu", [f"biased{n}"], [f"active{n}"]),
            helper.make_node("Add", [f"active{n}", f"x{n}"], [f"sum{n}"]),
            helper.make_node("LayerNormalization", [f"sum{n}", "scale"], [f"x{n + 1}"]),
        ]
    ends = ([helper.make_tensor_value_info(f"x{n}", 1, (16, WIDTH))] for n in (0, layers))
    graph = helper.make_graph(nodes, "main", *ends, weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def side_by_side(title, model, rounds):
    """Prints and returns the medians of FIGURES: iree-compile's, and then Passbench's."""
    mlir, stock, ours = model.with_suffix(".mlir"), [], []
    tool("iree-import-onnx", model, "-o", mlir)
    for _ in range(rounds):
        run = plain(mlir)
        stock.append((run.seconds, run.cpu_seconds, run.peak_bytes / 1e6))
        run = in_window(Case(model, mlir, "cnn.onnx"))
        ours.append((run["trace"], run["cpu"], run["peak"] / 1e6))
    medians = [[median(column) for column in zip(*side, strict=True)] for side in (stock, ours)]
    show(title, *medians)
    return np.array(medians)


def show(title, stock, ours):
    print(f"{title:<24}{'iree-compile':>14}{'Passbench':>12}{'ratio':>9}")
    for name, theirs, own in zip(FIGURES, stock, ours, strict=True):
        print(f"  {name:<22}{theirs:>14.2f}{own:>12.2f}{own / theirs:>8.2f}x", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=("nodes", "bert"))
    parser.add_argument("--nodes", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, rounds = Path(name), arguments.rounds
        if arguments.command == "bert":
            side_by_side("BERT-base", bert(folder)[0], rounds)
            return
        small, large = (
            side_by_side(f"{count:,} nodes", stack(count, folder / f"{count}.onnx"), rounds)
            for count in (arguments.nodes, 10 * arguments.nodes)
        )
        show("growth, as a factor", *large / small)


if __name__ == "__main__":
    main()
