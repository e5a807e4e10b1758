"""Where Passbench changes IREE's own pipeline, each time to get round a fault of IREE's."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from passbench.engine.frontends.registry import frontend_of
from passbench.engine.jobs.control import Control
from passbench.engine.model.model import Model
from passbench.engine.model.size_ranges import RANGE_OPTION
from passbench.engine.passes import registry as own
from passbench.engine.passes.spec import PassSpec
from passbench.engine.pipeline.conversions import CONVERSION_PASSES
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Phase
from passbench.engine.pipeline.type_flags import DEMOTE_F64, conversions_in
from passbench.engine.targets.descriptions import lacks_narrow_storage
from passbench.engine.targets.registry import INTERPRETER
from passbench.engine.targets.target import Codegen

# By their ids, in order.
Phases = dict[str, Phase]

_DATA_TILING = re.compile(r"--iree-(opt|dispatch-creation)-data-tiling(=true|=1)?")
_EARLY_FREES = "iree-stream-automatic-reference-counting"
_FUSE_ENCODINGS = "iree-dispatch-creation-fuse-encoding-ops-into-dispatch-regions-pass"
_FORMS_KERNELS = "iree-dispatch-creation-form-dispatch-regions"
_DROPS_UNIT_AXES = "iree-dispatch-creation-fold-unit-extent-dims"
_PARTITIONS = "iree-stream-schedule-execution"
_CONFIGURES_KERNELS = "executable-configurations"
_TRANSLATES_KERNELS = "executable-targets"
_COLLAPSES = "iree-dispatch-creation-collapse-dimensions"
_REFINES_USAGE = "iree-stream-refine-usage"
_TO_STREAM = "iree-stream-conversion"
_COPIES_ON_WRITE = "iree-stream-materialize-copy-on-write"
_EVALUATES_CONSTANTS = "iree-consteval-jit-globals"
_FOLDS_WORKLOADS = "iree-stream-fold-uniform-operands"
_DROPS_CLAMPING = "iree-stablehlo-to-stablehlo-preprocessing"
_TO_SCALARS = "convert-elementwise-to-linalg"
_DROPS_ASSERTIONS = "iree-stablehlo-legalize-custom-calls"
# For each kind of input, the pass after which all of it is in Linalg.
_LOWERINGS = ("convert-torch-to-arith", "tosa-to-tensor", "iree-stablehlo-to-iree-input")


@dataclass(frozen=True)
class Situation:
    """`dialect` is what IREE's input phase is given."""

    model: Model
    recipe: Recipe
    dialect: str
    flags: tuple[str, ...]
    control: Control

    @property
    def free_dimensions(self) -> set[str]:
        return set(self.model.dimensions) - dict(self.recipe.dims).keys()

    @property
    def may_have_dynamic_sizes(self) -> bool:
        return bool(self.free_dimensions) or frontend_of(self.model).has_sizes_from_data


@dataclass(frozen=True)
class Adjustment:
    """`why` is the fault. `change` gives the phases that it alters.

    It is left out of a stock build, unless it `only_looks` and changes no IR.
    """

    why: str
    applies: Callable[[Situation], object]
    change: Callable[[Phases, Situation], list[Phase]]
    only_looks: bool = False


def adjusted(phases: list[Phase], situation: Situation) -> list[Phase]:
    """The phases with every adjustment that applies."""
    by_id = {phase.id: phase for phase in phases}
    for each in ADJUSTMENTS:
        if (each.only_looks or not situation.recipe.stock) and each.applies(situation):
            by_id |= {phase.id: phase for phase in each.change(by_id, situation)}
    return list(by_id.values())


def needed_flags(model: Model, recipe: Recipe) -> list[str]:
    """IREE turns f64 into f32, and the function then refuses the arguments of its own signature."""
    return [f"{DEMOTE_F64}=false"] if model.has_f64 and not recipe.stock else []


def _after_each(phase: Phase, name: str, spec: PassSpec) -> Phase:
    for inserted, position in enumerate(phase.positions_of(name)):
        phase = phase.with_step(position + inserted + 1, spec.step())
    return phase


def _before_each(phase: Phase, name: str, spec: PassSpec) -> Phase:
    for inserted, position in enumerate(phase.positions_of(name)):
        phase = phase.with_step(position + inserted, spec.step())
    return phase


def _convert_types(phases: Phases, situation: Situation) -> list[Phase]:
    reason = "It follows the flags that demote or promote types."
    fit = own.FIT_CONSTANTS.step(dict.fromkeys(conversions_in(situation.flags), True), reason)
    conversion, abi = phases["input"], phases["abi"]
    return [
        conversion.with_step(min(conversion.positions_of(*CONVERSION_PASSES), default=0), fit),
        abi.with_step(len(abi.steps), own.CONVERT_SIGNATURE.step(locked=reason)),
    ]


def _correct_tosa(phases: Phases, situation: Situation) -> list[Phase]:
    conversion = phases["input"]
    for position in conversion.positions_of("iree-tosa-convert-i48-to-i64")[:1]:
        conversion = conversion.with_step(position, own.KEEP_I48_SIGNS.step())
    return [conversion.with_step(0, own.TOSA_CORRECT.step())]


def _canonicalize_before_lowering(phases: Phases, situation: Situation) -> list[Phase]:
    conversion = phases["input"]
    for first in conversion.positions_of("iree-stablehlo-canonicalize")[:1]:
        for position in conversion.positions_of("iree-stablehlo-to-iree-input"):
            conversion = conversion.with_step(position, conversion.steps[first])
    return [conversion]


def _trim_windows(phases: Phases, situation: Situation) -> list[Phase]:
    optimization = phases["global-optimization"]
    firsts = optimization.positions_of(_DROPS_UNIT_AXES)[:1]
    return [optimization.with_step(position, own.TRIM_WINDOWS.step()) for position in firsts]


def _widen_branch_operands(phases: Phases, situation: Situation) -> list[Phase]:
    widen = own.WIDEN_BRANCH_OPERANDS.step(locked="The last step also writes the module.")
    return [phases["vm"].with_step(len(phases["vm"].steps), widen)]


def _allow_any_types(phases: Phases, situation: Situation) -> list[Phase]:
    lenient = (("allow-invalid-op-datatype-combinations", "true"),)
    steps = (
        replace(step, options=tuple(dict((*step.options, *lenient)).items()))
        if step.name == "tosa-validate"
        else step
        for step in phases["input"].steps
    )
    return [replace(phases["input"], steps=tuple(steps))]


def _check_sizes(phases: Phases, situation: Situation) -> list[Phase]:
    conversion, abi = phases["input"], phases["abi"]
    if lowerings := conversion.positions_of(*_LOWERINGS):
        conversion = conversion.with_step(lowerings[-1] + 1, own.ASSERT_SIZES.step())
    else:
        abi = abi.with_step(0, own.ASSERT_SIZES.step())
    for position in conversion.positions_of(_DROPS_ASSERTIONS)[:1]:
        conversion = conversion.with_step(position, own.ASSERT_STABLEHLO_SIZES.step())
    shared = _shared_axes(situation.model, situation.free_dimensions)
    shared |= _exported_ranges(situation.model)
    return [conversion, abi.with_step(len(abi.steps), own.REFUSE_SIZE_CLASHES.step(shared))]


def _exported_ranges(model: Model) -> dict[str, str]:
    """Only formats with a single function have any."""
    return {
        f"{RANGE_OPTION}{number}:{axis}": sizes.as_option()
        for entry in model.entries
        for number, tensor in enumerate(entry.inputs)
        for axis, sizes in tensor.ranges
    }


def _shared_axes(model: Model, free: set[str]) -> dict[str, str]:
    """Only formats with a single function give several axes one name."""
    axes = [
        (f"{number}:{axis}", name)
        for entry in model.entries
        if len(model.entries) == 1
        for number, tensor in enumerate(entry.inputs)
        for axis, name in enumerate(tensor.shape or ())
        if isinstance(name, str) and name in free
    ]
    uses = Counter(name for _, name in axes)
    return {place: name for place, name in axes if uses[name] > 1}


def _guard_indices(phases: Phases, situation: Situation) -> list[Phase]:
    """A route to TOSA takes nothing but Torch ops."""
    phase = phases.get("route", phases["import"])
    hiding = frontend_of(situation.model).hides_bad_indices
    position = min(phase.positions_of(hiding), default=len(phase.steps))
    return [phase.with_step(position, own.GUARD_INDICES.step())]


def _correct_math(phases: Phases, situation: Situation) -> list[Phase]:
    """Only LLVM's code for a CPU is sure to have f64."""
    is_interpreted = any(flag in situation.flags for flag in INTERPRETER.flags)
    has_f64 = target_of(situation.recipe).is_cpu and not is_interpreted
    step = own.CORRECT_MATH.step({"circular": has_f64})
    phase = phases["global-optimization"]
    return [phase.with_step(place + 1, step) for place in phase.positions_of(_TO_SCALARS)[:1]]


def _guard_encodings(phases: Phases, situation: Situation) -> list[Phase]:
    guarded = _before_each(phases["dispatch-creation"], _FUSE_ENCODINGS, own.KEEP_ENCODINGS_APART)
    return [_after_each(guarded, _FUSE_ENCODINGS, own.CHECK_ENCODINGS)]


def _keep_copies_apart(phases: Phases, situation: Situation) -> list[Phase]:
    stream = phases["stream"]
    copying = min(stream.positions_of(_COPIES_ON_WRITE), default=len(stream.steps))
    merging = [position for position in stream.positions_of("cse") if position > copying]
    return [stream.with_step(position, own.KEEP_COPIES_APART.step()) for position in merging[:1]]


def _before_stage(hal: Phase, stage: str, spec: PassSpec) -> list[Phase]:
    places = (n for n, each in enumerate(hal.steps) if each.name == stage)
    return [hal.with_step(place, spec.step()) for place in places]


def _fence_workgroup_loops(phases: Phases, situation: Situation) -> list[Phase]:
    hal = phases["hal"]
    places = (n + 1 for n, each in enumerate(hal.steps) if each.name == _TRANSLATES_KERNELS)
    return [hal.with_step(place, own.FENCE_WORKGROUP_LOOPS.step()) for place in places]


def _correct_gpu_description(phases: Phases, situation: Situation) -> list[Phase]:
    are_right = situation.recipe.arch not in target_of(situation.recipe).archs_with_bad_subgroups
    step = own.CORRECT_GPU_DESCRIPTION.step({"subgroup-ops": are_right})
    return [phases["flow"].with_step(0, step)]


def _lacks_narrow_storage(situation: Situation) -> bool:
    may_lack = target_of(situation.recipe).may_lack_narrow_storage
    return may_lack and lacks_narrow_storage(situation.flags, situation.control)


def _check_storage(phases: Phases, situation: Situation) -> list[Phase]:
    reason = "This architecture gives wrong numbers for some tensors of 8 and 16 bits."
    step = own.CHECK_STORAGE.step({"stock": situation.recipe.stock}, reason)
    return [phases["hal"].with_step(0, step)]


ADJUSTMENTS = (
    Adjustment(
        "A kernel that is given one size twice gets too few workgroups.",
        lambda s: True,
        lambda p, _: [_before_each(p["stream"], _FOLDS_WORKLOADS, own.ORDER_WORKLOADS)],
    ),
    Adjustment(
        "A vectorized reduction applies a term that never changes only once.",
        lambda s: True,
        lambda p, _: [
            _before_each(p["global-optimization"], _EVALUATES_CONSTANTS, own.REPEAT_UNIFORM_TERMS),
            p["stream"].with_step(0, own.REPEAT_UNIFORM_TERMS.step()),
        ],
    ),
    Adjustment(
        "Data tiling mispacks some reshaped tensors.",
        lambda s: any(map(_DATA_TILING.fullmatch, s.flags)),
        _guard_encodings,
    ),
    Adjustment(
        "TOSA's lowering keeps sums in 16 bits, gives NaN for a power of a negative number, and "
        "drops the sign of a constant of 48 bits.",
        lambda s: s.dialect == "tosa",
        _correct_tosa,
    ),
    Adjustment(
        "TFLite has ops on types that TOSA's specification lacks and its lowering takes.",
        lambda s: frontend_of(s.model).exceeds_tosa_types,
        _allow_any_types,
    ),
    Adjustment(
        "A plain gather of StableHLO's is lowered without the clamping of its indices.",
        lambda s: s.dialect.startswith("stablehlo"),
        lambda p, _: [_after_each(p["input"], _DROPS_CLAMPING, own.CLAMP_INDICES)],
    ),
    Adjustment(
        "StableHLO's lowering breaks the types of an op that it moves above a reshape.",
        lambda s: s.dialect.startswith("stablehlo"),
        _canonicalize_before_lowering,
    ),
    Adjustment(
        "Any other index is taken on trust to be in range.",
        lambda s: s.dialect in ("onnx", "torch", "tosa"),
        _guard_indices,
    ),
    Adjustment(
        "Torch's clamp, maximum and minimum give their bound for a NaN.",
        lambda s: s.dialect in ("onnx", "torch") or s.recipe.route == "hybrid",
        lambda p, _: [p["abi"].with_step(0, own.KEEP_NANS.step())],
    ),
    Adjustment(
        "A kernel with a small resource of bf16 in it does not compile.",
        lambda s: True,
        lambda p, _: [p["abi"].with_step(0, own.UNPACK_SMALL_CONSTANTS.step())],
    ),
    Adjustment(
        "The formulas for hyperbolic and circular functions are wrong near 0 or far from it.",
        lambda s: True,
        _correct_math,
    ),
    Adjustment(
        "The passes that demote or promote types miss the signature of a function that came "
        "through Torch, fail on weights in resources, and cut integer constants short.",
        lambda s: conversions_in(s.flags),
        _convert_types,
    ),
    Adjustment(
        "Dynamic sizes are taken on trust to agree.",
        lambda s: s.may_have_dynamic_sizes,
        _check_sizes,
    ),
    Adjustment(
        "A scatter or an update of an input writes into the caller's array.",
        lambda s: True,
        lambda p, _: [_before_each(p["stream"], _TO_STREAM, own.KEEP_INPUTS)],
    ),
    Adjustment(
        "A copy of any result of a dispatch that reads no tensor gets its first result.",
        lambda s: True,
        lambda p, _: [_before_each(p["stream"], _TO_STREAM, own.KEEP_RESULTS_APART)],
    ),
    Adjustment(
        "A write in place behind an optimization barrier changes the tensor before it.",
        lambda s: True,
        lambda p, _: [_before_each(p["stream"], _COPIES_ON_WRITE, own.EXPOSE_SHARED_BUFFERS)],
    ),
    Adjustment(
        "Stream crashes on a loop that has fewer results than it carries values.",
        lambda s: True,
        lambda p, _: [_before_each(p["stream"], _REFINES_USAGE, own.MIRROR_LOOP_RESULTS)],
    ),
    Adjustment(
        "Stream can schedule a kernel after the loop that waits for it.",
        lambda s: True,
        lambda p, _: [_before_each(p["stream"], _PARTITIONS, own.FENCE_LOOPS)],
    ),
    Adjustment(
        "A buffer that a loop or a branch passes on is freed while it is still in use.",
        lambda s: True,
        lambda p, _: [_after_each(p["stream"], _EARLY_FREES, own.KEEP_PASSED_BUFFERS)],
    ),
    Adjustment(
        "Scatters into equal tensors of dynamic size, as in two NonZeros, get a single buffer.",
        lambda s: s.may_have_dynamic_sizes,
        _keep_copies_apart,
    ),
    Adjustment(
        "A tensor of dynamic size that a loop or a branch passes on is read at a wrong offset.",
        lambda s: s.may_have_dynamic_sizes,
        lambda p, _: [_after_each(p["stream"], "iree-stream-layout-slices", own.BOUND_OFFSETS)],
    ),
    Adjustment(
        "A scatter, a sort or a gather fails if a tensor of dynamic size is fused into it. On a "
        "GPU, so does a scatter into a slice.",
        lambda s: s.may_have_dynamic_sizes or not target_of(s.recipe).is_cpu,
        lambda p, _: [p["dispatch-creation"].with_step(0, own.KEEP_IN_BUFFERS.step())],
    ),
    Adjustment(
        "A kernel with several results gets wrong dynamic sizes for one whose axes are collapsed.",
        lambda s: s.may_have_dynamic_sizes,
        lambda p, _: [_after_each(p["dispatch-creation"], _COLLAPSES, own.CORRECT_RESULT_SIZES)],
    ),
    Adjustment(
        "A pooling or a convolution fails if it has one window along an axis, which ends early.",
        lambda s: True,
        _trim_windows,
    ),
    Adjustment(
        "The flags for speed fuse ops into kernels that need a stack of dynamic size, or that data "
        "tiling cannot pack.",
        lambda s: any(map(_DATA_TILING.fullmatch, s.flags)),
        lambda p, _: [_before_each(p["dispatch-creation"], _FORMS_KERNELS, own.LIMIT_FUSION)],
    ),
    Adjustment(
        "In SPIR-V, narrow integers lose their signs, and the origin has no angle.",
        lambda s: target_of(s.recipe).codegen is Codegen.SPIRV,
        lambda p, _: [p["flow"].with_step(0, own.SPELL_OUT_FOR_SPIRV.step())],
    ),
    Adjustment(
        "A GPU without 8-bit or 16-bit storage reads a word for each element of such a vector. "
        "Those GPUs lack i64 too, and some vectors of it do not compile.",
        _lacks_narrow_storage,
        lambda p, _: _before_stage(p["hal"], _TRANSLATES_KERNELS, own.LOAD_EMULATED_TYPES_SINGLY),
    ),
    Adjustment(
        "A kernel in SPIR-V can lack the barrier between two of its ops.",
        lambda s: target_of(s.recipe).codegen is Codegen.SPIRV,
        lambda p, _: _before_stage(p["hal"], _TRANSLATES_KERNELS, own.SERIALIZE_RACING_KERNELS),
    ),
    Adjustment(
        "IREE's table of GPUs has more workgroups than Vulkan allows, and for Metal a version of "
        "SPIR-V that lacks some of the instructions that it is given.",
        lambda s: target_of(s.recipe).codegen is Codegen.SPIRV,
        _correct_gpu_description,
    ),
    Adjustment(
        "A reduction across a subgroup does not compile beside a gather or an index.",
        lambda s: target_of(s.recipe).codegen is Codegen.SPIRV,
        lambda p, _: _before_stage(p["hal"], _CONFIGURES_KERNELS, own.AVOID_SUBGROUP_OPS),
    ),
    Adjustment(
        "A kernel of static size is launched with more workgroups than the GPU allows.",
        lambda s: target_of(s.recipe).codegen is Codegen.SPIRV,
        lambda p, _: _before_stage(p["hal"], _CONFIGURES_KERNELS, own.LIMIT_LAUNCHES),
    ),
    Adjustment(
        "For Android's profile, one condition that chooses between two vectors does not compile.",
        lambda s: target_of(s.recipe).codegen is Codegen.SPIRV,
        lambda p, _: _before_stage(p["hal"], _CONFIGURES_KERNELS, own.SELECT_BY_LANE),
    ),
    Adjustment(
        "A workgroup that reduces several rows in turn can overwrite a sum that is still needed.",
        lambda s: target_of(s.recipe).codegen is Codegen.SPIRV,
        _fence_workgroup_loops,
    ),
    Adjustment(
        "A run fails if a kernel is given a tensor whose dynamic size is 0.",
        lambda s: s.may_have_dynamic_sizes and target_of(s.recipe).refuses_empty_bindings,
        lambda p, _: [p["vm"].with_step(0, own.FILL_EMPTY_BINDINGS.step())],
    ),
    Adjustment(
        "A run fails if a dynamic size of 0 leaves a kernel no workgroups.",
        lambda s: s.may_have_dynamic_sizes and target_of(s.recipe).refuses_empty_launches,
        lambda p, _: [p["vm"].with_step(0, own.SKIP_EMPTY_LAUNCHES.step())],
    ),
    Adjustment(
        "A branch that passes numbers of 32 and of 64 bits may overwrite one before it is read.",
        lambda s: True,
        _widen_branch_operands,
    ),
    Adjustment(
        "8-bit and 16-bit storage is emulated wrongly on a GPU that lacks it.",
        _lacks_narrow_storage,
        _check_storage,
        only_looks=True,
    ),
)
