"""A model of 4 GB through `passbench compile`: its peak memory over its size, and its error.

python -m tests.benchmarks.huge_model [onnx] [pt2]
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from tests.benchmarks.measuring import measure
from tests.models import small
from tests.reference import floats, program, tool

WIDTH, LAYERS = 8192, 15


def write_model(folder, x):
    """Returns what the model computes."""
    nodes, weights = [], []
    with (folder / "weights.bin").open("wb") as file:
        for layer in range(LAYERS):
            matrix = floats(WIDTH, WIDTH, seed=layer) / np.float32(WIDTH**0.5)
            tensor = onnx.TensorProto(
                name=f"w{layer}", dims=matrix.shape, data_type=1, data_location=1
            )
            for key, value in (
                ("location", "weights.bin"),
                ("offset", file.tell()),
                ("length", matrix.nbytes),
            ):
                tensor.external_data.add(key=key, value=str(value))
            matrix.tofile(file)
            weights.append(tensor)
            nodes.append(helper.make_node("MatMul", [f"x{layer}", tensor.name], [f"x{layer + 1}"]))
            x = x @ matrix
    ends = ([helper.make_tensor_value_info(f"x{n}", 1, x.shape)] for n in (0, LAYERS))
    graph = helper.make_graph(nodes, "main", *ends, weights)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), folder / "m.onnx"
    )
    return x


def as_pt2(folder, x):
    import torch

    matrices = np.memmap(folder / "weights.bin", np.float32, "c").reshape(LAYERS, WIDTH, WIDTH)
    layers = [torch.nn.Linear(WIDTH, WIDTH, bias=False, device="meta") for _ in matrices]
    for layer, matrix in zip(layers, matrices, strict=True):
        layer.weight = torch.nn.Parameter(torch.from_numpy(matrix).T.contiguous())
    small.save(torch.nn.Sequential(*layers), (torch.from_numpy(x),), folder / "m.pt2")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, x = Path(name), floats(2, WIDTH)
        expected = write_model(folder, x)
        size, files = (folder / "weights.bin").stat().st_size, ("--inputs", folder / "x.npy")
        np.save(folder / "x.npy", x)
        for format in sys.argv[1:] or ("onnx", "pt2"):
            if format == "pt2":
                as_pt2(folder, x)
            command = [
                program("passbench"),
                "compile",
                folder / f"m.{format}",
                "-o",
                folder / "m.vmfb",
            ]
            peak = measure(command, os.environ | {"PASSBENCH_CACHE_DIR": name}).peak_bytes
            tool("passbench", "run", folder / "m.vmfb", "--trust", *files, "-o", folder / "y.npz")
            (actual,) = np.load(folder / "y.npz").values()
            error = np.abs(actual - expected).max()
            print(f"{format}: {peak / size:.2f}x its weights in memory, largest error {error:.1e}")


if __name__ == "__main__":
    main()
