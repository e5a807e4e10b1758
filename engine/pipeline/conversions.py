"""The steps that make IREE's flags for demoting and promoting types safe to use.

IREE's passes change the types inside a function. They do not change the signature of one that came
through Torch, which then reads its arguments' bytes as another type. They also fail on weights in
resources, and cut integer constants to their low bits.
"""

from dataclasses import replace

from passbench.engine.model.model import Entry
from passbench.engine.pipeline.steps import Phase, Pipeline, Step, with_ids
from passbench.engine.pipeline.targets import CONVERSIONS, conversions_in, types_after

_PASSES = {f"iree-input-conversion-{name}": name for name in CONVERSIONS}
_TORCH_SIGNATURE = "torch-iree-func-conversion"
_REASON = "It follows the flags that demote or promote types."
_SIGNATURE_STEP = Step("", "convert-signature", runner="passbench", locked=_REASON)


def with_conversion_steps(phase: Phase, flags: tuple[str, ...]) -> Phase:
    if not (names := conversions_in(flags)) or phase.id not in ("input", "abi"):
        return phase
    steps = list(phase.steps)
    if phase.id == "abi":
        steps.append(_SIGNATURE_STEP)
    else:
        # Nothing can come between the steps of a phase that IREE runs as a whole.
        places = (n for n, step in enumerate(steps) if step.name in _PASSES)
        place = 0 if phase.read_only else next(places)
        options = tuple((name, "true") for name in names)
        steps.insert(place, Step("", "fit-constants", options, runner="passbench", locked=_REASON))
    return replace(phase, steps=with_ids(phase.id, steps))


def argument_types(pipeline: Pipeline) -> dict[str, str]:
    """As `converted_types`, without the conversions whose steps are disabled."""
    disabled = {_PASSES.get(step.name) for step in pipeline.walk() if not step.enabled}
    if any(step.name == "onnx-demote-f64" for step in pipeline.walk()):
        disabled.discard("demote-f64-to-f32")
    return types_after(name for name in conversions_in(pipeline.flags) if name not in disabled)


def signature_fault(pipeline: Pipeline, entry: Entry) -> str:
    """Why the compiled function would misread its data, or nothing if it would not."""
    names = [step.name for step in pipeline.walk() if step.enabled]
    if _TORCH_SIGNATURE not in names or _SIGNATURE_STEP.name in names:
        return ""
    types = types_after(_PASSES[name] for name in names if name in _PASSES)
    for tensor in (*entry.inputs, *entry.outputs):
        if tensor.dtype in types and not tensor.scalar:
            return (
                f"This build cannot be run: IREE computes {tensor.name} in {types[tensor.dtype]}, "
                f"and leaves it {tensor.dtype} in the signature. Passbench corrects that in a "
                "build that is not stock, where a flag asks for the conversion."
            )
    return ""
