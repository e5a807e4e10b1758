"""An ONNX model of 2.4 GB through `passbench run`: its error, and peak memory over its size.

python -m tests.benchmarks.huge_model
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from tests.benchmarks.measuring import measure
from tests.reference import floats, program

WIDTH, LAYERS = 8192, 9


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


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, x = Path(name), floats(2, WIDTH)
        expected = write_model(folder, x)
        np.save(folder / "x.npy", x)
        files = (folder / "m.onnx", "--inputs", folder / "x.npy", "-o", folder / "y.npz")
        run = measure(
            [program("passbench"), "run", *files], os.environ | {"PASSBENCH_CACHE_DIR": name}
        )
        (actual,) = np.load(folder / "y.npz").values()
        size = (folder / "weights.bin").stat().st_size
    print(f"Largest error: {np.abs(actual - expected).max():.1e}")
    print(f"Peak memory: {run.peak_bytes / size:.1f}x the weights")


if __name__ == "__main__":
    main()
