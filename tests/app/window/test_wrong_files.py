"""What people open in the place of a model gets a next step."""

import pytest

from passbench.engine import InputError, Recipe, load_recipe, open_model
from passbench.engine.pipeline.file import format_recipe
from passbench.engine.pipeline.workspace import load_workspace
from passbench.resources import SAMPLES
from tests.reference import tool

TEXT = (SAMPLES / "hybrid.onnxtxt").read_text()
# The path to open, the files to make, and the words to expect.
CASES = [
    ("m.onnxtxt", {"m.onnxtxt": TEXT.encode("utf-16")}, "Save it as UTF-8"),
    ("m.mlir", {"m.mlir": "module @main {}".encode("utf-16-be")}, "Save it as UTF-8"),
    ("m.GGUF", {"m.GGUF": b"GGUF\x03\0\0\0" + bytes(16)}, "Export the model that it was made from"),
    ("m.ort", {"m.ort": b"\x14\0\0\0ORTM" + bytes(16)}, "Open the .onnx file"),
    ("bert", {"bert/config.json": b"{}", "bert/model.safetensors": b""}, "names no model_type"),
    ("bin", {"bin/config.json": b"{}", "bin/model.bin": b""}, "no weights in safetensors"),
    ("hub", {"hub/config.json": b"{}", "hub/onnx/m.onnx": b""}, "the model in it: onnx/m.onnx"),
    ("two", {"two/a.PT2": b"", "two/b.tflite": b""}, "2 models in it, such as a.PT2, b.tflite"),
    ("mes données", {"mes données/notes.txt": b""}, "Open a file such as .onnx"),
]


@pytest.fixture
def wrong_files(tmp_path):
    for _, files, _ in CASES:
        for name, data in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(data)
    return {tmp_path / name: words for name, _, words in CASES}


def test_each_has_its_own_advice(wrong_files):
    for path, words in wrong_files.items():
        with pytest.raises(InputError, match=f"^{path.name} .*{words}"):
            open_model(path)


def test_the_command_line_gives_it(wrong_files, tmp_path):
    for command, path in (("check", tmp_path / "bert"), ("passes", tmp_path / "m.ort")):
        printed = tool("passbench", command, path, status=2).stderr
        assert wrong_files[path] in " ".join(printed.split())


def test_the_window_gives_it(user, wrong_files):
    for path, words in wrong_files.items():
        user.drop(path)
        assert words in user.banner


@pytest.mark.parametrize("load", [load_recipe, load_workspace])
def test_a_pipeline_file_or_workspace_in_utf_16(load, tmp_path):
    (path := tmp_path / "saved").write_text(format_recipe(Recipe()), encoding="utf-16")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load(path)
