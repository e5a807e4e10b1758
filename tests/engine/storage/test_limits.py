"""Files past the limits, each read under a cap on memory and time. Large ones are sparse."""

import io
import os
import shutil
import struct
import zipfile

import numpy as np
import onnx
import pytest
from numpy.lib import format as npy

from passbench.engine import Cancelled, Control, InputError, Recipe, build, open_model
from passbench.engine.model.arrays import load_arrays
from passbench.engine.storage.limits import BRACKET_DEPTH, SUBGRAPH_DEPTH, check_nesting
from passbench.resources import SAMPLES
from tests.confined import refusals
from tests.reference import CNN, MLP, TWO_FUNCTIONS

GB = 1 << 30


@pytest.fixture(autouse=True)
def no_sparse_leftovers(tmp_path):
    """They come to 250 GB for a backup or a snapshot that does not know of holes."""
    yield
    shutil.rmtree(tmp_path)


def sparse(path, start, size):
    path.write_bytes(start)
    os.truncate(path, size)
    return path


def written(path, text):
    path.write_text(text)
    return path


def archive(path, members, claims=(), method=zipfile.ZIP_DEFLATED):
    """`claims` gives members a size in the index that they do not have."""
    with zipfile.ZipFile(path, "w", method) as file:
        for name, data in members.items():
            file.writestr(name, data)
        for name, size in dict(claims).items():
            file.getinfo(name).file_size = size
    return path


def index_only(path, count, size):
    """An archive that declares one member, with an index of `size` bytes that lists `count`."""
    sparse(path, b"PK\x03\x04" + (b"PK\x01\x02" + bytes(42)) * count, 4 + size)
    with path.open("ab") as file:
        file.write(struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, 1, 1, size, 4, 0))
    return path


def pt2_members():
    with zipfile.ZipFile(SAMPLES / "attention.pt2") as sample:
        members = {name: sample.read(name) for name in sample.namelist()}
    return members, next(name for name in members if name.endswith("models/model.json"))


def header(*shape):
    file = io.BytesIO()
    npy.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue()


def nested_ifs(depth):
    def branch(level):
        return f"b{level} () => (float[2] y{level}) {{ y{level} = {body(level)} }}"

    def body(level):
        if level == depth:
            return "Neg(x)"
        other = f"e{level} () => (float[2] z{level}) {{ z{level} = Abs(x) }}"
        return f"If(c) <then_branch = {branch(level + 1)}, else_branch = {other}>"

    start = '<ir_version: 8, opset_import: ["" : 17]>'
    return f"{start} main (bool c, float[2] x) => (float[2] y) {{ y = {body(0)} }}"


def nested_binary(depth):
    """Put together as bytes, since protobuf refuses to."""

    def field(number, content):
        length, size = bytearray(), len(content)
        while size >= 128:
            length.append(size & 127 | 128)
            size >>= 7
        return bytes([number << 3 | 2, *length, size]) + content

    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return b"\x08\x08" + field(7, graph)


def assert_refused(kind, expected):
    for (path, words), message in zip(expected.items(), refusals(kind, *expected), strict=True):
        assert os.path.basename(path) in message and words in message  # noqa: PTH119


@pytest.mark.parametrize("kind", ["model", "arrays", "pipeline"])
def test_a_pipe_or_a_device_is_not_opened(kind, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert_refused(kind, dict.fromkeys((tmp_path / "pipe", "/dev/zero"), "a pipe or a device"))


def test_files_that_are_too_large(tmp_path):
    starts = {
        "a.onnx": (CNN.read_bytes(), 2 * GB + 1, "is 2.1 GB. The limit is 2 GB."),
        "a.onnxtxt": (MLP.read_bytes(), 3 * GB, "is 3 GB. The limit is 2 GB."),
        "a.mlir": (TWO_FUNCTIONS.read_bytes(), 9 * GB, "is 9 GB. The limit is 8 GB."),
        "a.tflite": (b"\x1c\0\0\0TFL3", 65 * GB, "is 65 GB. The limit is 64 GB."),
    }
    expected = {sparse(tmp_path / k, start, size): v for k, (start, size, v) in starts.items()}
    model = onnx.load(CNN)
    onnx.save(model, tmp_path / "b.onnx", save_as_external_data=True, location="b.onnx.data")
    os.truncate(tmp_path / "b.onnx.data", 100 * GB)
    assert_refused("model", expected | {tmp_path / "b.onnx": "100 GB. The limit is 64 GB."})
    assert_refused("pipeline", {sparse(tmp_path / "a.toml", b"#", GB): "The limit is 16 MB."})


def test_archives_that_unpack_to_too_much(tmp_path):
    members, graph = pt2_members()
    cases = {
        archive(tmp_path / "a.pt2", members, {graph: 70 * GB}): "70.1 GB. The limit is 64 GB.",
        archive(tmp_path / "b.pt2", members, {graph: 3 * GB}): "3.1 GB. The limit is 2 GB.",
        index_only(tmp_path / "c.pt2", 200_000, 46 * 200_000): "200,000 members. The limit is 100,",
        index_only(tmp_path / "d.pt2", 1, 3 * GB): "index of 3 GB. The limit is 32 MB.",
        archive(tmp_path / "e.pt2", members | {graph: "[" * 10**6}): "1,000,000 deep. The limit",
    }
    assert_refused("model", cases)


def test_arrays_that_promise_too_much(tmp_path):
    big, small = {"x.npy": header(GB, 2)}, {"x.npy": header(1) + bytes(4)}
    promise = "promises 8,589,934,592 bytes, and it has 0."
    cases = {
        sparse(tmp_path / "a.npy", header(GB, 2), 9 * GB): "is 9 GB. The limit is 4 GB.",
        sparse(tmp_path / "b.npy", header(GB, 2), 128): promise,
        archive(tmp_path / "c.npz", big): promise,
        archive(tmp_path / "d.npz", big, {"x.npy": 9 * GB}): "unpacks to 9 GB. The limit is 4 GB.",
        index_only(tmp_path / "e.npz", 200_000, 46 * 200_000): "200,000 members",
        archive(tmp_path / "f.npz", small, method=zipfile.ZIP_BZIP2): "NumPy does not write",
        archive(tmp_path / "g.npz", {"notes.txt": "Remember the milk"}): "plain numbers",
        sparse(tmp_path / "h.npy", header(1).replace(b")", b"("), 132): "plain numbers",
    }
    assert_refused("arrays", cases)


def test_arrays_as_numpy_writes_them(tmp_path):
    arrays = {"f": np.asfortranarray(np.eye(2, 3)), "none": np.zeros((0, 4)), "one": np.int8(3)}
    np.savez_compressed(tmp_path / "all.npz", **arrays)
    np.save(tmp_path / "x.npy", arrays["f"])
    loaded = load_arrays([tmp_path / "all.npz", tmp_path / "x.npy"])
    np.testing.assert_equal(loaded, arrays | {"x": arrays["f"]})


def test_models_that_nest_too_deep(tmp_path):
    (tmp_path / "e.onnx").write_bytes(nested_binary(3000))
    brackets = "brackets 100,000 deep. The limit is 100."
    cases = {
        written(tmp_path / "a.mlir", "module {" * 100_000 + "}" * 100_000): brackets,
        written(tmp_path / "b.mlir", "!t = " + "tuple<" * 100_000): brackets,
        written(tmp_path / "c.onnxtxt", "<ir_version: 8> g " + "(seq" * 100_000): brackets,
        written(tmp_path / "d.txtpb", "ir_version: 8 " + "graph {" * 100_000): brackets,
        tmp_path / "e.onnx": "subgraphs 3,000 deep. The limit is 20.",
        written(tmp_path / "f.onnxtxt", nested_ifs(40)): "subgraphs 40 deep. The limit is 20.",
    }
    assert_refused("model", cases)


def test_a_model_at_the_limit_is_imported(tmp_path):
    model = open_model(written(tmp_path / "deep.onnxtxt", nested_ifs(SUBGRAPH_DEPTH)))
    trace = build(model, Recipe(microkernels=False), until="import/import-onnx")
    assert trace.results[-1].after.read_text().count("onnx.If") >= 1
    assert not trace.failure


def test_only_real_brackets_count():
    deepest = b"(" * BRACKET_DEPTH
    check_nesting("a", deepest + b' "((\\"((" // ((\n d0 <= 4 "0x(("', b"//")
    with pytest.raises(InputError, match="101 deep"):
        check_nesting("a", deepest + b' -> => >= ")" # )\n [')


def test_opening_a_large_file_can_be_cancelled(tmp_path):
    control = Control()
    control.cancel()
    with pytest.raises(Cancelled):
        open_model(sparse(tmp_path / "a.tflite", b"\x1c\0\0\0TFL3", 60 * GB), control)
