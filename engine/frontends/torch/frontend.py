"""PyTorch, as the rest of the engine sees it."""

from passbench.engine.frontends.framework import Framework
from passbench.engine.frontends.frontend import ZIP, Cutting, Format, Frontend
from passbench.engine.frontends.torch.in_worker import (
    cutter,
    interpreter,
    reader,
    references,
    unsupported,
)
from passbench.engine.frontends.torch.passes import TORCH_PASSES, import_steps

_PT2 = Format("pt2", ZIP + rb".*/archive_format\n", (".pt2",), reader.describe, reader.read)
_PYTORCH = Framework("PyTorch", "torch", references.PyTorch, references.PyTorchOnGpu)

FRONTEND = Frontend(
    formats=(_PT2,),
    references=lambda _: [_PYTORCH],
    baseline=_PYTORCH,
    cutting=Cutting(cutter.TorchCutter, ".pt2", lists_from_mlir=True),
    interpreter=interpreter.run,
    has_sizes_from_data=True,
    passes=TORCH_PASSES,
    import_steps=import_steps,
    explain_failure=unsupported.explain_failure,
)
