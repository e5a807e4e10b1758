"""Describes the passes that IREE's catalog lacks: our own, and those that other wheels run."""

from dataclasses import replace

from passbench.engine.errors import InputError
from passbench.engine.frontends.registry import PASSES
from passbench.engine.jobs.control import Control
from passbench.engine.passes.info import Catalog, OptionInfo, PassInfo
from passbench.engine.passes.user_options import describe_user_pass
from passbench.engine.pipeline import pass_files, unregistered
from passbench.engine.pipeline.steps import Step
from passbench.engine.planner.catalog import pass_catalog
from passbench.engine.storage import toolchains

_MLIR_RUNNERS = ("iree", "torch-mlir", "jaxlib", unregistered.AMDGPU)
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
OTHER_PASSES: Catalog = {name: spec.info for name, spec in PASSES.items() if spec.addable} | {
    name: PassInfo(name, text, _OPTIONS.get(name, ())) for name, text in _OF_GUESTS.items()
}


def library_of(compiler: str, control: Control) -> Catalog:
    """All passes that can be added: that IREE's, those that packages offer, and the others."""
    steps = (pass_files.added_step(name, name) for name in pass_files.offered_passes())
    offered = {step.name: describe_user_pass(step) for step in steps}
    with toolchains.using(compiler):
        return pass_catalog(control) | offered | OTHER_PASSES


def has_anchors(step: Step) -> bool:
    """Whether it is one of MLIR's passes, which runs on ops of a certain kind."""
    is_ours = step.name in PASSES and PASSES[step.name].addable
    return step.runner in _MLIR_RUNNERS and step.body is None and not is_ours


def check_options(step: Step) -> None:
    """Raises InputError if it is a pass of our own, and has an option that does not fit."""
    if step.runs_on and not has_anchors(step):
        raise InputError(f"{step.name} always runs on the whole model.")
    if (spec := PASSES.get(step.name)) and spec.options is not None:
        spec.settings(step)


def describe_step(step: Step, catalog: Catalog) -> PassInfo:
    """What is known of the step's pass, with an entry for each option that the step has."""
    own = PASSES[step.name].info if step.name in PASSES else PassInfo(step.name, "")
    is_users = step.runner == pass_files.RUNNER
    info = describe_user_pass(step) if is_users else catalog.get(step.name) or own
    known = {option.name for option in info.options}
    others = (
        OptionInfo(name, "bool" if value in ("true", "false") else "value", "")
        for name, value in step.options
        if name not in known
    )
    return replace(info, options=(*info.options, *others))
