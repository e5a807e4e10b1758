"""The orders of passes that matter. Each name is a regular expression."""

from dataclasses import dataclass

from passbench.engine.pipeline.steps import LINKING, SERIALIZATION, TRANSLATION


@dataclass(frozen=True)
class Dialect:
    """Patterns for the passes that work on a dialect, that first make it, and that remove it."""

    title: str
    users: str
    makers: str
    removers: str


@dataclass(frozen=True)
class Order:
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
_INTERFACES, _CONFIGURE = "iree-hal-materialize-interfaces", "iree-hal-configure-executables"
_TO_HAL, _TO_VM = "iree-hal-conversion", "iree-vm-conversion"
_BUFFERIZE = "iree-codegen-iree-comprehensive-bufferize"
_VECTORIZE = "iree-codegen-generic-vectorization"
_TO_CODE = "iree-convert-to-(llvm|nvvm|rocdl|spirv)"
_ABI = "iree-abi-wrap-entry-points"

DIALECTS = (
    Dialect("an ONNX graph", "onnx-.*", _NEVER, "import-onnx"),
    Dialect("ONNX ops", "convert-torch-onnx-to-torch", "import-onnx", _NEVER),
    Dialect(
        "Torch ops",
        "(?!.*(onnx|tm-tensor|finalizing|verify))(torch-|convert-torch-).*",
        "import-onnx",
        "torch-finalizing-backend-type-conversion",
    ),
    Dialect(
        "TOSA ops",
        "(iree-)?tosa-.*",
        "convert-torch-to-tosa",
        "iree-tosa-verify-compiler-input-legality",
    ),
    Dialect(
        "StableHLO ops",
        "(?!.*(verify|iree-stablehlo-canonicalize))(iree-)?(stablehlo|chlo|vhlo)-.*",
        _NEVER,
        "iree-stablehlo-to-iree-input",
    ),
    Dialect(
        "Linalg ops outside kernels",
        "iree-(global-opt|dispatch-creation|preprocessing)-.*",
        _TO_LINALG,
        _OUTLINE,
    ),
    Dialect("Flow ops", "iree-flow-(?!canonicalize|inject).*", _TO_WORKGROUPS, _TO_STREAM),
    Dialect(
        "Stream ops", "iree-stream-(?!conversion|verify-input|clone-to).*", _TO_STREAM, _TO_HAL
    ),
    Dialect("VM ops", "iree-vm-(?!conversion).*", _TO_VM, _NEVER),
)

ORDERS = (
    Order("import-onnx", "(?!onnx-|import-onnx|read-model|pin-dim).*", "it works on MLIR", True),
    Order("onnx-raise-opset", "onnx-infer-shapes", "the conversion adds values that need types"),
    Order("onnx-infer-shapes", "import-onnx", "the importer needs the type of each value", True),
    Order(
        "convert-torch-onnx-to-torch",
        "torch-decompose-complex-ops|convert-torch-to-.*",
        "ONNX ops are opaque until they have become Torch ops",
        True,
    ),
    Order(
        "torch-decompose-complex-ops",
        "convert-torch-to-(linalg|tosa)",
        "many Torch ops have a lowering only once they are decomposed",
        True,
    ),
    Order("convert-torch-to-tosa", "convert-torch-to-linalg", "Linalg would take every op"),
    Order(
        "convert-torch-to-linalg",
        "convert-torch-to-arith",
        "its patterns look for Torch constants, which that pass replaces",
        True,
    ),
    Order(
        "convert-torch-to-(linalg|arith|tosa)",
        "torch-finalizing-backend-type-conversion",
        "no Torch op may be left by then",
        True,
    ),
    Order("tosa-attach-target", "tosa-validate", "validation needs the profiles and level", True),
    Order("tosa-to-linalg-named", "tosa-to-linalg", "that pass rejects convolutions", True),
    Order("tosa-to-linalg", "iree-tosa-verify-.*", "no TOSA op may be left by then", True),
    Order(
        "iree-stablehlo-legalize-control-flow|iree-stablehlo-preprocessing-flatten-.*",
        "iree-stablehlo-to-iree-input",
        "the lowering expects flat values and structured control flow",
    ),
    Order(
        f"{_TO_UTIL}|iree-stablehlo-to-iree-input",
        _ABI,
        "the ABI is made from signatures in IREE's own types",
        True,
    ),
    Order("iree-input-conversion-.*", _ABI, "the ABI fixes the types of the signature"),
    Order(
        _ABI, f"iree-global-opt-expand-tensor-shapes|{_TO_STREAM}", "that changes signatures", True
    ),
    Order(
        "iree-hal-assign-target-devices",
        "iree-hal-materialize-target-devices",
        "there are no devices before it",
        True,
    ),
    Order(
        "iree-hal-materialize-target-devices",
        "iree-hal-(resolve|verify)-device.*",
        "that works on the globals of the devices",
        True,
    ),
    Order("iree-hal-resolve-device-aliases", _TO_STREAM, "streams need real devices", True),
    Order(
        "iree-util-hoist-into-globals", "iree-consteval-jit-globals", "only globals are evaluated"
    ),
    Order(
        "iree-global-opt-.*|iree-dispatch-creation-(fold-unit.*|.*reshapes.*|bubble-up.*|tensor-pad.*)",
        _FORM_REGIONS,
        "tensor shapes must be final before the graph is cut into dispatches",
    ),
    Order(
        _FORM_REGIONS,
        "iree-dispatch-creation-(clone-producers.*|collapse-dim.*|.*data-tiling-enc.*|convert-disp.*)",
        "there are no dispatch regions before it",
        True,
    ),
    Order(
        "iree-dispatch-creation-(clone-producers.*|collapse-dim.*|.*-fusion|fuse-.*)",
        _TO_WORKGROUPS,
        "after that, each dispatch is closed to what is around it",
    ),
    Order(_TO_WORKGROUPS, _OUTLINE, "only workgroup dispatches are outlined", True),
    Order(_OUTLINE, "iree-flow-(dedup|annotate-disp).*", "there are no kernels before it", True),
    Order(_OUTLINE, _TO_STREAM, "streams are formed from finished dispatches", True),
    Order("iree-flow-outline-constants", _TO_STREAM, "weights must be globals to load only once"),
    Order(
        "iree-stream-encode-host-tensors",
        "iree-stream-(materialize-copy-on-write|refine-usage)",
        "that works on sized resources, not on tensors",
        True,
    ),
    Order(
        "iree-stream-refine-usage",
        "iree-stream-schedule-execution",
        "scheduling needs the lifetime of each resource",
        True,
    ),
    Order(
        "iree-stream-schedule-execution",
        "iree-stream-schedule-(concurrency|allocation)",
        "there are no execution regions before it",
        True,
    ),
    Order(
        "iree-stream-schedule-allocation",
        "iree-stream-(pack-constants|fuse-dispatch-bindings|pack-dispatch-operands)",
        "that works on explicit allocations and commands",
        True,
    ),
    Order(_INTERFACES, f"{_CONFIGURE}|{_TO_HAL}", "kernels have no targets before it", True),
    Order(_CONFIGURE, TRANSLATION, "it chooses the passes that translate each kernel", True),
    Order(TRANSLATION, f"{LINKING}|{SERIALIZATION}", "that works on translated kernels", True),
    Order(TRANSLATION, _TO_HAL, "dispatches need their final counts of workgroups", True),
    Order(LINKING, "iree-hal-resolve-export-ordinals", "linking numbers the kernels anew"),
    Order(
        _TO_HAL,
        "iree-hal-(outline-memoize.*|resolve-export.*|materialize-resource.*|memoize-device-q.*)",
        "that works on the HAL's commands",
        True,
    ),
    Order(
        "iree-hal-resolve-export-ordinals|iree-hal-materialize-resource-caches",
        SERIALIZATION,
        "a serialized kernel has no exports left to look up",
        True,
    ),
    Order(
        f"{_TO_HAL}|iree-hal-(initialize-devices|outline-memoize-regions)|{SERIALIZATION}",
        _TO_VM,
        "the VM cannot express what that pass lowers",
        True,
    ),
    Order(
        "iree-vm-hoist-inlined-rodata",
        "iree-vm-(deduplicate-rodata|resolve-rodata-loads)",
        "that works on data outside functions",
    ),
)

KERNEL_ORDERS = (
    Order(
        "iree-codegen-tile-and-distribute-to-workgroups.*|iree-llvmcpu-tile.*",
        _VECTORIZE,
        "a vector has the size of the tile that it is made from",
    ),
    Order(
        "iree-codegen-gpu-apply-tiling-level",
        _BUFFERIZE,
        "tiles are fused while they are tensors",
    ),
    Order(
        "iree-eliminate-empty-tensors", _BUFFERIZE, "each empty tensor would become an allocation"
    ),
    Order(
        _BUFFERIZE,
        f"iree-codegen-memrefcopy-to-linalg|convert-linalg-to-loops|{_TO_CODE}",
        "that works on buffers, not on tensors",
        True,
    ),
    Order(
        "iree-codegen-reconcile-translation-info",
        "iree-codegen-resolve-workgroup-count-hints",
        "it turns the loop over workgroups into their count",
    ),
    Order(
        "convert-linalg-to-loops|iree-llvmcpu-virtual-vector-lowering",
        _TO_CODE,
        "the conversion takes only loops and simple vectors",
    ),
)
