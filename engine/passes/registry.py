"""Passbench's own passes on MLIR. A front end lists those on its own kind of graph."""

from passbench.engine.compiler.in_worker import torch_to_tosa
from passbench.engine.passes.in_worker import (
    check_encodings,
    clamp_indices,
    drop_symbolic_shapes,
    gpu_storage,
    kernel_edits,
    microkernel_bodies,
    microkernel_calls,
    pin_dimensions,
    size_checks,
    size_refusals,
    stablehlo_sizes,
    type_conversion,
)
from passbench.engine.passes.spec import PassSpec, specs_among

READ_MODEL = PassSpec("read-model", "Read the model's file")
PIN_DIMENSIONS = PassSpec(
    "pin-dimensions", "Give dynamic dimensions a fixed size", pin_dimensions.pin_dimensions
)
DROP_SYMBOLIC_SHAPES = PassSpec(
    "torch-drop-symbolic-shapes",
    "Drop the shape expressions that only IREE's own route reads",
    drop_symbolic_shapes.drop_symbolic_shapes,
)
TO_TOSA = PassSpec(
    "convert-torch-to-tosa", "Lower each Torch op that TOSA can express", torch_to_tosa.convert
)
CLAMP_INDICES = PassSpec(
    "clamp-indices",
    "Keep a gather's indices inside its table, as StableHLO specifies",
    clamp_indices.clamp_indices,
)
FIT_CONSTANTS = PassSpec(
    "fit-constants",
    "Check that constants and weights survive the change of types",
    type_conversion.fit_constants,
)
CONVERT_SIGNATURE = PassSpec(
    "convert-signature",
    "Give the inputs and outputs their demoted or promoted types",
    type_conversion.convert_signature,
)
ASSERT_STABLEHLO_SIZES = PassSpec(
    "assert-stablehlo-sizes",
    "Keep the assertions of JAX on shapes, and check concatenations",
    stablehlo_sizes.assert_stablehlo_sizes,
)
ASSERT_SIZES = PassSpec(
    "assert-sizes",
    "Assert that the dynamic sizes of each op's operands agree",
    size_checks.assert_sizes,
)
REFUSE_SIZE_CLASHES = PassSpec(
    "refuse-size-clashes",
    "Make the module check those sizes before it computes",
    size_refusals.refuse_clashes,
)
CHECK_ENCODINGS = PassSpec(
    "check-encodings",
    "Look for a kind of data tiling that IREE compiles wrongly",
    check_encodings.check_encodings,
)
CHECK_STORAGE = PassSpec(
    "check-storage",
    "Look for tensors whose type the GPU's architecture cannot store",
    gpu_storage.check_storage,
)
CALL_MICROKERNELS = PassSpec(
    "call-microkernels",
    "Declare an executable for each chosen microkernel, and call it",
    microkernel_calls.declare,
)
WRITE_MICROKERNELS = PassSpec(
    "write-microkernels",
    "Write the vector code of the declared microkernels",
    microkernel_bodies.write,
)
REPLACE_KERNELS = PassSpec(
    "replace-kernels", "Put edited IR in the place of a kernel's own", kernel_edits.replace_kernels
)
SET_TILE_SIZES = PassSpec(
    "set-tile-sizes", "Overrule the tile sizes that IREE chose", kernel_edits.set_tile_sizes
)

MLIR_PASSES = specs_among(globals())
