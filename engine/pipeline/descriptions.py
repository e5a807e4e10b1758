"""Describes the passes that IREE's catalog lacks: our own, and those that other wheels run."""

from dataclasses import replace

from passbench.engine.pipeline.catalog import Catalog, OptionInfo, PassInfo
from passbench.engine.pipeline.onnx_loop import LOOP, ONNX_PASSES
from passbench.engine.pipeline.steps import Step

_OWN = {
    "read-model": "Read the model's file",
    "clamp-indices": "Keep a gather's indices inside its table, as StableHLO specifies",
    "check-encodings": "Look for a kind of data tiling that IREE compiles wrongly",
    "check-storage": "Look for tensors whose type the GPU's architecture cannot store",
    "fit-constants": "Check that constants and weights survive the change of types",
    "convert-signature": "Give the inputs and outputs their demoted or promoted types",
    "assert-stablehlo-sizes": "Keep the assertions of JAX on shapes, and check concatenations",
    "assert-sizes": "Assert that the dynamic sizes of each op's operands agree",
    "refuse-size-clashes": "Make the module check those sizes before it computes",
    "pin-dimensions": "Give dynamic dimensions a fixed size",
    "onnx-pin-dimensions": "Give symbolic dimensions a fixed size",
    "onnx-demote-f64": "Turn f64 into f32, in the inputs and outputs too",
    "onnx-pin-values": "Make constants of the inputs that decide a shape or an axis",
    "onnx-raise-opset": "Convert the graph to an opset that IREE lowers well",
    "onnx-infer-shapes": "Infer the type and shape of every value",
    "import-onnx": "Translate the ONNX graph to MLIR",
    "call-microkernels": "Declare an executable for each chosen microkernel, and call it",
    "write-microkernels": "Write the vector code of the declared microkernels",
    "replace-kernels": "Put edited IR in the place of a kernel's own",
    "set-tile-sizes": "Overrule the tile sizes that IREE chose",
    "torch-drop-symbolic-shapes": "Drop the shape expressions that only IREE's own route reads",
    "convert-torch-to-tosa": "Lower each Torch op that TOSA can express",
}
_OF_GUESTS = {
    "tosa-to-mlprogram": "Turn TOSA variables into globals",
    "tosa-to-scf": "Lower TOSA's conditions, loops and scatter to SCF",
    "tosa-make-broadcastable": "Reshape the operands of elementwise ops to equal ranks",
    "tosa-optional-decompositions": "Rewrite transposed and some depthwise convolutions",
    "tosa-infer-shapes": "Propagate shapes through TOSA ops",
    "tosa-to-linalg-named": "Lower convolutions, matmuls and pooling to named Linalg ops",
    "tosa-layerwise-constant-fold": "Fold TOSA ops on whole constant tensors",
    "tosa-reduce-transposes": "Move transposes together so that they cancel",
    "tosa-attach-target": "Record the profiles, extensions and level to validate against",
    "tosa-validate": "Check each op against the TOSA specification",
    "convert-shape-to-std": "Lower the shape dialect to arithmetic and tensor ops",
    "vhlo-to-version": "Convert a portable artifact's ops to one version",
    "vhlo-legalize-to-stablehlo": "Turn a portable artifact's ops into StableHLO",
    "stablehlo-legalize-composite-to-call": "Replace composite ops with calls of their bodies",
    "stablehlo-legalize-quant-to-math": "Express quantized types in plain arithmetic",
    "stablehlo-canonicalize-dynamism": "Make dynamic ops static where shapes are known",
}
_OPTIONS = {
    "tosa-attach-target": (
        OptionInfo("profiles", "list", "Any of pro_int and pro_fp, as in {pro_int,pro_fp}"),
        OptionInfo(
            "extensions", "list", "Such as {dynamic,doubleround,controlflow,variable,int16}"
        ),
        OptionInfo("level", "value", "8k limits sizes and rejects dynamic ones", ("none", "8k")),
    ),
}

# These can be added to a pipeline, like the passes in the catalog.
OTHER_PASSES: Catalog = ONNX_PASSES | {
    name: PassInfo(name, text, _OPTIONS.get(name, ())) for name, text in _OF_GUESTS.items()
}


def describe_step(step: Step, catalog: Catalog) -> PassInfo:
    """What is known of the step's pass, with an entry for each option that the step has."""
    own = LOOP if step.name == LOOP.name else PassInfo(step.name, _OWN.get(step.name, ""))
    info = catalog.get(step.name) or own
    known = {option.name for option in info.options}
    others = (
        OptionInfo(name, "bool" if value in ("true", "false") else "value", "")
        for name, value in step.options
        if name not in known
    )
    return replace(info, options=(*info.options, *others))
