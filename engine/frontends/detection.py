"""Tells a file's format by its content, and then by its extension."""

import codecs
import os
import re
from pathlib import Path

from passbench.engine.errors import InputError, unreadable
from passbench.engine.frontends.frontend import Format
from passbench.engine.frontends.model_folders import advice_for_folder
from passbench.engine.frontends.registry import FORMATS
from passbench.engine.storage.limits import (
    MODEL_BYTES,
    check_archive,
    check_file_size,
)

_HEAD_BYTES = 1 << 16


_TO_PT2 = 'torch.export.save(torch.export.export(model, example_inputs), "model.pt2")'
_WEIGHTS_ONLY = f"which holds no graph. Load it into its module, then call {_TO_PT2}."
_OR_ITS_FOLDER = "If it has a config.json beside it, open their folder."
_KERAS = 'is a Keras model. Export it with model.export("model.onnx", format="onnx").'
_SAVED_MODEL = (
    "is a TensorFlow SavedModel. Convert it to .tflite with "
    "tf.lite.TFLiteConverter.from_saved_model(folder).convert()."
)
_GGUF = (
    "is a GGUF file for llama.cpp, which holds weights but no graph. "
    "Export the model that it was made from to ONNX or .pt2."
)
_ORT = "is in ONNX Runtime's own format. Open the .onnx file that it was converted from."
# With a byte order mark, or else with a zero beside each of its first letters.
_UTF_16 = rb"\xff\xfe|\xfe\xff|\0?(?:[\s!-~]\0){8}"

# Files that people mistake for a model, and what to tell them.
_LOOKALIKES = (
    (rb"version https://git-lfs", "is a Git LFS pointer. Fetch the real file with 'git lfs pull'."),
    (rb"(?i)\s*<(!doctype html|html)", "is a web page. Download the raw model file."),
    (_UTF_16, "is UTF-16 text, not UTF-8. Save it as UTF-8."),
    (rb"GGUF", _GGUF),
    (rb"....ORTM", _ORT),
    (rb"\x93NUMPY|ZIP\n[^\n]*\.npy\n", "holds NumPy arrays, not a model. Use it as inputs."),
    (rb"\x89PNG|\xff\xd8\xff", "is an image, not a model."),
    (rb"\x1f\x8b", "is a gzip archive. Unpack it first."),
    (rb"ZIP\n.*module\.fb\n", "is a module that IREE has already compiled."),
    (rb"ZIP\n.*/constants\.pkl\n", f"is TorchScript. Export the original module with {_TO_PT2}."),
    (rb"ZIP\n.*/data\.pkl\n|\x80[\x02-\x05]", f"is a state_dict or other pickle, {_WEIGHTS_ONLY}"),
    (rb'.{4}\0{4}\{\s*"', f"is a safetensors file, {_WEIGHTS_ONLY} {_OR_ITS_FOLDER}"),
    (rb"ZIP\n.*model\.weights\.h5\n|\x89HDF", _KERAS),
    (rb"\x08\x01\x12|ZIP\n.*saved_model\.pb\n", _SAVED_MODEL),
    (rb"ZIP\n", "is a ZIP archive, not a model that Passbench reads."),
)


def detect(path: Path) -> Format:
    """Raises InputError for a file of no known format, or past its format's limit."""
    if os.path.isdir(path):  # noqa: PTH112  Path.is_dir can raise.
        raise InputError(f"{path.resolve().name or path} {_advice_for(path)}")
    format = _format_of(path)
    check_file_size(path, format.limit)
    return format


def _advice_for(folder: Path) -> str:
    if os.path.isfile(folder / "saved_model.pb"):  # noqa: PTH113
        return _SAVED_MODEL
    extensions = [extension for format in FORMATS.values() for extension in format.extensions]
    return advice_for_folder(folder, (*extensions, ".vmfb"))


def _format_of(path: Path) -> Format:
    head = _head_of(path)
    if not head.strip():
        raise InputError(f"{path.name} is empty.")
    for format in FORMATS.values():
        if format.signature and re.match(format.signature, head, re.DOTALL):
            return format
    for signature, explanation in _LOOKALIKES:
        if re.match(signature, head, re.DOTALL):
            raise InputError(f"{path.name} {explanation}")
    for format in FORMATS.values():
        if path.suffix.lower() in format.extensions:
            return format
    known = "ONNX, PyTorch .pt2, TFLite, JAX exports and MLIR"
    raise InputError(f"{path.name} is not in a format that Passbench reads ({known}).")


def _head_of(path: Path) -> bytes:
    check_file_size(path, MODEL_BYTES)
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise unreadable(path, error) from error
    if not head.startswith(b"PK\x03\x04"):
        return head
    return "".join(["ZIP\n", *(f"{member.filename}\n" for member in check_archive(path))]).encode()
