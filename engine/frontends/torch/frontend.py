"""PyTorch, as the rest of the engine sees it."""

from dataclasses import replace

from passbench.engine.frontends.framework import Framework
from passbench.engine.frontends.frontend import FOLDER, ZIP, Cutting, Format, Frontend, TorchRoute
from passbench.engine.frontends.torch.hub import in_worker as hub
from passbench.engine.frontends.torch.in_worker import (
    cutter,
    interpreter,
    reader,
    references,
    unsupported,
)
from passbench.engine.frontends.torch.passes import LOOP, TORCH_PASSES, import_steps, steps_for_mlir
from passbench.engine.passes.registry import DROP_SYMBOLIC_SHAPES

_PT2_MEMBER = rb".*(/archive_format|serialized_exported_program\.json)\n"
_PT2 = Format("pt2", ZIP + _PT2_MEMBER, (".pt2",), reader.describe, reader.read)
_PYTORCH = Framework(
    "PyTorch", "torch", references.PyTorch, references.PyTorchOnGpu, nudges_weights=True
)
_ROUTE = TorchRoute(
    "func.func(torch-match-quantized-custom-ops),torchdynamo-export-to-torch-backend-pipeline",
    first=(DROP_SYMBOLIC_SHAPES,),
    with_pins="torch-shape-refinement-pipeline,torch-refine-public-return",
)

FRONTEND = Frontend(
    formats=(_PT2,),
    references=lambda _: [_PYTORCH],
    baseline=_PYTORCH,
    cutting=Cutting(cutter.TorchCutter, ".pt2", lists_from_mlir=True),
    interpreter=interpreter.run,
    has_sizes_from_data=True,
    reader_converts=True,
    hides_bad_indices=LOOP.name,
    route=_ROUTE,
    passes=TORCH_PASSES,
    import_steps=import_steps,
    explain_failure=unsupported.explain_failure,
)

# For a model that is given as MLIR. It needs no PyTorch.
DIALECT_FRONTEND = Frontend(
    formats=(), dialects=("torch",), import_steps=steps_for_mlir, route=_ROUTE
)

_TRANSFORMERS = Framework(
    "PyTorch", "transformers", hub.references.Transformers, nudges_weights=True
)

FOLDER_FRONTEND = replace(
    FRONTEND,
    formats=(Format(FOLDER, b"", (), hub.reader.describe, hub.reader.read),),
    references=lambda _: [_TRANSFORMERS],
    baseline=_TRANSFORMERS,
    cutting=replace(FRONTEND.cutting, cutter=hub.cutter.FolderCutter),
    prepare_inputs=hub.processors.prepare,
    generate=hub.references.generate,
)
