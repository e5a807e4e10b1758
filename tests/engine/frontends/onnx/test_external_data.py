"""Weights in files of their own. The file outside the model's folder is one that the test made."""

import hashlib

import numpy as np
import onnx
import pytest
from onnx import helper

from passbench.engine import Control, InputError, ModelError, Recipe, build, check, open_model, run
from passbench.engine.checks.references import expected_of_graph
from passbench.engine.frontends.onnx.frontend import FRONTEND
from passbench.engine.frontends.onnx.reader import read_onnx
from passbench.engine.model.model import Source
from tests.reference import CNN, assert_close, floats, onnx_runtime

WEIGHTS = floats(4)
OUTSIDE = "names weights outside its own folder"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "models").mkdir()
    for file in (tmp_path / "secret", folder / "weights"):
        WEIGHTS.tofile(file)
    (folder / "link").symlink_to("../secret")
    (folder / "up").symlink_to("..")
    return folder


def external(location, type=onnx.TensorProto.FLOAT, dims=(4,), **entries):
    tensor = onnx.TensorProto(name="w", data_type=type, dims=dims, data_location=1)
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def sparse(tensor):
    return helper.make_sparse_tensor(tensor, onnx.numpy_helper.from_array(np.arange(4)), [4])


def graph_with(tensor):
    return helper.make_graph([], "inner", [], [], [tensor])


def node_with(value):
    return helper.make_node("Custom", [], ["unused"], domain="test", value=value)


def in_node(wrap):
    return lambda model, tensor: model.graph.node.append(node_with(wrap(tensor)))


PLACES = {
    "initializer": lambda model, t: model.graph.initializer.append(t),
    "sparse initializer": lambda model, t: model.graph.sparse_initializer.append(sparse(t)),
    "attribute": in_node(lambda t: t),
    "tensors attribute": in_node(lambda t: [t]),
    "sparse attribute": in_node(sparse),
    "sparse tensors attribute": in_node(lambda t: [sparse(t)]),
    "subgraph": in_node(graph_with),
    "graphs attribute": in_node(lambda t: [graph_with(t)]),
    "function": lambda model, t: model.functions.add(name="f", node=[node_with(t)]),
    "function default": lambda model, t: model.functions.add(
        name="f", attribute_proto=[helper.make_attribute("value", t)]
    ),
    "training": lambda model, t: model.training_info.add(algorithm=graph_with(t)),
}


def saved(folder, tensor, place="initializer"):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> '
        "main (float[4] x) => (float[4] y) { y = Add(x, w) }"
    )
    PLACES[place](model, tensor)
    (path := folder / "model.onnx").write_bytes(model.SerializeToString())
    return Source(str(path), "onnx", "", trusted=False)


@pytest.mark.parametrize("place", PLACES)
def test_a_tensor_is_checked_and_read_wherever_it_is(place, folder):
    with pytest.raises(InputError, match=rf"model\.onnx {OUTSIDE}: \.\./secret"):
        read_onnx(saved(folder, external("../secret"), place))
    model = read_onnx(saved(folder, external("weights"), place)).with_weights()
    assert WEIGHTS.tobytes() in model.SerializeToString()


@pytest.mark.parametrize(
    "location", ["{}/secret", "link", "up/secret", "a/../../secret", "..\\secret", "C:secret"]
)
def test_paths_that_leave_the_folder(location, folder):
    with pytest.raises(InputError, match=OUTSIDE):
        read_onnx(saved(folder, external(location.format(folder.parent))))


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        (external("weights", offset=-4), "the offset -4"),
        (external("weights", offset="ten"), "the offset ten"),
        (external("weights", offset=4), "which is cut off"),
        (external("weights", offset=2**64), "which is cut off"),
        (external("weights", length=8), "takes 16 bytes.* the length 8"),
        (external("weights", dims=(1 << 20,), length=16), "takes 4194304 bytes"),
        (external("weights", dims=(-1,)), "takes -4 bytes"),
        (external("gone"), "which is missing"),
        (external("x" * 5000), "which is missing"),
        (external(""), "names no file"),
        (external("weights\0"), "names no file"),
        (external("."), "Is a directory"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_extents_that_cannot_be(tensor, cause, folder):
    with pytest.raises(InputError, match=cause):
        read_onnx(saved(folder, tensor))


def test_without_a_length_the_shape_and_type_give_it(folder):
    source = saved(folder, external("weights", onnx.TensorProto.INT4, (5,), offset=2))
    assert read_onnx(source).model.graph.initializer[0].raw_data == WEIGHTS.tobytes()[2:5]


def test_a_model_is_refused_when_it_is_opened(folder):
    with pytest.raises(InputError, match=OUTSIDE):
        open_model(saved(folder, external("link"), "sparse initializer").path)


@pytest.mark.parametrize("location", ["link", "../secret", "{}/secret"])
def test_no_reference_reads_outside_the_folder(location, folder):
    """As when the file is replaced after it was opened."""
    source = saved(folder, external(location.format(folder.parent)))
    with pytest.raises((InputError, ModelError), match=OUTSIDE):
        expected_of_graph(FRONTEND, source, {"x": floats(4)}, Control())


def test_changed_weights_make_another_model(folder):
    path = saved(folder, external("weights")).path
    model = open_model(path)
    (folder / "weights").write_bytes(bytes(16))
    assert model.changed_on_disk() and open_model(path).digest != model.digest
    (folder / "weights").unlink()
    with pytest.raises(InputError, match="keeps its weights in weights, which is missing"):
        open_model(path)


def test_a_model_in_a_hugging_face_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots/0123abcd/onnx"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    path = snapshot / "model.onnx"
    onnx.save(onnx.load(CNN), path, save_as_external_data=True, location="model.onnx_data")
    for file in list(snapshot.iterdir()):
        blob = file.rename(blobs / hashlib.sha256(file.read_bytes()).hexdigest())
        file.symlink_to(f"../../../blobs/{blob.name}")
    trace, inputs = build(open_model(path), Recipe()), {"image": floats(1, 3, 32, 32)}
    assert trace.model.contents.companions == (str(snapshot / "model.onnx_data"),)
    assert_close(run(trace, inputs)["logits"], onnx_runtime(CNN, inputs)[0])
    checked = check(trace, inputs)
    assert checked.matches and "ONNX Runtime" in str(checked)
