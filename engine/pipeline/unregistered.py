"""Who runs a pass that is in IREE's pipelines, but that no wheel has registered."""

from dataclasses import replace

from passbench.engine.pipeline.steps import Step

# Runners. See `compiler/absent_passes.py`.
PATTERNS, AMDGPU, BORROWED, LEFT_OUT = "patterns", "amdgpu", "borrowed", "left-out"
# These passes only apply patterns, which the transform dialect has under another name.
PATTERN_SETS = {
    "scf-for-loop-canonicalization": "scf.for_loop_canonicalization",
    "fold-tensor-subset-ops": "tensor.fold_tensor_subset_ops",
}
_LOCKED = (
    "No wheel registers this pass, so only IREE's own pipeline can run it. If that has to run the "
    "passes before it again, what they still change is part of this step's diff."
)


def with_stand_in(step: Step) -> Step:
    if step.name in PATTERN_SETS:
        return replace(step, runner=PATTERNS)
    if step.name.startswith("amdgpu-"):
        return replace(step, runner=AMDGPU)
    return replace(step, runner=BORROWED, locked=_LOCKED)
