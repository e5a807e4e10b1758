import numpy as np
import onnx
import pytest

from passbench.engine import InputError, Recipe, build, open_model, run
from tests.reference import (
    CNN,
    FILES,
    MLP,
    TWO_FUNCTIONS,
    assert_close,
    floats,
    load_onnx,
    onnx_runtime,
    tool,
)
from tests.traces import result_of

LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 90387606\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.onnx", b"", "is empty"),
        ("blank.mlir", b"\xef\xbb\xbf\r\n", "is empty"),
        ("comment.mlir", b"// nothing yet\n", "holds no functions"),
        ("cut.onnx", CNN.read_bytes()[:3000], "cut off"),
        ("header.onnx", CNN.read_bytes()[:2], "cut off"),
        ("cut.onnxtxt", MLP.read_bytes()[:200], r"line \d+"),
        ("pointer.onnx", LFS, "Git LFS pointer"),
        ("page.onnx", b"<!DOCTYPE html><html>", "web page"),
        ("photo.onnx", b"\x89PNG\r\n\x1a\n", "is an image"),
        ("notes.txt", b"Remember the milk", "not in a format that Passbench reads"),
        ("typo.mlir", b"func.func @f() {\n  retrun\n}", "line 2, column 3: .*retrun"),
        ("binary.mlir", b"\xff\xfe\x00\x01", "not UTF-8"),
        ("cut.mlirbc", b"ML\xefR\x0dMLIR", "cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_bad_files_get_a_short_message_with_the_name_and_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as error:
        open_model(tmp_path / name)
    assert name in str(error.value)
    assert len(str(error.value)) < 300


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match=r"gone\.onnx: No such file"):
        open_model(tmp_path / "gone.onnx")
    with pytest.raises(InputError, match="is a folder"):
        open_model(tmp_path)


@pytest.mark.parametrize("source", [MLP, TWO_FUNCTIONS], ids=lambda path: path.name)
def test_a_file_as_windows_saves_it_gives_the_same_ir(source, tmp_path):
    saved = tmp_path / f"Mon modèle{source.suffix.upper()}"
    saved.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    clean, messy = (build(open_model(p), Recipe(), until="abi/cse") for p in (source, saved))
    assert messy.model.entries == clean.model.entries
    assert messy.results[-1].after == clean.results[-1].after


def test_content_decides_the_format(tmp_path):
    onnx.save(load_onnx(MLP), tmp_path / "a.mlir", format="protobuf")
    onnx.save(load_onnx(MLP), tmp_path / "b.txt", format="textproto")
    tool("iree-opt", TWO_FUNCTIONS, "--emit-bytecode", "-o", tmp_path / "c.onnx")
    formats = [open_model(tmp_path / name).format for name in ("a.mlir", "b.txt", "c.onnx")]
    assert formats == ["onnx", "onnx-textproto", "mlir-bytecode"]


def test_an_old_opset_is_raised_as_a_step_but_not_with_stock():
    source = FILES / "opset11_softmax.onnxtxt"
    trace, inputs = build(open_model(source), Recipe()), {"x": floats(2, 3, 4)}
    raised = result_of(trace, "import/onnx-raise-opset")
    assert '"" : 11' in raised.before.read_text()
    assert '"" : 17' in raised.after.read_text()
    assert_close(run(trace, inputs)["y"], onnx_runtime(source, inputs)[0])
    assert (
        "Softmax (domain ai.onnx, opset 11)" in build(trace.model, Recipe(stock=True)).failure.error
    )


@pytest.mark.parametrize(
    ("source", "entry", "name", "shape", "expected"),
    [
        (MLP, None, "batch", (5, 4), lambda x: onnx_runtime(MLP, {"features": x})[0]),
        (TWO_FUNCTIONS, "scale", "arg0.0", (5, 8), lambda x: x * x + x),
        (FILES / "torch_tanh.mlir", None, "arg0.0", (5, 4), np.tanh),
    ],
    ids=["onnx", "linalg", "torch"],
)
def test_pinning_a_dimension_makes_the_kernels_static(source, entry, name, shape, expected):
    model = open_model(source)
    assert model.dimensions == (name,)
    trace = build(model, Recipe(stock=True, dims=((name, 5),)))
    flow = result_of(trace, "flow/symbol-dce")
    assert "tensor:tensor<?" not in flow.after.read_text()
    (output,) = run(trace, {"arr_0": floats(*shape)}, entry=entry).values()
    assert_close(output, expected(floats(*shape)))
    with pytest.raises(InputError, match=rf"must be float32\[5, {shape[1]}\]"):
        run(trace, {"arr_0": floats(6, shape[1])}, entry=entry)
