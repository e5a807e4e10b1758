"""The fixed-point transform of an ONNX graph: its steps and their options."""

from dataclasses import dataclass, replace

from passbench.engine.errors import InputError
from passbench.engine.pipeline.catalog import Catalog, OptionInfo, PassInfo
from passbench.engine.pipeline.options import OFF, ON
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import ONNX_LOOP, Step


@dataclass(frozen=True)
class _Option(OptionInfo):
    default: int = 0


def _switch(name: str, default: bool, description: str) -> _Option:
    return _Option(name, "bool", description, default=default)


LAYOUT = _switch("simd-data-layout", False, "Compute convolutions and pooling with channels last")
LOOP = PassInfo(
    ONNX_LOOP,
    "Rewrite the ONNX graph, round after round, until it stops changing",
    (
        _Option("threshold", "int", "The most rounds to run", default=10),
        _switch("report", False, "Say how many rounds ran, and whether the graph converged"),
        _switch("target-cpu", True, "The target is a CPU, which conv-opt is made for"),
        LAYOUT,
        _switch("enable-conv-opt-pass", True, "Run conv-opt on a CPU"),
    ),
)
_PASSES = (
    PassInfo("onnx-decompose", "Rewrite what IREE lacks or gets wrong into what it handles"),
    PassInfo("onnx-shape-inference", "Infer types and shapes, through shape arithmetic too"),
    PassInfo("onnx-canonicalize", "Fold scales into weights, cancel layout changes, drop no-ops"),
    PassInfo(
        "onnx-conv-opt",
        "Turn convolutions into matrix products",
        (
            _switch("pointwise", False, "Rewrite convolutions with a kernel of one element"),
            _switch("im2col", False, "Rewrite the others, by copying out their windows"),
        ),
    ),
    PassInfo(
        "onnx-const-prop",
        "Compute what depends on no input, shape arithmetic included",
        (_Option("max-growth", "int", "The bytes that one fold may add", default=1 << 18),),
    ),
)
SELECTION = PassInfo(
    "onnx-select-microkernels",
    "Give products, convolutions and attention to kernels that are written for their shapes",
    (
        _Option("lanes", "int", "The floats in a vector register: 4, 8 or 16, or 0 for no kernels"),
        _Option("min-weights", "int", "Leave a model with fewer bytes of weights", default=1 << 19),
        _switch("products", True, "Take matrix products with constant weights"),
        _switch("convolutions", True, "Take convolutions and pooling, with channels last"),
        _switch("attention", True, "Take attention as one kernel"),
        _switch("epilogues", True, "Apply biases, residuals and activations in the kernel"),
        _Option("winograd", "int", "Winograd's largest tile for 3x3 convolutions: 0, 2 or 4"),
    ),
)
_BROADCASTING = PassInfo(
    "onnx-broadcast-dynamic-axes",
    "Repeat each dynamic axis that may be 1 where another operand's is longer",
    (_switch("for-tosa", False, "Leave it to TOSA's elementwise ops, which broadcast any axis"),),
)
ONNX_PASSES: Catalog = {info.name: info for info in (*_PASSES, _BROADCASTING, SELECTION)}
_CHOICES = {"lanes": (0, 4, 8, 16), "winograd": (0, 2, 4)}


def onnx_loop(recipe: Recipe) -> Step:
    decompose, infer, canonicalize, conv_opt, const_prop = (_step(info) for info in _PASSES)
    on_cpu = [replace(s, needs=("target-cpu", "enable-conv-opt-pass")) for s in (conv_opt, infer)]
    loop = _step(LOOP)
    options = dict(loop.options) | {"target-cpu": _spelled(recipe.target == "cpu")}
    body = (decompose, infer, canonicalize, infer, *on_cpu, const_prop)
    return replace(loop, options=tuple(options.items()), body=body)


def broadcasting_step(recipe: Recipe) -> Step:
    for_tosa = _spelled(recipe.route != "torch")
    return replace(_step(_BROADCASTING), options=(("for-tosa", for_tosa),))


def selection_step(lanes: int) -> Step:
    step = _step(SELECTION)
    return replace(step, options=tuple((dict(step.options) | {"lanes": str(lanes)}).items()))


def settings_of(step: Step) -> dict[str, int]:
    """The value of each option of the loop or one of its passes. A switch is 0 or 1."""
    declared = {o.name: o for o in _options_of(ONNX_PASSES.get(step.name, LOOP))}
    if step.name == "onnx-conv-opt":
        declared[LAYOUT.name] = LAYOUT
    settings = {name: option.default for name, option in declared.items()}
    for name, text in step.options:
        if name not in declared:
            has = f"It has: {', '.join(declared)}." if declared else "It has none."
            raise InputError(f"{step.name} has no option '{name}'. {has}")
        settings[name] = _parsed(declared[name], text)
    return settings


def _parsed(option: _Option, text: str) -> int:
    if option.kind == "bool":
        if text not in (*ON, *OFF):
            raise InputError(f"{option.name} must be true or false, not '{text}'.")
        return text in ON
    positive = option.name == "threshold"
    if not text.isdecimal() or int(text) < positive:
        what = "a positive whole number" if positive else "a whole number"
        raise InputError(f"{option.name} must be {what}, not '{text}'.")
    if int(text) not in (choices := _CHOICES.get(option.name, (int(text),))):
        raise InputError(
            f"{option.name} must be one of {', '.join(map(str, choices))}, not {text}."
        )
    return int(text)


def _step(info: PassInfo) -> Step:
    options = tuple((option.name, _spelled(option.default)) for option in _options_of(info))
    return Step("", info.name, options, runner="passbench")


def _options_of(info: PassInfo) -> list[_Option]:
    return [option for option in info.options if isinstance(option, _Option)]


def _spelled(value: int) -> str:
    return str(value).lower()
