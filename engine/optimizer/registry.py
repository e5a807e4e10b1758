"""The optimizer's passes. It loads no library."""

from passbench.engine.optimizer.weights.storage import STORAGE
from passbench.engine.passes.spec import Option, passes_in, specs_among
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.steps import MICROKERNEL_SELECTION
from passbench.engine.targets.instruction_sets import INSTRUCTION_SETS, NONE

mlir_pass = passes_in(__package__)

# The planner adds an option with this prefix for each layer that is kept at full precision.
KEEP = "keep-"
COMPRESS_WEIGHTS = mlir_pass(
    "compress-weights",
    "Store the weights of products, convolutions and embeddings in fewer bits",
    options=(
        Option("precision", 0, "How a weight is stored", words=tuple(STORAGE)),
        Option("group", 32, "The weights that share a scale", choices=(16, 32, 64, 128)),
        Option("only-exact", False, "Leave a layer whose weights would change"),
        Option("only-round", False, "Round the weights in that way, but store them in f32"),
    ),
    added_options=(KEEP,),
)
# The planner adds an option with this prefix for each candidate that the recipe names.
CANDIDATE = "candidate-"
# Every layer has this candidate, which leaves it to IREE.
IREE = "iree"
NESTED = "It is inside a loop or a branch, where no microkernels are selected."
# The others, by the kind of layer: on a CPU, and on a GPU.
CANDIDATES = {
    "attention": ("fused",),
    "cached-attention": ("fused",),
    "conv": ("compressed", "bytes", "direct", "winograd2", "winograd4", "phases"),
    "depthwise": ("strips",),
    "elementwise": ("rows",),
    "matmul": (
        "compressed",
        "bytes",
        "direct",
    ),
    "pooling": ("strips",),
    "rotary": ("halves",),
    "row": ("rows",),
}
GPU_CANDIDATES = CANDIDATES | {
    "conv": ("streamed", "direct", "split", "phases"),
    "matmul": ("streamed", "direct", "split"),
}
SELECT_MICROKERNELS = mlir_pass(
    MICROKERNEL_SELECTION,
    "Give products, convolutions and attention to kernels that are written for their shapes",
    options=(
        Option("instructions", 0, "The CPU's instruction set", words=(NONE, *INSTRUCTION_SETS)),
        Option(
            "lanes",
            0,
            "The floats in a vector: 4, 8 or 16, or 0 for no kernels",
            choices=(0, 4, 8, 16),
        ),
        Option("threads", 0, "The most threads of a GPU's workgroup, or 0 for a CPU"),
        Option("shared-bytes", 1 << 14, "The most workgroup memory of a GPU's kernel"),
        Option("halves", False, "The GPU stores f16"),
        Option("f16-matrices", False, "Leave static products of f16 to the GPU's matrix units"),
        Option("f32-matrices", False, "Leave static products of f32 to the GPU's matrix units"),
        Option("whole-tiles", False, "Leave only matrix products in whole tiles of 16x16 to those"),
        Option("min-weights", 1 << 18, "Leave a model with fewer bytes of weights"),
        Option("products", True, "Take matrix products"),
        Option("convolutions", True, "Take convolutions and pooling, with channels last"),
        Option("attention", True, "Take attention as one kernel"),
        Option("epilogues", True, "Apply biases, residuals and activations in the kernel"),
        Option("siblings", True, "On a GPU, compute layers that read one input in one launch"),
        Option("rows", True, "Take normalizations, Softmax, and elementwise ops between layers"),
        Option("averages", True, "Take average pooling"),
        Option("groups", True, "Take grouped convolutions"),
        Option("transposed", True, "Take transposed convolutions"),
        Option("padding", True, "Pad as a convolution reads, or else with a kernel for that"),
        Option(
            "winograd",
            4,
            "Winograd's largest tile for 3x3 convolutions: 0, 2 or 4",
            choices=(0, 2, 4),
        ),
    ),
    added_options=(MICROKERNEL_PREFIX, CANDIDATE),
)
WRITE_MICROKERNELS = mlir_pass("write-microkernels", "Write the code of the declared microkernels")

OPTIMIZER_PASSES = specs_among(globals())
