"""Writes TFLite models of a few ops, without TensorFlow."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_FIRST_VERSIONS = {"BROADCAST_TO": 2}
_CUSTOM = schema.BuiltinOperator.CUSTOM


def make(kind, **fields):
    value = getattr(schema, f"{kind}T")()
    vars(value).update(fields)
    return value


def write_model(path, op_names, subgraphs, buffers):
    """An operator's `opcodeIndex` is into `op_names`. Buffer 0 is empty, and the arrays follow."""
    codes = [getattr(schema.BuiltinOperator, name, _CUSTOM) for name in op_names]
    model = make(
        "Model",
        version=3,
        operatorCodes=[
            make(
                "OperatorCode",
                builtinCode=code,
                deprecatedBuiltinCode=min(code, 127),
                customCode=name if code == _CUSTOM else None,
                version=_FIRST_VERSIONS.get(name, 1),
            )
            for name, code in zip(op_names, codes, strict=True)
        ],
        subgraphs=subgraphs,
        buffers=[make("Buffer"), *(make("Buffer", data=x.ravel().view(np.uint8)) for x in buffers)],
    )
    path.write_bytes(packed(model))
    return path


def with_weights_behind(path):
    """Rewrites the file in the layout of models over 2 GB."""
    model, weights = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0), b""
    start = 64 * (path.stat().st_size // 32)
    for buffer in model.buffers[1:]:
        data, buffer.data = bytes(buffer.data), None
        buffer.offset, buffer.size = start + len(weights), len(data)
        weights += data
    path.write_bytes(packed(model).ljust(start, b"\0") + weights)
    return path


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
