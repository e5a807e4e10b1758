"""In every format, the .vmfb itself refuses inputs whose sizes clash."""

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from passbench.engine import Edit, Recipe, build, open_model, plan
from passbench.engine.kernels.listing import kernels_of
from passbench.resources import SAMPLES
from tests.reference import assert_close, floats, iree_run_module, tool

CLASH = "The sizes of the inputs do not fit together"


def onnx_text(folder):
    """No op sees both sizes, so only their name ties them."""
    (path := folder / "model.onnxtxt").write_text("""<ir_version: 9, opset_import: ["": 20]>
        main (float[n,2] x, float[n,2] y) => (float[?,2] z) { z = Concat<axis=0>(x, y) }""")
    return path, np.vstack


def pytorch(folder):
    import torch

    class Sum(torch.nn.Module):
        def forward(self, x, y):
            return x + y

    rows, example = {0: torch.export.Dim("n")}, (torch.ones(3, 2), torch.ones(3, 2))
    program = torch.export.export(Sum(), example, dynamic_shapes=(rows, rows))
    torch.export.save(program, path := folder / "model.pt2")
    return path, sum


def polymorphic_jax(folder):
    """Here too, no op sees both sizes."""
    import jax

    def compute(x, y):
        return x.sum(0) + y.sum(0) / x.shape[0]

    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 2"), np.float32)
    exported = jax.export.export(jax.jit(compute))(rows, rows)
    (path := folder / "model.mlir").write_text(exported.mlir_module())
    return path, lambda arrays: compute(*arrays)


def stablehlo(folder):
    (path := folder / "model.mlir").write_text("""
        func.func @main(%x: tensor<?x2xf32>, %y: tensor<?x2xf32>) -> tensor<?x4xf32> {
          %z = stablehlo.concatenate %x, %y, dim = 1
            : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x4xf32>
          return %z : tensor<?x4xf32>
        }""")
    return path, np.hstack


def tflite(folder):
    tensors = [
        schema.TensorT(name=name, shape=[1, 2], shapeSignature=[-1, 2], hasRank=True)
        for name in "xyz"
    ]
    add = schema.OperatorT(
        inputs=[0, 1],
        outputs=[2],
        builtinOptionsType=schema.BuiltinOptions.AddOptions,
        builtinOptions=schema.AddOptionsT(),
    )
    graph = schema.SubGraphT(tensors, inputs=[0, 1], outputs=[2], operators=[add], name="main")
    model = schema.ModelT(3, [schema.OperatorCodeT()], [graph], buffers=[schema.BufferT()])
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    (path := folder / "model.tflite").write_bytes(builder.Output())
    return path, sum


@pytest.mark.claims
@pytest.mark.parametrize("write", [onnx_text, pytorch, polymorphic_jax, stablehlo, tflite])
def test_iree_run_module_refuses_rows_that_differ(write, tmp_path):
    path, compute = write(tmp_path)
    module, inputs = build(open_model(path), Recipe()).module, [floats(4, 2), floats(4, 2, seed=2)]
    assert_close(iree_run_module(module, "main", inputs, tmp_path), compute(inputs))
    arguments = (f"--module={module}", "--function=main", "--input=4x2xf32=1", "--input=2x2xf32=1")
    assert CLASH in tool("iree-run-module", *arguments, status=1).stderr


def test_stock_iree_gets_no_checks(tmp_path):
    model = open_model(onnx_text(tmp_path)[0])
    ours, stock = (
        {step.name for step in plan(model, Recipe(stock=stock)).pipeline.walk()}
        for stock in (False, True)
    )
    assert {"assert-sizes", "refuse-size-clashes", "onnx-broadcast-dynamic-axes"} <= ours - stock


def test_the_checks_leave_the_kernels_as_they_are():
    """A stored edit of a kernel's IR applies only to the same text, ranges of sizes included."""
    model = open_model(SAMPLES / "attention.pt2")
    names = ("assert-sizes", "refuse-size-clashes")
    checks = [step.id for step in plan(model, Recipe()).pipeline.walk() if step.name in names]
    unchecked = Recipe(edits=tuple(Edit(id, enabled=False) for id in checks))
    ours, plain = (
        [
            kernel.original
            for kernel in kernels_of(build(model, recipe, until="hal/executable-configurations"))
        ]
        for recipe in (Recipe(), unchecked)
    )
    assert len(checks) == 2 and ours == plain and any("umin = 1" in text for text in ours)
