"""The types that a pipeline's function takes under flags that demote or promote types."""

from passbench.engine.model.model import Entry
from passbench.engine.pipeline.steps import Pipeline
from passbench.engine.pipeline.type_flags import CONVERSIONS, conversions_in, types_after

CONVERSION_PASSES = {f"iree-input-conversion-{name}": name for name in CONVERSIONS}
_TORCH_SIGNATURE = "torch-iree-func-conversion"


def argument_types(pipeline: Pipeline) -> dict[str, str]:
    """As `converted_types`, without the conversions whose steps are disabled."""
    disabled = {CONVERSION_PASSES.get(step.name) for step in pipeline.walk() if not step.enabled}
    if any(step.name == "onnx-demote-f64" for step in pipeline.walk()):
        disabled.discard("demote-f64-to-f32")
    return types_after(name for name in conversions_in(pipeline.flags) if name not in disabled)


def signature_fault(pipeline: Pipeline, entry: Entry) -> str:
    """Why the compiled function would misread its data, or nothing if it would not."""
    names = [step.name for step in pipeline.walk() if step.enabled]
    if _TORCH_SIGNATURE not in names or "convert-signature" in names:
        return ""
    types = types_after(CONVERSION_PASSES[name] for name in names if name in CONVERSION_PASSES)
    for tensor in (*entry.inputs, *entry.outputs):
        if tensor.dtype in types and not tensor.scalar:
            return (
                f"This build cannot be run: IREE computes {tensor.name} in {types[tensor.dtype]}, "
                f"and leaves it {tensor.dtype} in the signature. Passbench corrects that in a "
                "build that is not stock, where a flag asks for the conversion."
            )
    return ""
