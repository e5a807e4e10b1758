"""ONNX, as the rest of the engine sees it."""

from passbench.engine.frontends.framework import Framework
from passbench.engine.frontends.frontend import Cutting, Format, Frontend, OwnGraph, TorchRoute
from passbench.engine.frontends.onnx.in_worker import (
    cutter,
    interpreter,
    origins,
    reader,
    references,
    unsupported,
)
from passbench.engine.frontends.onnx.passes import IMPORT, ONNX_PASSES, import_steps
from passbench.engine.storage.limits import GRAPH_BYTES

_COMMENTS = rb"(?:\s|(?:#|//)[^\n]*\n)*+"


def _format(name: str, signature: bytes, *extensions: str) -> Format:
    readers = reader.describe, reader.read
    return Format(name, signature, extensions, *readers, GRAPH_BYTES, is_text="text" in name)


_BINARY = _format("onnx", rb"\x08[\x03-\x20][\x12\x1a\x22\x28\x32\x3a\x42]", ".onnx")
_TEXT = _format("onnx-text", _COMMENTS + rb"<\s*\w+\s*:", ".onnxtxt", ".onnxtext")
_TEXTPROTO = _format(
    "onnx-textproto", _COMMENTS + rb"ir_version:", ".txtpb", ".textproto", ".pbtxt"
)

_RUNTIME = Framework(
    "ONNX Runtime", "onnxruntime", references.OnnxRuntime, references.OnnxRuntimeOnGpu
)
_EVALUATOR = Framework("onnx.reference", "onnx", references.OnnxReference)
_ROUTE = TorchRoute("torch-onnx-to-torch-backend-pipeline")

FRONTEND = Frontend(
    formats=(_BINARY, _TEXT, _TEXTPROTO),
    passes=ONNX_PASSES,
    import_steps=import_steps,
    pins_in=None,
    can_keep_weights_apart=True,
    has_sizes_from_data=True,
    route=_ROUTE,
    graph=OwnGraph(
        format=_BINARY,
        text_format=_TEXT,
        as_text=cutter.as_text,
        import_pass=IMPORT.name,
        import_tool="iree-import-onnx",
        origins=origins.origins_of,
        would_crash=unsupported.would_crash,
        explain_failure=unsupported.report_unsupported,
    ),
    references=lambda _: [_RUNTIME, _EVALUATOR],
    falls_back_on_vmvx=False,
    baseline=_RUNTIME,
    cutting=Cutting(cutter.OnnxCutter, ".onnx"),
    interpreter=interpreter.run,
)

# For a model that is given as imported MLIR.
DIALECT_FRONTEND = Frontend(formats=(), dialects=("onnx",), route=_ROUTE)
