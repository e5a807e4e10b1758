"""Models with one addition, and ways to change the files that their builds read."""

import os

import numpy as np
import onnx

from tests.reference import FILES, floats

PDL_PASS = "iree-preprocessing-apply-pdl-patterns"
A, B = np.float32([1, 2, 3, 4]), np.float32([5, 7, 9, 11])


def write_sum(folder):
    (folder / "sum.mlir").write_text(
        """func.func @main(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
          %0 = arith.addf %a, %b : tensor<4xf32>
          return %0 : tensor<4xf32>
        }"""
    )
    return folder / "sum.mlir"


def write_with_external_weights(folder, size):
    """As m.onnx and w.bin. Tests share a cache, so each takes a size of its own."""
    proto = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> '
        f"main (float[{size}] x) => (float[{size}] y) {{ y = Add(x, w) }}"
    )
    proto.graph.initializer.append(onnx.numpy_helper.from_array(floats(size), "w"))
    onnx.save(proto, folder / "m.onnx", save_as_external_data=True, location="w.bin")


def pattern(op):
    """PDL that turns the addition into this op of arith."""
    return (FILES / "add_to_multiply.pdl.mlir").read_text().replace("mulf", op).encode()


def overwrite_unseen(path, data):
    """An edit that keeps the size, the time and the inode."""
    before = path.stat()
    assert len(data) == before.st_size
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
