"""TFLite, as the rest of the engine sees it."""

from passbench.engine.frontends.framework import Framework
from passbench.engine.frontends.frontend import Cutting, Format, Frontend
from passbench.engine.frontends.tflite.in_worker import cutter, layers, reader, references
from passbench.engine.frontends.tflite.passes import TFLITE_PASSES, WITHHOLD, import_steps

_TFLITE = Format("tflite", rb"....TFL3", (".tflite",), reader.describe, reader.read)
_LITERT = Framework("LiteRT", "ai_edge_litert", references.LiteRT)

FRONTEND = Frontend(
    formats=(_TFLITE,),
    passes=TFLITE_PASSES,
    import_steps=import_steps,
    # The converter lowers many ops only at static sizes.
    reads_with_pins=True,
    read_options=((WITHHOLD, "true"),),
    exceeds_tosa_types=True,
    reader_converts=True,
    references=lambda _: [_LITERT],
    baseline=_LITERT,
    mark_nodes=layers.mark_nodes,
    cutting=Cutting(cutter.TfliteCutter, ".tflite"),
)
