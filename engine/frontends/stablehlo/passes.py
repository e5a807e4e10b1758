"""The passes that prepare StableHLO for IREE's input phase, in the order in which they run."""

from passbench.engine.frontends.frontend import Importing
from passbench.engine.frontends.stablehlo.rewrites.in_worker import transform
from passbench.engine.passes.spec import PassSpec, specs_among
from passbench.engine.pipeline.steps import Step

UNPACK = PassSpec(
    "stablehlo-unpack-artifact", "Turn a portable artifact into plain StableHLO", transform.unpack
)
FFT = PassSpec(
    "stablehlo-expand-fft", "Write the FFTs that IREE lacks as matrix products", transform.rewrite
)
LINEAR_ALGEBRA = PassSpec(
    "stablehlo-expand-linear-algebra", "Write calls of LAPACK as loops", transform.rewrite
)
INDEXING = PassSpec(
    "stablehlo-rewrite-indexing",
    "Give scatters a layout that IREE lowers, and drop updates that are out of bounds",
    transform.rewrite,
)
SORTS = PassSpec(
    "stablehlo-rewrite-sorts", "Write top-k as a sort, where IREE's is unfit", transform.rewrite
)
ACCUMULATION = PassSpec(
    "stablehlo-accumulate-in-f32", "Keep sums of 16-bit floats in f32", transform.rewrite
)
POOLS = PassSpec(
    "stablehlo-lower-pools", "Lower the pools and scans that IREE cannot", transform.rewrite
)
COMPLEX = PassSpec(
    "stablehlo-split-complex", "Compute on real and imaginary parts", transform.rewrite
)
COMPLEX_BOUNDARY = PassSpec(
    "stablehlo-isolate-complex",
    "Give complex arguments and results kernels of their own",
    transform.isolate_complex,
)
SLICES = PassSpec(
    "stablehlo-lower-slices",
    "Lower gathers, updates and paddings of dynamic size",
    transform.rewrite,
)
OPERAND_TYPES = PassSpec(
    "stablehlo-unify-operands",
    "Convert the operands of products that IREE would take for signed integers",
    transform.rewrite,
)
CONTRACTIONS = PassSpec(
    "stablehlo-lower-contractions",
    "Lower the convolutions and products that IREE cannot",
    transform.rewrite,
)
BITS = PassSpec(
    "stablehlo-lower-bits", "Lower bitcasts and roundings of dynamic size", transform.rewrite
)
DECOMPOSE = PassSpec(
    "stablehlo-decompose", "Rewrite other ops that IREE lacks or gets wrong", transform.rewrite
)
TIED_SIZES = PassSpec(
    "stablehlo-tie-sizes", "Say which dynamic sizes an op leaves as they are", transform.rewrite
)
HOST_SIZES = PassSpec(
    "stablehlo-compute-sizes-on-host", "Compute dynamic sizes without kernels", transform.rewrite
)
CHECK_SUPPORT = PassSpec(
    "stablehlo-check-support", "Name every op that IREE cannot lower", transform.check_support
)

STABLEHLO_PASSES = specs_among(globals())


def import_steps(importing: Importing) -> list[Step]:
    return [] if importing.recipe.stock else [spec.step() for spec in STABLEHLO_PASSES]
