"""Orders of passes that matter, and warnings where an edit breaks one.

Only what the compiler's own pipeline keeps counts, so an unedited pipeline has no warnings.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.steps import Pipeline, Step


@dataclass(frozen=True)
class _Dialect:
    """Patterns for the passes that work on a dialect, that first make it, and that remove it."""

    title: str
    users: str
    makers: str
    removers: str


@dataclass(frozen=True)
class _Order:
    """`first` must come before `then`. If it is `needed`, it must also be there at all."""

    first: str
    then: str
    why: str
    needed: bool = False


_NEVER = "(?!)"
_TO_LINALG = "convert-torch-to-linalg|tosa-to-linalg.*|iree-stablehlo-to-iree-input"
_TO_UTIL = "torch-iree-(sync-)?func-conversion|iree-import-public"
_FORM_REGIONS = "iree-dispatch-creation-form-dispatch-regions"
_TO_WORKGROUPS = "iree-dispatch-creation-convert-dispatch-regions-to-workgroups"
_OUTLINE = "iree-flow-outline-dispatch-regions"
_TO_STREAM = "iree-stream-conversion"
_ABI = "iree-abi-wrap-entry-points"

_DIALECTS = (
    _Dialect("an ONNX graph", "onnx-.*", _NEVER, "import-onnx"),
    _Dialect("ONNX ops", "convert-torch-onnx-to-torch", "import-onnx", _NEVER),
    _Dialect(
        "Torch ops",
        "(?!.*(onnx|tm-tensor|finalizing|verify))(torch-|convert-torch-).*",
        "import-onnx",
        "torch-finalizing-backend-type-conversion",
    ),
    _Dialect(
        "TOSA ops",
        "(iree-)?tosa-.*",
        "convert-torch-to-tosa",
        "iree-tosa-verify-compiler-input-legality",
    ),
    _Dialect(
        "StableHLO ops",
        "(?!.*(verify|iree-stablehlo-canonicalize))(iree-)?(stablehlo|chlo|vhlo)-.*",
        _NEVER,
        "iree-stablehlo-to-iree-input",
    ),
    _Dialect(
        "Linalg ops outside kernels",
        "iree-(global-opt|dispatch-creation|preprocessing)-.*",
        _TO_LINALG,
        _OUTLINE,
    ),
    _Dialect("Flow ops", "iree-flow-(?!canonicalize|inject).*", _TO_WORKGROUPS, _TO_STREAM),
    _Dialect(
        "Stream ops", "iree-stream-(?!conversion|verify-input|clone-to).*", _TO_STREAM, _NEVER
    ),
)
_AFTER_STREAM = re.compile(
    "iree-(vm|codegen|llvmcpu|llvmgpu|spirv|vmvx)-.*|iree-hal-(?!.*device).*"
)

_ORDERS = (
    _Order("import-onnx", "(?!onnx-|import-onnx|read-model|pin-dim).*", "it works on MLIR", True),
    _Order("onnx-raise-opset", "onnx-infer-shapes", "the conversion adds values that need types"),
    _Order("onnx-infer-shapes", "import-onnx", "the importer needs the type of each value", True),
    _Order(
        "convert-torch-onnx-to-torch",
        "torch-decompose-complex-ops|convert-torch-to-.*",
        "ONNX ops are opaque until they have become Torch ops",
        True,
    ),
    _Order(
        "torch-decompose-complex-ops",
        "convert-torch-to-(linalg|tosa)",
        "many Torch ops have a lowering only once they are decomposed",
        True,
    ),
    _Order("convert-torch-to-tosa", "convert-torch-to-linalg", "Linalg would take every op"),
    _Order(
        "convert-torch-to-linalg",
        "convert-torch-to-arith",
        "its patterns look for Torch constants, which that pass replaces",
        True,
    ),
    _Order(
        "convert-torch-to-(linalg|arith|tosa)",
        "torch-finalizing-backend-type-conversion",
        "no Torch op may be left by then",
        True,
    ),
    _Order("tosa-attach-target", "tosa-validate", "validation needs the profiles and level", True),
    _Order("tosa-to-linalg-named", "tosa-to-linalg", "that pass rejects convolutions", True),
    _Order("tosa-to-linalg", "iree-tosa-verify-.*", "no TOSA op may be left by then", True),
    _Order(
        "iree-stablehlo-legalize-control-flow|iree-stablehlo-preprocessing-flatten-.*",
        "iree-stablehlo-to-iree-input",
        "the lowering expects flat values and structured control flow",
    ),
    _Order(
        f"{_TO_UTIL}|iree-stablehlo-to-iree-input",
        _ABI,
        "the ABI is made from signatures in IREE's own types",
        True,
    ),
    _Order("iree-input-conversion-.*", _ABI, "the ABI fixes the types of the signature"),
    _Order(
        _ABI, f"iree-global-opt-expand-tensor-shapes|{_TO_STREAM}", "that changes signatures", True
    ),
    _Order(
        "iree-hal-assign-target-devices",
        "iree-hal-materialize-target-devices",
        "there are no devices before it",
        True,
    ),
    _Order(
        "iree-hal-materialize-target-devices",
        "iree-hal-(resolve|verify)-device.*",
        "that works on the globals of the devices",
        True,
    ),
    _Order("iree-hal-resolve-device-aliases", _TO_STREAM, "streams need real devices", True),
    _Order(
        "iree-util-hoist-into-globals", "iree-consteval-jit-globals", "only globals are evaluated"
    ),
    _Order(
        "iree-global-opt-.*|iree-dispatch-creation-(fold-unit.*|.*reshapes.*|bubble-up.*|tensor-pad.*)",
        _FORM_REGIONS,
        "tensor shapes must be final before the graph is cut into dispatches",
    ),
    _Order(
        _FORM_REGIONS,
        "iree-dispatch-creation-(clone-producers.*|collapse-dim.*|.*data-tiling-enc.*|convert-disp.*)",
        "there are no dispatch regions before it",
        True,
    ),
    _Order(
        "iree-dispatch-creation-(clone-producers.*|collapse-dim.*|.*-fusion|fuse-.*)",
        _TO_WORKGROUPS,
        "after that, each dispatch is closed to what is around it",
    ),
    _Order(_TO_WORKGROUPS, _OUTLINE, "only workgroup dispatches are outlined", True),
    _Order(_OUTLINE, "iree-flow-(dedup|annotate-disp).*", "there are no kernels before it", True),
    _Order(_OUTLINE, _TO_STREAM, "streams are formed from finished dispatches", True),
    _Order("iree-flow-outline-constants", _TO_STREAM, "weights must be globals to load only once"),
    _Order(
        "iree-stream-encode-host-tensors",
        "iree-stream-(materialize-copy-on-write|refine-usage)",
        "that works on sized resources, not on tensors",
        True,
    ),
    _Order(
        "iree-stream-refine-usage",
        "iree-stream-schedule-execution",
        "scheduling needs the lifetime of each resource",
        True,
    ),
    _Order(
        "iree-stream-schedule-execution",
        "iree-stream-schedule-(concurrency|allocation)",
        "there are no execution regions before it",
        True,
    ),
    _Order(
        "iree-stream-schedule-allocation",
        "iree-stream-(pack-constants|fuse-dispatch-bindings|pack-dispatch-operands)",
        "that works on explicit allocations and commands",
        True,
    ),
)


@dataclass(frozen=True)
class OrderWarning:
    """`step` is the edited step that is to blame."""

    step: str
    text: str


def order_warnings(plan: EditedPipeline) -> list[OrderWarning]:
    if not plan.edits or not plan.base.makes_module:
        return []
    usual = {(text, steps[0]) for text, *steps in _violations(plan.base, plan.base)}
    warnings: dict[tuple[str, str], OrderWarning] = {}
    for text, *steps in _violations(plan.pipeline, plan.base):
        edited = (
            id for id in steps if (edit := plan.edit_of(id)) and (edit.after or not edit.enabled)
        )
        if (text, steps[0]) not in usual and (blamed := next(edited, None)):
            # A step that many others depend on gets one warning for each reason.
            reason = text.partition(": " if ": " in text else " ")[2]
            warnings.setdefault((blamed, reason), OrderWarning(blamed, text))
    return list(warnings.values())


def _violations(pipeline: Pipeline, base: Pipeline) -> Iterator[tuple[str, ...]]:
    """A text, the id of the step that suffers, and the ids of the others that are involved."""
    steps = [step for phase in pipeline.phases if not phase.read_only for step in phase.walk()]
    off = {inner.id for step in steps if not step.enabled for inner in step.walk()}
    names, usual = {step.name for step in steps}, {step.name for step in base.walk()}

    def find(pattern: str) -> list[tuple[int, Step]]:
        matching = set(filter(re.compile(pattern).fullmatch, names))
        return [(n, step) for n, step in enumerate(steps) if step.name in matching]

    def live(pattern: str) -> list[tuple[int, Step]]:
        return [(n, step) for n, step in find(pattern) if step.id not in off]

    def unmet(first: str, then: str) -> Iterator[tuple[Step, Step]]:
        """Steps that run before any `first` has, with one that should have."""
        if providers := find(first):
            start = min((n for n, _ in live(first)), default=len(steps))
            for step in (step for n, step in live(then) if n < start):
                yield from ((step, provider) for _, provider in providers)

    for dialect in _DIALECTS:
        works_on = f"works on {dialect.title}"
        if not any(re.fullmatch(f"{dialect.users}|{dialect.removers}", name) for name in usual):
            for _, step in live(dialect.users):
                yield f"{step.name} {works_on}, which this pipeline never has.", step.id
            continue
        for step, maker in unmet(dialect.makers, dialect.users):
            yield f"{step.name} {works_on}, not there until {maker.name} runs.", step.id, maker.id
        for end, remover in live(dialect.removers)[:1]:
            for step in (step for n, step in live(dialect.users) if n > end):
                yield f"{step.name} {works_on}, gone after {remover.name}.", step.id, remover.id
    for step in (step for step in steps if _AFTER_STREAM.fullmatch(step.name)):
        yield f"{step.name} works on IR that is not there until the HAL phase.", step.id
    for order in _ORDERS:
        if order.needed:
            for step, first in unmet(order.first, order.then):
                yield f"{step.name} needs {first.name} before it: {order.why}.", step.id, first.id
        for end, then in live(order.then)[:1]:
            for step in (step for n, step in live(order.first) if n > end):
                yield f"{step.name} must run before {then.name}: {order.why}.", step.id, then.id
