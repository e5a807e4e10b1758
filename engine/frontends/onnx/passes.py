"""The passes on an ONNX graph, and the steps that take it to MLIR."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from passbench.engine.compiler.program import Program
from passbench.engine.frontends.frontend import Importing
from passbench.engine.frontends.onnx.conventions import OLDEST_OPSET
from passbench.engine.frontends.onnx.in_worker import (
    graph_passes,
    importer,
    loop,
    rewrite_passes as rewrites,
    transform,
)
from passbench.engine.passes.spec import Option, PassSpec, specs_among
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.pins import FOLLOWS_PINS, format_numbers, pinned_values
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import ONNX_LOOP, Step
from passbench.engine.pipeline.type_flags import DEMOTE_F64, demotes_f64


def _rewriting(
    name: str,
    summary: str,
    rewrite: Callable[..., None],
    *options: Option,
    from_loop: tuple[Option, ...] = (),
) -> PassSpec:
    """A pass of the transform. `rewrite` takes the graph, and the options as keywords."""

    def run(step: Step, program: Program, compiler: Any) -> Program:
        return transform.run_pass(rewrite, spec.settings(step), program, compiler)

    spec = PassSpec(name, summary, run, options, from_loop, addable=True)
    return spec


PIN_DIMENSIONS = PassSpec(
    "onnx-pin-dimensions", "Give symbolic dimensions a fixed size", graph_passes.pin_dimensions
)
PIN_VALUES = PassSpec(
    "onnx-pin-values",
    "Make constants of the inputs that decide a shape or an axis",
    graph_passes.pin_values,
)
DEMOTE = PassSpec(
    "onnx-demote-f64", "Turn f64 into f32, in the inputs and outputs too", graph_passes.demote_f64
)
RAISE_OPSET = PassSpec(
    "onnx-raise-opset", "Convert the graph to an opset that IREE lowers well", transform.raise_opset
)

_LAYOUT = Option("simd-data-layout", False, "Compute convolutions and pooling with channels last")
LOOP: PassSpec = PassSpec(
    ONNX_LOOP,
    "Rewrite the ONNX graph, round after round, until it stops changing",
    options=(
        Option("threshold", 10, "The most rounds to run", least=1),
        Option("report", False, "Say how many rounds ran, and whether the graph converged"),
        Option("target-cpu", True, "The target is a CPU, which conv-opt is made for"),
        _LAYOUT,
        Option("enable-conv-opt-pass", True, "Run conv-opt on a CPU"),
    ),
    loop=lambda step, compiler: loop.TransformLoop(LOOP.settings(step), compiler),
)
DECOMPOSE = _rewriting(
    "onnx-decompose",
    "Rewrite what IREE lacks or gets wrong into what it handles",
    rewrites.decompose,
)
SHAPE_INFERENCE = _rewriting(
    "onnx-shape-inference",
    "Infer types and shapes, through shape arithmetic too",
    rewrites.infer_shapes,
)
CANONICALIZE = _rewriting(
    "onnx-canonicalize",
    "Fold scales into weights, cancel layout changes, drop no-ops",
    rewrites.canonicalize,
)
CONV_OPT = _rewriting(
    "onnx-conv-opt",
    "Turn convolutions into matrix products",
    rewrites.optimize_convolutions,
    Option("pointwise", False, "Rewrite convolutions with a kernel of one element"),
    Option("im2col", False, "Rewrite the others, by copying out their windows"),
    from_loop=(_LAYOUT,),
)
CONST_PROP = _rewriting(
    "onnx-const-prop",
    "Compute what depends on no input, shape arithmetic included",
    rewrites.propagate_constants,
    Option("max-growth", 1 << 18, "The bytes that one fold may add"),
)
BROADCAST = _rewriting(
    "onnx-broadcast-dynamic-axes",
    "Repeat each dynamic axis that may be 1 where another operand's is longer",
    rewrites.broadcast_dynamic_axes,
    Option("for-tosa", False, "Leave it to TOSA's elementwise ops, which broadcast any axis"),
)
INFER_SHAPES = PassSpec(
    "onnx-infer-shapes", "Infer the type and shape of every value", graph_passes.infer_shapes
)
IMPORT = PassSpec("import-onnx", "Translate the ONNX graph to MLIR", importer.import_onnx)

ONNX_PASSES = specs_among(globals())


def import_steps(importing: Importing) -> list[Step]:
    model, recipe = importing.model, importing.recipe
    steps, pinned = [], pinned_values(model, recipe)
    if sizes := {name: size for name, size in recipe.dims if name in model.dimensions}:
        steps.append(PIN_DIMENSIONS.step(sizes, FOLLOWS_PINS))
    if not recipe.stock:
        if model.shape_inputs:
            values = {name: format_numbers(numbers) for name, numbers in pinned.items()}
            steps.append(PIN_VALUES.step(values, "It follows the pinned values."))
        if model.has_f64 and demotes_f64(recipe.flags):
            steps.append(DEMOTE.step(locked=f"It follows the flag {DEMOTE_F64}."))
        if (model.contents.opset or 0) < OLDEST_OPSET:
            steps.append(RAISE_OPSET.step({"version": OLDEST_OPSET}))
        steps += [transform_loop(recipe), BROADCAST.step({"for-tosa": recipe.route != "torch"})]
    steps.append(INFER_SHAPES.step({"data-prop": True}))
    switches = {
        "mend": not recipe.stock,
        "check-values": recipe.route == "torch" and bool(pinned),
        "weights-apart": importing.weights_apart,
    }
    switched_on = {name: True for name, on in switches.items() if on}
    steps.append(IMPORT.step(switched_on, "IREE's passes need MLIR."))
    return steps


def transform_loop(recipe: Recipe) -> Step:
    infer = SHAPE_INFERENCE.step()
    needs = ("target-cpu", "enable-conv-opt-pass")
    on_cpu = [replace(step, needs=needs) for step in (CONV_OPT.step(), infer)]
    body = (DECOMPOSE.step(), infer, CANONICALIZE.step(), infer, *on_cpu, CONST_PROP.step())
    return replace(LOOP.step({"target-cpu": target_of(recipe).is_cpu}), body=body)
