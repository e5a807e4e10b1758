"""With no edits, stepping gives what iree-compile gives, byte for byte."""

import shutil

import pytest

from passbench.engine import Recipe, build, open_model
from tests.reference import CNN, CPU, FAST, FILES, MLP, TWO_FUNCTIONS, floats, iree_compile, tool

O3, TILING = ("--iree-opt-level=O3",), ("--iree-opt-data-tiling",)
PREPROCESSING = (
    "--iree-preprocessing-pass-pipeline=builtin.module(util.func("
    "iree-preprocessing-convert-conv-to-channels-last))",
    "--iree-torch-use-strict-symbolic-shapes=false",
)


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        (CNN, ()),
        (CNN, O3),
        (CNN, FAST),
        (CNN, PREPROCESSING),
        (MLP, TILING),
        (TWO_FUNCTIONS, ()),
        (TWO_FUNCTIONS, O3 + TILING),
        (TWO_FUNCTIONS, ("--iree-execution-model=inline-dynamic",)),
        (FILES / "torch_tanh.mlir", ()),
        (FILES / "tosa_add.mlir", ()),
        (FILES / "jax_cnn.mlir", ()),
        (FILES / "jax_cnn.mlir", FAST),
        (FILES / "tuple_signature.mlir", ()),
    ],
    ids=lambda value: getattr(value, "name", None) or f"{len(value)} flags",
)
def test_cpu(source, flags, tmp_path):
    trace = build(open_model(source), Recipe(stock=True, flags=flags))
    assert trace.compiled_module().read_bytes() == iree_compile(source, CPU + flags, tmp_path)


@pytest.mark.parametrize("target", ["vulkan", "cuda", "hip", "metal"])
def test_gpu(target, tmp_path):
    trace = build(open_model(MLP), Recipe(target, stock=True))
    assert f"--iree-hal-target-device={target}" in trace.pipeline.flags
    assert trace.compiled_module().read_bytes() == iree_compile(MLP, trace.pipeline.flags, tmp_path)


def test_the_path_is_embedded_as_it_was_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(TWO_FUNCTIONS, "modèle 1.mlir")
    for path in ("modèle 1.mlir", "./modèle 1.mlir"):
        trace = build(open_model(path), Recipe(stock=True))
        assert trace.compiled_module().read_bytes() == iree_compile(path, CPU, tmp_path)


def test_bytecode(tmp_path):
    source = tmp_path / "model.mlirbc"
    tool("iree-opt", TWO_FUNCTIONS, "--emit-bytecode", "-o", source)
    trace = build(open_model(source), Recipe(stock=True))
    assert trace.compiled_module().read_bytes() == iree_compile(source, CPU, tmp_path)


def test_large_weights_pass_through_bytecode_and_a_guest(empty_cache, tmp_path):
    """A large text is parsed once, when it opens. Its weights then cross to jaxlib as bytes."""
    entries, source = empty_cache(), tmp_path / "large.mlir"
    type = "tensor<400x400xf32>"
    source.write_text(f"""func.func @main(%x: {type}) -> {type} {{
      %w = stablehlo.constant dense<"0x{floats(400, 400).tobytes().hex()}"> : {type}
      %t = stablehlo.transpose %w, dims = [1, 0] : ({type}) -> {type}
      %y = stablehlo.add %x, %t : {type}
      return %y : {type}
    }}""")
    model = open_model(source)
    (bytecode,) = entries.glob("*.mlirbc")
    last_used = bytecode.stat().st_mtime_ns
    trace = build(model, Recipe(stock=True))
    assert bytecode.stat().st_mtime_ns > last_used
    assert any(step.runner == "jaxlib" for step in trace.pipeline.walk())
    assert trace.compiled_module().read_bytes() == iree_compile(source, CPU, tmp_path)
