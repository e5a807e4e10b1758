"""A model with one addition, and a PDL file that turns it into another op."""

import os

import numpy as np

from tests.reference import FILES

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


def pattern(op):
    return (FILES / "add_to_multiply.pdl.mlir").read_text().replace("mulf", op).encode()


def overwrite_unseen(path, data):
    """An edit that keeps the size, the time and the inode."""
    before = path.stat()
    assert len(data) == before.st_size
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
