"""The changes to a whole pipeline that may make it faster, the most promising first."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import MICROKERNEL_SELECTION, ONNX_LOOP

ALTHOUGH_SMALL = "Microkernels, although the model is small"
# Patterns for the names of the kernels that a change can speed up.
_IREE_KERNELS = f"^(?!{MICROKERNEL_PREFIX})"
_MATMULS = f"{_IREE_KERNELS}.*(matmul|mmt4d|matvec|vecmat|conv|attention)"
# Behind im2col, a convolution goes by the name of a product. Its copy is "generic".
_CONVOLUTIONS = f"{_IREE_KERNELS}.*(conv|generic|matmul)"


_Apply = Callable[[EditedPipeline, Recipe], Recipe | None]


@dataclass(frozen=True)
class Change:
    title: str
    recipe: Recipe
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Candidate:
    """`expected_gain` is roughly the share of time that it may save in the kernels that match."""

    title: str
    kernel_pattern: str
    expected_gain: float
    apply: _Apply
    cpu_only: bool = False
    needs_convolutions: bool = False


def _flag(flag: str, kernel_pattern: str, expected_gain: float, **conditions: bool) -> _Candidate:
    """`flag=false` applies where the plain flag is set, and `flag` where it is not."""
    name = flag.partition("=")[0]

    def apply(plan: EditedPipeline, recipe: Recipe) -> Recipe | None:
        chosen = any(each.partition("=")[0] == name for each in recipe.flags)
        useful = (name in plan.base.flags) == flag.endswith("=false")
        if chosen or flag in plan.base.flags or not useful:
            return None
        return replace(recipe, flags=(*recipe.flags, flag))

    return _Candidate(flag, kernel_pattern, expected_gain, apply, **conditions)


def _options(name: str, **options: object) -> _Apply:
    def apply(plan: EditedPipeline, recipe: Recipe) -> Recipe | None:
        steps = (s for s in plan.pipeline.walk() if s.name == name and s.enabled and not s.locked)
        if not (step := next(steps, None)):
            return None
        chosen = {key.replace("_", "-"): str(value).lower() for key, value in options.items()}
        edits = plan.set_options(step.id, tuple((dict(step.options) | chosen).items()))
        return replace(recipe, edits=edits)

    return apply


def _without(name: str, expected_gain: float) -> _Candidate:
    def apply(plan: EditedPipeline, recipe: Recipe) -> Recipe | None:
        steps = (s for s in plan.pipeline.walk() if s.name == name and not s.locked)
        return replace(recipe, edits=plan.set_enabled([step.id for step in steps], False))

    return _Candidate(f"Without {name}", _IREE_KERNELS, expected_gain, apply)


def _preprocessing(name: str, expected_gain: float) -> _Candidate:
    def apply(plan: EditedPipeline, recipe: Recipe) -> Recipe | None:
        if any(step.name == name for step in plan.pipeline.walk()):
            return None
        phase = next(each for each in plan.pipeline.phases if each.id == "preprocessing")
        return replace(recipe, edits=plan.insert(name, phase.steps[-1].id))

    return _Candidate(f"With {name}", _CONVOLUTIONS, expected_gain, apply, needs_convolutions=True)


def _rewrite(title: str, step: str, **options: object) -> _Candidate:
    return _Candidate(
        title, _CONVOLUTIONS, 0.1, _options(step, **options), cpu_only=True, needs_convolutions=True
    )


_CANDIDATES = (
    _Candidate(ALTHOUGH_SMALL, _MATMULS, 0.5, _options(MICROKERNEL_SELECTION, min_weights=0)),
    _rewrite("Channels last, in ONNX", ONNX_LOOP, simd_data_layout=True),
    _rewrite("Pointwise convolutions as products, in ONNX", "onnx-conv-opt", pointwise=True),
    _rewrite("im2col, in ONNX", "onnx-conv-opt", pointwise=True, im2col=True),
    _flag("--iree-opt-level=O3", _IREE_KERNELS, 0.2),
    _flag("--iree-opt-level=O2", _IREE_KERNELS, 0.03),
    _flag("--iree-opt-data-tiling", _MATMULS, 0.4, cpu_only=True),
    _flag("--iree-opt-data-tiling=false", _MATMULS, 0.1, cpu_only=True),
    _flag("--iree-global-opt-use-im2col-for-convs", _CONVOLUTIONS, 0.5, needs_convolutions=True),
    _flag(
        "--iree-global-opt-use-im2col-for-convs=false", _CONVOLUTIONS, 0.04, needs_convolutions=True
    ),
)
# Of equal gains, these go behind the target's own flags.
_FUSION_CANDIDATES = (
    _flag("--iree-dispatch-creation-enable-aggressive-fusion", _IREE_KERNELS, 0.06),
    _flag("--iree-dispatch-creation-enable-fuse-horizontal-contractions", _MATMULS, 0.04),
    _flag("--iree-dispatch-creation-enable-split-reduction", f"{_IREE_KERNELS}.*reduction", 0.1),
    _preprocessing("iree-preprocessing-convert-conv-to-channels-last", 0.1),
    _preprocessing("iree-preprocessing-convert-1x1-filter-conv2d-to-matmul", 0.03),
    _without("iree-global-opt-propagate-linalg-transpose", 0.03),
    _without("iree-dispatch-creation-fuse-multi-use-elementwise-producer", 0.03),
    _without("iree-dispatch-creation-collapse-dimensions", 0.02),
)


def changes(
    plan: EditedPipeline,
    recipe: Recipe,
    times: Sequence[KernelTime],
    convolutions: bool,
    min_gain: float = 0.0,
) -> Iterator[Change]:
    """Those that stand to gain more than the share `min_gain` of the time.

    `convolutions` is whether IREE has any to compile. With no profile, every change may help.
    """

    def gain_of(candidate: _Candidate) -> float:
        shares = (each.share for each in times if re.search(candidate.kernel_pattern, each.name))
        return candidate.expected_gain * (sum(shares) if times else 1)

    target = target_of(recipe)
    of_target = (
        _flag(each.flag, _MATMULS if each.only_products else _IREE_KERNELS, each.expected_gain)
        for each in target.tuning_flags
    )
    candidates = (*_CANDIDATES, *of_target, *_FUSION_CANDIDATES)
    for candidate in sorted(candidates, key=gain_of, reverse=True):
        if candidate.cpu_only and not target.is_cpu:
            continue
        if candidate.needs_convolutions and not convolutions:
            continue
        changed = candidate.apply(plan, recipe) if gain_of(candidate) > min_gain else None
        if changed and changed != recipe:
            yield Change(candidate.title, changed)
