"""TFLite, as the rest of the engine sees it."""

from passbench.engine.frontends.framework import Framework
from passbench.engine.frontends.frontend import Format, Frontend
from passbench.engine.frontends.tflite.in_worker import reader, references

_TFLITE = Format("tflite", rb"....TFL3", (".tflite",), reader.describe, reader.read)
_LITERT = Framework("LiteRT", "ai_edge_litert", references.LiteRT)

FRONTEND = Frontend(formats=(_TFLITE,), references=lambda _: [_LITERT], baseline=_LITERT)
