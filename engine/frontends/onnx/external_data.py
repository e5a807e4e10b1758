"""Finds the weights that an ONNX model keeps in other files, which must lie in its folder."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import onnx

from passbench.engine.errors import InputError
from passbench.engine.storage.files import refuse_lfs_pointer
from passbench.engine.storage.limits import MODEL_BYTES, check_file_size


@dataclass(frozen=True)
class Extent:
    file: Path
    offset: int
    length: int


def external_tensors(message: Any) -> Iterator[onnx.TensorProto]:
    """Wherever they are: every field is searched, so that none escapes the checks."""
    if isinstance(message, onnx.TensorProto):
        if message.data_location == onnx.TensorProto.EXTERNAL:
            yield message
    elif not isinstance(message, onnx.ValueInfoProto):
        for field, value in message.ListFields():
            if field.message_type:
                for each in [value] if hasattr(value, "ListFields") else value:
                    yield from external_tensors(each)


def size_of(tensor: onnx.TensorProto) -> int:
    """The bytes that its shape and type call for. Types of under eight bits are packed."""
    if tensor.data_type not in onnx.helper.get_all_tensor_dtypes():
        return 0
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    narrow = re.match(r"(?:u?int|float)([246])(?!\d)", dtype.name)
    element_bits = int(narrow[1]) if narrow else 8 * dtype.itemsize
    return (math.prod(tensor.dims) * element_bits + 7) // 8


def extent_of(tensor: onnx.TensorProto, model: Path) -> Extent:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location, needed = entries.get("location", ""), size_of(tensor)
    file = _file_at(location, model)
    offset, length = entries.get("offset", "0"), entries.get("length", "0")
    # A length of 0 is one that was left out.
    if not re.fullmatch("[0-9]{1,20}", offset) or length not in ("0", str(needed)) or needed < 0:
        raise InputError(
            f"{model.name} is damaged: '{tensor.name}' takes {needed} bytes, and is said to have "
            f"the offset {offset[:30]} and the length {length[:30]} in {location}."
        )
    file_size = check_file_size(file, MODEL_BYTES)
    refuse_lfs_pointer(file, f"{model.name} keeps its weights in {location}, which")
    if int(offset) + needed > file_size:
        raise InputError(f"{model.name} keeps its weights in {location}, which is cut off.")
    return Extent(file, int(offset), needed)


def _file_at(location: str, model: Path) -> Path:
    if not isinstance(location, str) or not location or "\0" in location:
        raise InputError(f"{model.name} is damaged: it names no file for some of its weights.")
    # Windows' spelling covers both kinds of separator, and drives.
    spelled, file = PureWindowsPath(location), model.parent / location
    real = Path(os.path.realpath(file))
    # In a Hugging Face cache, the model and its weights are both links into one other folder.
    inside = real.is_relative_to(model.parent.resolve()) or real.parent == model.resolve().parent
    if spelled.anchor or ".." in spelled.parts or not inside:
        raise InputError(f"{model.name} names weights outside its own folder: {location}")
    if not os.path.exists(file):  # noqa: PTH110  Path.exists raises for a name that is too long.
        raise InputError(f"{model.name} keeps its weights in {location}, which is missing.")
    return file
