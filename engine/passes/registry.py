"""Passbench's own passes on MLIR. A front end lists those on its own kind of graph."""

from passbench.engine.compiler.in_worker import torch_to_tosa
from passbench.engine.passes.spec import Option, PassSpec, passes_in, specs_among

mlir_pass = passes_in(__package__)

READ_MODEL = PassSpec("read-model", "Read the model's file")
TO_TOSA = PassSpec(
    "convert-torch-to-tosa", "Lower each Torch op that TOSA can express", torch_to_tosa.convert
)
PIN_DIMENSIONS = mlir_pass("pin-dimensions", "Give dynamic dimensions a fixed size")
DROP_SYMBOLIC_SHAPES = mlir_pass(
    "torch-drop-symbolic-shapes", "Drop the shape expressions that only IREE's own route reads"
)
CLAMP_INDICES = mlir_pass(
    "clamp-indices", "Keep a gather's indices inside its table, as StableHLO specifies"
)
GUARD_INDICES = mlir_pass(
    "guard-indices", "Make the module refuse an index that is out of range, as its framework does"
)
TOSA_CORRECT = mlir_pass(
    "tosa-correct", "Keep sums of 16-bit floats in f32, and take powers of negative numbers"
)
KEEP_I48_SIGNS = mlir_pass("keep-i48-signs", "Widen constants of 48 bits with their sign")
UNPACK_SMALL_CONSTANTS = mlir_pass(
    "unpack-small-constants", "Write out the small constants of bf16 that are resources"
)
KEEP_NANS = mlir_pass("keep-nans", "Let a NaN through clamps, maxima and minima")
CORRECT_MATH = mlir_pass(
    "correct-math",
    "Give hyperbolic and circular functions formulas that hold at any magnitude",
    options=(Option("circular", True, "Take sine, cosine and tangent too, which needs f64"),),
)
FIT_CONSTANTS = mlir_pass(
    "fit-constants", "Check that constants and weights survive the change of types"
)
CONVERT_SIGNATURE = mlir_pass(
    "convert-signature", "Give the inputs and outputs their demoted or promoted types"
)
ASSERT_STABLEHLO_SIZES = mlir_pass(
    "assert-stablehlo-sizes", "Keep the assertions of JAX on shapes, and check concatenations"
)
ASSERT_SIZES = mlir_pass(
    "assert-sizes", "Assert that the dynamic sizes of each op's operands agree"
)
REFUSE_SIZE_CLASHES = mlir_pass(
    "refuse-size-clashes", "Make the module check those sizes before it computes"
)
KEEP_ENCODINGS_APART = mlir_pass(
    "keep-encodings-apart", "Pack a reshaped tensor in a kernel of its own, where IREE mispacks it"
)
CHECK_ENCODINGS = mlir_pass(
    "check-encodings", "Look for a kind of data tiling that IREE compiles wrongly"
)
BOUND_OFFSETS = mlir_pass(
    "bound-offsets", "Keep the offsets of buffers that a loop or a branch passes on from folding"
)
KEEP_COPIES_APART = mlir_pass(
    "keep-copies-apart", "Keep CSE from merging buffers that are written in place"
)
FENCE_LOOPS = mlir_pass(
    "fence-loops", "Keep the work before a loop or a branch apart from that after it"
)
EXPOSE_SHARED_BUFFERS = mlir_pass(
    "expose-shared-buffers", "Have a buffer behind a barrier copied before it is written in place"
)
KEEP_INPUTS = mlir_pass("keep-inputs", "Have an input copied before it is written in place")
KEEP_RESULTS_APART = mlir_pass(
    "keep-results-apart", "Hide the further results of a dispatch that reads no tensor"
)
MIRROR_LOOP_RESULTS = mlir_pass(
    "mirror-loop-results", "Give a loop a result for each value that it carries, as Stream expects"
)
KEEP_PASSED_BUFFERS = mlir_pass(
    "keep-passed-buffers", "Do not free early a buffer that a loop or a branch passes on"
)
WIDEN_BRANCH_OPERANDS = mlir_pass(
    "widen-branch-operands", "Have a branch pass numbers of one width, so that none is overwritten"
)
LIMIT_FUSION = mlir_pass(
    "limit-fusion", "Keep apart the ops that IREE cannot compile as one kernel"
)
TRIM_WINDOWS = mlir_pass("trim-windows", "Cut off the end of an axis that its one window misses")
SPELL_OUT_FOR_SPIRV = mlir_pass(
    "spell-out-for-spirv", "Write out the ops whose lowering to SPIR-V gives wrong numbers"
)
SERIALIZE_RACING_KERNELS = mlir_pass(
    "serialize-racing-kernels", "Give one thread to a workgroup whose threads would race"
)
CORRECT_GPU_DESCRIPTION = mlir_pass(
    "correct-gpu-description",
    "Take from a GPU's description what Vulkan or Metal does not offer",
    options=(Option("subgroup-ops", True, "Let kernels reduce and shuffle across a subgroup"),),
)
AVOID_SUBGROUP_OPS = mlir_pass(
    "avoid-subgroup-ops", "Reduce within each thread where a subgroup's kernel would not compile"
)
LOAD_EMULATED_TYPES_SINGLY = mlir_pass(
    "load-emulated-types-singly", "Load no vectors of a type that the GPU lacks"
)
LIMIT_LAUNCHES = mlir_pass(
    "limit-launches", "Launch no more workgroups along an axis than the GPU allows"
)
SELECT_BY_LANE = mlir_pass(
    "select-by-lane", "Choose between vectors lane by lane, as SPIR-V before 1.4 must"
)
FENCE_WORKGROUP_LOOPS = mlir_pass(
    "fence-workgroup-loops", "Put a barrier between the rows that one workgroup reduces in turn"
)
CORRECT_RESULT_SIZES = mlir_pass(
    "correct-result-sizes", "Give each collapsed result of a kernel its own dynamic sizes"
)
ORDER_WORKLOADS = mlir_pass(
    "order-workloads", "Put each kernel's distinct sizes first, so that IREE folds the others right"
)
REPEAT_UNIFORM_TERMS = mlir_pass(
    "repeat-uniform-terms", "Have a sum add a term that never changes as often as it should"
)
KEEP_IN_BUFFERS = mlir_pass(
    "keep-in-buffers", "Give buffers to dynamic tensors that a kernel could not hold itself"
)
FILL_EMPTY_BINDINGS = mlir_pass(
    "fill-empty-bindings", "Give a kernel a few spare bytes in the place of an empty tensor"
)
SKIP_EMPTY_LAUNCHES = mlir_pass(
    "skip-empty-launches", "Leave out the launch of a kernel that has no workgroups"
)
CHECK_STORAGE = mlir_pass(
    "check-storage", "Look for tensors whose type the GPU's architecture cannot store"
)
KEEP_WEIGHTS_APART = mlir_pass(
    "keep-weights-apart", "Move the weights out of the IR, into an archive beside the module"
)
ALLOCATE_CACHE = mlir_pass(
    "allocate-cache",
    "Give each layer of a language model its cache of keys and values, on the device",
    options=(Option("context", 2048, "The most tokens that the cache holds", least=1),),
)
LOWER_CACHED_ATTENTION = mlir_pass(
    "lower-cached-attention", "Write in Linalg the attention that no microkernel has taken"
)
ISOLATE_LAYERS = mlir_pass(
    "isolate-layers", "Compile the layers that have failed op by op, with no optimization"
)
REPLACE_KERNELS = mlir_pass("replace-kernels", "Put edited IR in the place of a kernel's own")
SET_TILE_SIZES = mlir_pass("set-tile-sizes", "Overrule the tile sizes that IREE chose")

MLIR_PASSES = specs_among(globals())
